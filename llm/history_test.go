package llm_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/agentfsm/agentfsm/llm"
)

// These hold one conversation.
var histories = map[string]string{
	"chat": `[{"role":"system","content":"Be brief."},
		{"role":"user","name":"ann","content":[{"type":"text","text":"Look"},{"type":"image_url","image_url":{"url":"data:image/png;base64,R0lGODlh"}},
			{"type":"file","file":{"filename":"a.pdf","file_data":"data:application/pdf;base64,JVBERi0x"}}]},
		{"role":"assistant","content":"Well.","refusal":null,"function_call":null,"reasoning_content":"hmm","tool_calls":[
			{"id":"a","type":"function","function":{"name":"t","arguments":"{\"n\":1}"}},{"id":"b","function":{"name":"u","arguments":{}}}]},
		{"role":"tool","tool_call_id":"b","content":"two"},{"role":"tool","tool_call_id":"a","content":[{"type":"text","text":"one"}]},
		{"role":"user","content":"More"}]`,
	"responses": `{"instructions":"Be brief.","input":[
		{"role":"user","content":[{"type":"input_text","text":"Look"},{"type":"input_image","image_url":"data:image/gif;base64,R0lGODlh"},
			{"type":"input_file","filename":"a.pdf","file_data":"JVBERi0x"}]},
		{"type":"reasoning","summary":[]},{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Well."}]},
		{"type":"function_call","call_id":"a","name":"t","arguments":"{\"n\":1}"},{"type":"function_call","call_id":"b","name":"u","arguments":"{}"},
		{"type":"function_call_output","call_id":"a","output":"one"},{"type":"function_call_output","call_id":"b","output":"two"},
		{"role":"user","content":"More"}]}`,
	"anthropic": "\ufeff\r\n" + `{"model":"m","system":[{"type":"text","text":"Be brief."}],"messages":[
		{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/gif","data":"R0lGODlh"}},
			{"type":"document","title":"a.pdf","source":{"type":"base64","data":"JVBERi0x"}},{"type":"text","text":"Look"}]},
		{"role":"assistant","content":[{"type":"thinking","thinking":"hmm"},{"type":"text","text":"We"},{"type":"text","text":"ll."},
			{"type":"tool_use","id":"a","name":"t","input":{"n":1}},{"type":"tool_use","id":"b","name":"u","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"one"},
			{"type":"tool_result","tool_use_id":"b","content":[{"type":"text","text":"two"}]},{"type":"text","text":"More"}]}]}`,
}

func TestParseHistory(t *testing.T) {
	gif := llm.Attachment{MediaType: "image/gif", Data: []byte("GIF89a")}
	want := []llm.Message{
		{Role: llm.User, Text: "Look", Attachments: []llm.Attachment{gif, {Name: "a.pdf", MediaType: "application/pdf", Data: []byte("%PDF-1")}}},
		{Role: llm.Assistant, Text: "Well.", Calls: []llm.Call{{ID: "a", Name: "t", Args: `{"n":1}`}, {ID: "b", Name: "u", Args: "{}"}}},
		{Role: llm.Tool, Results: []llm.Result{{Text: "one"}, {Text: "two"}}},
		{Role: llm.User, Text: "More"},
	}
	for shape, data := range histories {
		system, got, err := llm.ParseHistory([]byte(data))
		if diff := cmp.Diff(want, got); err != nil || system != "Be brief." || diff != "" {
			t.Errorf("%s: %q, %v\n%s", shape, system, err, diff)
		}
	}
	want[2].Results[1] = llm.Result{Text: "two", IsError: true, Notice: "again"}.WithAttachments(gif)
	own, _ := json.Marshal(want)
	if _, got, err := llm.ParseHistory(own); err != nil || !cmp.Equal(want, got) {
		t.Errorf("our own shape: %+v, %v", got, err)
	}
}

func TestCallsWithoutIDsArePairedByNameAndOrder(t *testing.T) {
	want := []llm.Message{
		{Role: llm.User, Text: "Look", Attachments: []llm.Attachment{{MediaType: "image/gif", Data: []byte("GIF89a")}}},
		{Role: llm.Assistant, Calls: []llm.Call{{Name: "t", Args: "{}"}, {Name: "u", Args: "{}"}, {Name: "t", Args: "{}"}}},
		{Role: llm.Tool, Results: []llm.Result{{Text: "one"}, {Text: "two"}, {Text: "three"}}},
	}
	for _, data := range []string{
		`{"systemInstruction":{"parts":[{"text":"Be brief."}]},"contents":[{"parts":[{"text":"Look"},{"inlineData":{"data":"R0lGODlh"}}]},
			{"role":"model","parts":[{"text":"hmm","thought":true},{"functionCall":{"name":"t","args":{}}},{"functionCall":{"name":"u","args":{}}},{"functionCall":{"name":"t","args":{}}}]},
			{"role":"user","parts":[{"functionResponse":{"name":"u","response":{"output":"two"}}},{"functionResponse":{"name":"t","response":{"output":"one"}}},
				{"functionResponse":{"name":"t","response":{"result":"three"}}}]}]}`,
		`[{"role":"system","content":"Be brief."},{"role":"user","content":"Look","images":["R0lGODlh"]},
			{"role":"assistant","thinking":"hmm","tool_calls":[{"function":{"name":"t","arguments":{}}},{"function":{"name":"u","arguments":{}}},{"function":{"name":"t","arguments":{}}}]},
			{"role":"tool","tool_name":"u","content":"two"},{"role":"tool","tool_name":"t","content":"one"},{"role":"tool","content":"three"}]`,
	} {
		system, got, err := llm.ParseHistory([]byte(data))
		if diff := cmp.Diff(want, got); err != nil || system != "Be brief." || diff != "" {
			t.Errorf("%s: %q, %v\n%s", data, system, err, diff)
		}
	}
}

func TestAHistorySavedAsUTF16(t *testing.T) {
	data, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`[{"role":"user","content":"Grüß"}]`)
	if _, got, err := llm.ParseHistory([]byte(data)); err != nil || got[0].Text != "Grüß" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTextIsReadInEveryRole(t *testing.T) {
	system, got, err := llm.ParseHistory([]byte(`[{"role":"system","text":"Be brief."},
		{"role":"assistant","calls":[{"name":"t"}],"audio":null,"images":[]},{"role":"tool","text":"one"}]`))
	if err != nil || system != "Be brief." || got[1].Results[0].Text != "one" {
		t.Errorf("got %q, %+v, %v", system, got, err)
	}
}

func TestBlankTurnsSurviveOurOwnJSON(t *testing.T) {
	_, want, _ := llm.ParseHistory([]byte(`[{"role":"user","content":""},{"role":"assistant","content":null}]`))
	own, _ := json.Marshal(want)
	if _, got, err := llm.ParseHistory(own); err != nil || len(got) != 2 || !cmp.Equal(want, got) {
		t.Errorf("%s: got %+v, %v", own, got, err)
	}
}

func TestHistoriesThatAreNotRead(t *testing.T) {
	const call = `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"t"}}]}`
	for data, says := range map[string]string{
		``:                                   "not a JSON list",
		`{"turns":[]}`:                       "neither a list",
		`["Hi"]`:                             "message 1",
		`[{"role":"user","message":"Hi"}]`:   `message 1: it has no "content"`,
		`[{"type":"human","content":"Hi"}]`:  `type "human"`,
		`[{"role":"critic","content":"Hi"}]`: `role "critic"`,
		`[{"role":"user","content":[{"words":"Hi"}]}]`:                                                       `part 1: the type ""`,
		`[{"role":"user","content":[{"type":"input_audio"}]}]`:                                               "input_audio",
		`[{"role":"user","content":[{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}]}]`: "not fetched",
		`[{"role":"user","content":[{"type":"image","source":{"data":"SGk="}}]}]`:                            "not a PNG",
		`[{"role":"assistant","tool_calls":[{"id":"a"}]}]`:                                                   "no function name",
		"[\n{\"role\":\"user\",}]":                                                                           "line 2",
		"[\n{\"role\":\"user\",\"content\":\"caf\xe9\"}]":                                                    "line 2: the text is not UTF-8",
		`[{"role":"assistant","content":"","toolInvocations":[{}]}]`:                                         "which are not read",
		`[{"role":"user","content":"Look","attachments":[{"file_id":"f"}]}]`:                                 "attachment is empty",
		`[{"role":"user","content":"Hi","tool_calls":[{"function":{"name":"t"}}]}]`:                          "role user cannot hold calls",
		`[{"role":"user","results":[{"text":"one"}]}]`:                                                       "role user cannot hold results",
		`[{"role":"assistant","attachments":[{"media_type":"image/gif","data":"R0lGODlh"}]}]`:                "role assistant cannot hold attachments",
		`[` + call + `]`: `"a" of t has no result`,
		`[` + call + `,{"role":"user","content":"Hi"}]`:                  "message 2",
		`[` + call + `,{"role":"tool","tool_call_id":"b","content":""}]`: "answers no call",
	} {
		if _, got, err := llm.ParseHistory([]byte(data)); err == nil || got != nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %q", data, err, says)
		}
	}
}

func FuzzParseHistory(f *testing.F) {
	for _, data := range histories {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, messages, _ := llm.ParseHistory(data)
		open := 0
		for _, m := range append(messages, llm.Message{}) {
			if len(m.Results) != open {
				t.Fatalf("calls and results do not pair up in %+v", messages)
			}
			open = len(m.Calls)
		}
	})
}
