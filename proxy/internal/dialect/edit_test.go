package dialect

import (
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

const (
	chatPath, responsesPath, messagesPath = "/v1/chat/completions", "/v1/responses", "/v1/messages"
	geminiPlain, geminiStream, ollamaPath = "/v1beta/models/m:generateContent", "/v1beta/models/m:streamGenerateContent", "/api/chat"
)

// holds checks for each part, or for its absence if it starts with "!".
func holds(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(got, text) == absent {
			t.Errorf("want %s in\n%s", part, got)
		}
	}
}

func TestAJoinedReplyKeepsEveryField(t *testing.T) {
	const cited = `"annotations":[{"type":"url_citation","start_index":0,"end_index":3}]`
	const grounded = `"groundingMetadata":{"groundingSupports":[{"segment":{"endIndex":3},"groundingChunkIndices":[0]}]},` +
		`"citationMetadata":{"citationSources":[{"startIndex":1,"endIndex":2}]}`
	typed := func(text, ending string) string {
		return events(`{"type":"message_start","message":{"id":"m"}}`, `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"`+text+`"}}`,
			`{"type":"message_delta","delta":{`+ending+`},"context_management":{"n":1}}`, `{"type":"message_stop"}`)
	}
	for _, c := range []struct {
		path, request, first, second string
		want                         []string
	}{
		{chatPath, `{"messages":[]}`, `{"choices":[{"message":{"content":"Oné"}}]}`,
			`{"service_tier":"flex","choices":[{"stop_reason":7,"message":{"content":"Two","annotations":[{"url_citation":{"start_index":0,"end_index":3}}]}}]}`,
			[]string{`"Oné\n\nTwo"`, `"start_index":5,"end_index":8`, `"service_tier":"flex"`, `"stop_reason":7`}},
		{chatPath, `{"messages":[],"stream":true}`, events(`{"choices":[{"delta":{"content":"One","reasoning":"Hm"},"finish_reason":"stop"}]}`, `[DONE]`),
			events(`{"choices":[{"delta":{"tool_calls":[{"id":"a","extra":1,"function":{"name":"t"}}]},"finish_reason":"stop"}]}`, `[DONE]`),
			[]string{`"content":"One","reasoning":"Hm"`, `"extra":1`, `"finish_reason":"tool_calls"`, `!"finish_reason":"stop"`}},
		{responsesPath, `{"input":[]}`, `{"output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"One"}]}]}`,
			`{"output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Two",` + cited + `}]}]}`, []string{`"start_index":2,"end_index":5`}},
		{messagesPath, `{"messages":[],"stream":true}`, typed("One", `"stop_reason":"end_turn","container":{"id":"c"}`), typed("Two", `"stop_reason":"stop_sequence","stop_sequence":"END"`),
			[]string{`"stop_reason":"stop_sequence"`, `"stop_sequence":"END"`, `"container":{"id":"c"}`, `"context_management":{"n":1}`}},
		{geminiStream, `{"contents":[]}`, events(`{"candidates":[{"content":{"parts":[{"text":"One"}]},"finishReason":"STOP"}],"usageMetadata":{"candidatesTokenCount":2}}`),
			events(`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"t"},"thoughtSignature":"c2ln"}]},"finishReason":"STOP","avgLogprobs":-1}],"usageMetadata":{"candidatesTokenCount":3}}`),
			[]string{`{"text":"One"}`, `"thoughtSignature":"c2ln"`, `"avgLogprobs":-1`, `"candidatesTokenCount":5`}},
		{geminiPlain, `{"contents":[]}`, `{"candidates":[{"content":{"parts":[{"text":"Oné"}]}}]}`, `{"candidates":[{"content":{"parts":[{"text":"Two"}]},"finishReason":"MAX_TOKENS",` + grounded + `}]}`,
			[]string{`[{"text":"Oné\n\nTwo"}]`, "MAX_TOKENS", `{"endIndex":9,"startIndex":6},"groundingChunkIndices":[0]`, `{"startIndex":7,"endIndex":8}`}},
		{geminiStream, `{"contents":[]}`, events(`{"candidates":[{"content":{"parts":[{"text":"Oné"}]},"finishReason":"STOP"}]}`),
			events(`{"candidates":[{"content":{"parts":[{"text":"Two"}]},"finishReason":"STOP",` + grounded + `}]}`), []string{`{"endIndex":9,"startIndex":6}`}},
		{ollamaPath, `{"messages":[{"role":"user"}]}`, `{"message":{"content":"One"},"done":true,"eval_count":2}` + "\n", `{"message":{"content":"Two"},"done":true,"eval_count":3,"total_duration":9}` + "\n",
			[]string{`"content":"One"},"done":false`, `"content":"\n\nTwo"`, `"eval_count":5,"total_duration":9`}},
	} {
		o := mustRead(t, c.path, c.request).Options
		first, _ := relay(t, o, c.first)
		second, _ := relay(t, o, c.second)
		joint := Continue(first)
		joint.Join(second)
		holds(t, string(joint.Close()), c.want...)
	}
}

func TestADenialHasTheShapeOfItsCall(t *testing.T) {
	output := func(members string) string { return `{"output":[{"call_id":"c",` + members + `}]}` }
	for _, c := range []struct {
		path, request, reply string
		want                 []string
	}{
		{responsesPath, `{"input":[]}`, output(`"type":"shell_call","action":{}`), []string{`"output":[{"stdout":"","stderr":"No.","outcome":{"type":"exit","exit_code":1}}]`}},
		{responsesPath, `{"input":[]}`, output(`"type":"apply_patch_call","operation":{}`), []string{`"output":"No.","status":"failed"`}},
		{responsesPath, `{"input":[]}`, output(`"type":"local_shell_call","action":{}`), []string{`"output":"No.","id":"c"`}},
		{responsesPath, `{"input":[]}`, output(`"type":"computer_call","actions":[]`), []string{`"output":{"type":"computer_screenshot"`, `"role":"user","content":"No."`}},
		{responsesPath, `{"input":[]}`, output(`"type":"function_call","name":"t","caller":{"type":"program"}`), []string{`"output":"No.","caller":{"type":"program"}`}},
		{messagesPath, `{"messages":[]}`, `{"content":[{"type":"tool_use","id":"c","name":"t","toolset_name":"s"}]}`, []string{`"toolset_name":"s","content":"No.","is_error":true`}},
		{geminiPlain, `{"contents":[]}`, `{"candidates":[{"content":{"parts":[{"functionCall":{"name":"t"}}]}}]}`, []string{`{"functionResponse":{"name":"t","response":{"error":"No."}}}`}},
	} {
		o := mustRead(t, c.path, c.request).Options
		a, _ := relay(t, o, c.reply)
		holds(t, strings.Join(a.Answers([]llm.Result{{Text: "No.", IsError: true}}, nil), ","), c.want...)
		_, withheld := a.Clear(nil)
		holds(t, o.API.Reworded(withheld[0], "No."), c.want...)
	}
}

func TestRepliesThatRightlyHaveNoText(t *testing.T) {
	for _, c := range []struct {
		path, request, reply string
		upkeep               bool
	}{
		{messagesPath, `{"messages":[],"max_tokens":0}`, `{"content":[]}`, true},
		{messagesPath, `{"messages":[]}`, `{"content":[{"type":"compaction"}]}`, true},
		{messagesPath, `{"messages":[]}`, `{"content":[{"type":"thinking"}]}`, false},
		{responsesPath, `{"input":[{"type":"compaction_trigger"}]}`, `{"output":[]}`, true},
		{responsesPath, `{"input":[]}`, `{"output":[{"type":"mcp_approval_request"}]}`, true},
		{responsesPath, `{"input":[],"prompt_cache_options":{"prewarm":true}}`, `{"output":[{"type":"function_call","name":"t"}]}`, false},
		{geminiPlain, `{"contents":[]}`, `{"candidates":[{"content":{"parts":[{"inlineData":{}}]}}]}`, true},
		{ollamaPath, `{"stream":false}`, `{"done":true,"done_reason":"load"}`, true},
	} {
		if a, _ := relay(t, mustRead(t, c.path, c.request).Options, c.reply); a.Upkeep != c.upkeep {
			t.Errorf("%s to %s: Upkeep is %t", c.reply, c.request, a.Upkeep)
		}
	}
}

func TestACallThatTheServerRanIsNotTheClients(t *testing.T) {
	const ran = `{"type":"shell_call","call_id":"c"},{"type":"shell_call_output","call_id":"c"}`
	a, _ := relay(t, mustRead(t, responsesPath, `{"input":[]}`).Options, `{"output":[`+ran+`,`+strings.ReplaceAll(ran, "shell", "function")+`]}`)
	if len(a.Reply.Calls) != 1 || a.Reply.Calls[0].Name == "shell" {
		t.Errorf("the calls are %+v", a.Reply.Calls)
	}
}

func TestNoCallPassesUnseen(t *testing.T) {
	const call = `{"choices":[{"delta":{"tool_calls":[{"id":"a","function":{"name":"pay"}}]},"finish_reason":"stop"}]}`
	for _, c := range []struct{ path, stream string }{
		{chatPath, strings.ReplaceAll(events(`{}`, call, `[DONE]`), "\n", "\r")},
		{chatPath, events(strings.Replace(call, `{"delta"`, `{"index":1,"delta"`, 1), `[DONE]`)},
		{geminiStream, `{"candidates":[{"content":{"parts":[{"functionCall":{"name":"pay"}}]}}]}` + "\n\n"},
		{geminiStream, events(`{"candidates":[{"finishReason":"STOP"},{"index":1,"content":{"parts":[{"functionCall":{"name":"pay"}}]}}]}`)},
		{ollamaPath, ` {"message":{"tool_calls":[{"function":{"name":"pay"}}]}}` + "\n\n" + `{"done":true}`},
	} {
		var client recorder
		a, err := ReadStream(Options{API: For(c.path)}, strings.NewReader(c.stream), &client, true)
		if strings.Contains(client.String(), "pay") || err == nil && len(a.Reply.Calls) != 1 {
			t.Errorf("%q: the client got %q, and the guards %+v", c.stream, client.String(), a.Reply.Calls)
		}
	}
}

func TestHiddenTools(t *testing.T) {
	const tools = `"tools":[{"name":"read"},{"name":"write"}]`
	for _, c := range []struct {
		path, body string
		want       []string
	}{
		{messagesPath, `{"model":"claude-opus-7","messages":[],` + tools + `}`, []string{"write"}},
		{messagesPath, `{"model":"claude-opus-5","thinking":{"type":"disabled"},"messages":[],` + tools + `}`, []string{"!write"}},
		{messagesPath, `{"messages":[{"content":[{"type":"thinking"},{"type":"text"}]}],` + tools + `}`, []string{"!write", "!thinking"}},
		{geminiPlain, `{"contents":[],"tools":[{"functionDeclarations":[{"name":"write"}]},{"googleSearch":{}}]}`, []string{`"tools":[{"googleSearch":{}}]`}},
	} {
		holds(t, string(mustRead(t, c.path, c.body).WithoutTools([]byte(c.body), func(tool string) bool { return tool == "write" })), c.want...)
	}
}

func TestAGeminiHistoryAsItsSDKsKeepIt(t *testing.T) {
	r := mustRead(t, geminiPlain, `{"contents":[{"parts":[{"text":"Go."}]},{"role":"model","parts":[{"text":"Hm","thought":true}]},
		{"role":"model","parts":[{"text":"We"}]},{"role":"model","parts":[{"text":""}]},{"role":"model","parts":[{"text":"ll."},{"functionCall":{"id":"made up","name":"t"}}]},
		{"role":"user","parts":[{"functionResponse":{"name":"t","response":{"rows":[]}}}]}]}`)
	if len(r.Turns) != 3 || r.Turns[1].Text != "Well." || r.Turns[1].Calls[0] != (llm.Call{ID: "made up", Name: "t"}) {
		t.Fatalf("the turns are %+v", r.Turns)
	}
	patched := r.Patched([]Patch{{}, {Items: []string{`{"new":1}`}}, {Amendments: []Amendment{{Notice: "Again."}}}})
	holds(t, string(patched), `"Go."}]},{"new":1},{"role":"user"`, `{"rows":[],"notice":"Again."}`)
	if !wire.JSON(patched).IsValid() {
		t.Errorf("the request became %s", patched)
	}
}

func TestAnIDThatWasAddedIsTakenOutAgain(t *testing.T) {
	o, id := mustRead(t, geminiPlain, `{"contents":[]}`).Options, newID("")
	if got := string(o.ForUpstream([]byte(`[{"id": "` + id + `", "name":"t"},{"name":"t","id":"` + id + `"}]`))); got != `[{ "name":"t"},{"name":"t"}]` {
		t.Errorf("the upstream is sent %s", got)
	}
}

func TestResultsAreEditedWhereTheyStand(t *testing.T) {
	const result = `{"type":"tool_result","tool_use_id":"c","content":"r"}`
	patch := Patch{Amendments: []Amendment{{ID: "c", Nth: 1, Text: new("s")}}, Insertions: []Insertion{{0, "0"}, {1, "1"}, {2, "2"}}, After: []string{"On."}}
	for _, others := range []string{"", `"parts":[],`} {
		r := mustRead(t, messagesPath, `{"messages":[{"role":"user",`+others+`"content":[`+result+`,`+result+`]}]}`)
		holds(t, string(r.Patched([]Patch{patch})), `"content":[0,`+result+`,1,`+strings.Replace(result, `"r"`, `"s"`, 1)+`,2,{"type":"text","text":"On."}]`)
	}
}

func TestAnItemWithoutAnIndexIsNotSentTwice(t *testing.T) {
	const item = `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"One"}]}`
	const added, delta, done = `{"type":"response.output_item.added","item":{"type":"message"}}`,
		`{"type":"response.output_text.delta","delta":"One"}`, `{"type":"response.output_item.done","item":` + item + `}`
	for _, sent := range [][]string{{delta}, {done}, {delta, done}, {added, delta, done}} {
		o := mustRead(t, responsesPath, `{"input":[],"stream":true}`).Options
		first, _ := relay(t, o, events(append(sent, `{"type":"response.completed","response":{"output":[`+item+`]}}`)...))
		joint := Continue(first)
		joint.Say("Two")
		holds(t, string(joint.Close()), `!"delta":"One"`, `"output_index":1`, `!"output_index":2`)
	}
}
