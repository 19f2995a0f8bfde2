package llmtest_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/anthropic"
	"github.com/agentfsm/agentfsm/llm/gemini"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/ollama"
	"github.com/agentfsm/agentfsm/llm/openai"
)

// eachAdapter runs test on a server of script, for each API, plain and streamed.
func eachAdapter(t *testing.T, script []llmtest.Turn, test func(*testing.T, llm.Model, *llmtest.Model)) {
	for i := range 10 {
		behind := llmtest.Script(script...)
		server := llmtest.NewServer(behind)
		opts := []openai.Option{openai.WithBaseURL(server.URL), openai.WithKey(""), openai.WithStreaming(i >= 5)}
		model := []llm.Model{openai.New("m", opts...), openai.NewResponses("m", opts...), anthropic.New("m", opts...), gemini.New("gemini-3", opts...), ollama.New("m", opts...)}[i%5]
		t.Run(fmt.Sprint(model.(llm.Describer).Describe().API, "/stream=", i >= 5), func(t *testing.T) { test(t, model, behind) })
		server.Close()
	}
}

func TestRequestAndReplyCrossUnchanged(t *testing.T) {
	calls := []llm.Call{{ID: "a", Name: "t", Args: `{"z":"é😀","a":1}`}, {ID: "b", Name: "t", Args: `{"cut`}}
	reply := llm.Reply{Text: "Two calls follow.", Calls: calls, Stop: llm.CutOff, Usage: llm.Usage{Input: 90, Output: 8, CacheRead: 50, CacheWrite: 30, Reasoning: 5}}
	req := llm.Request{
		System: "Be brief.",
		Tools:  []llm.ToolSpec{{Name: "t", Description: "Tests.", Schema: []byte(`{"type":"object","properties":{}}`)}},
		Messages: []llm.Message{
			{Role: llm.User, Text: "One"}, {Role: llm.User, Text: "Two"},
			{Role: llm.Assistant, Text: "Well.", Calls: calls[:1]}, {Role: llm.Tool, Results: []llm.Result{{Text: "ok"}}},
			{Role: llm.User, Text: "Three"},
		},
	}
	eachAdapter(t, []llmtest.Turn{{Reply: reply}}, func(t *testing.T, model llm.Model, behind *llmtest.Model) {
		got, err := model.Complete(t.Context(), req)
		// Neither of these APIs counts all that the others do.
		reply := reply
		switch model.(llm.Describer).Describe().API {
		case "gemini":
			reply.Usage.CacheWrite = 0
			got.Payload = nil // the signature
		case "ollama":
			reply.Usage.CacheWrite, reply.Usage.Reasoning = 0, 0
		}
		if diff := cmp.Diff(reply, got) + cmp.Diff([]llm.Request{req}, behind.Requests()); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	})
}

func TestErrorsKeepTheirClass(t *testing.T) {
	for _, class := range []llm.Class{"", llm.Transient, llm.ContextFull, llm.RejectedCall, llm.BadKey, llm.NoQuota, llm.UnknownModel, llm.BadSetup} {
		want := &llm.Error{Class: class, Message: "oops", RetryAfter: 2 * time.Second}
		eachAdapter(t, []llmtest.Turn{{Err: want}, {Err: want, Reply: llm.Reply{Text: "in a stream"}}}, func(t *testing.T, model llm.Model, _ *llmtest.Model) {
			for i := range 2 {
				_, err := model.Complete(t.Context(), llm.Request{})
				got, ok := errors.AsType[*llm.Error](err)
				if !ok || got.Class != class || !strings.Contains(got.Message, "oops") || i == 0 && class == llm.Transient && got.RetryAfter != want.RetryAfter {
					t.Errorf("turn %d: got %#v, want %q", i, err, class)
				}
			}
		})
	}
}

func TestServerRejects(t *testing.T) {
	const user, marked = `{"role":"user","content":"Hi"}`, `{"role":"user","content":[{"type":"text","text":"Hi","cache_control":{}}]}`
	chatCall := func(id, name, args string) string {
		return fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":%q,"function":{"name":%q,"arguments":%q}}]}`, id, name, args)
	}
	blocks := func(role, list string) string { return `{"role":"` + role + `","content":[` + list + `]}` }
	call, result := chatCall("a", "t", "{}"), `{"role":"tool","tool_call_id":"a","content":""}`
	const use, used = `{"type":"tool_use","id":"a","name":"t","input":{}}`, `{"type":"tool_result","tool_use_id":"a"}`
	const item, output = `{"type":"function_call","call_id":"a","name":"t","arguments":"{}"}`, `{"type":"function_call_output","call_id":"a","output":""}`
	const reasoning = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"x"}`
	for path, cases := range map[string]map[string][]string{
		"/v1/chat/completions": {
			"": {call, result}, "has no result": {call, user}, "answers no call": {result}, "not unique": {call, result, call, result},
			"has no id": {chatCall("", "t", "{}")}, "does not match": {chatCall("a", "a.b", "{}")}, "not a JSON object": {chatCall("a", "t", `{"a":`)},
			"is empty": {`{"role":"assistant","content":""}`, user}, "has no content": {call, `{"role":"tool","tool_call_id":"a"}`},
			"cannot follow the role tool": {call, result, user}, "cannot follow the role user": {user},
			"last message": {`{"role":"assistant","content":"So"}`}, "surrogate": {`{"role":"assistant","content":"\ud800 and more"}`},
		},
		"/v1/messages": {
			"": {blocks("assistant", use), blocks("user", used), user}, "has no result": {blocks("assistant", use), blocks("user", `{"type":"text","text":"Hi"},`+used)},
			"not unique": {blocks("assistant", use+","+use)}, "not a JSON object": {blocks("assistant", strings.Replace(use, "{}", "[]", 1))},
			"content is empty": {blocks("assistant", ""), user}, "text block is empty": {`{"role":"user","content":" "}`},
			"error result is empty": {blocks("assistant", use), blocks("user", `{"type":"tool_result","tool_use_id":"a","is_error":true}`)},
			"more than 4":           {marked, marked, marked, marked, marked}, "white space": {`{"role":"assistant","content":"So "}`},
			"signature":   {blocks("assistant", `{"type":"thinking","thinking":"Let me think.","signature":"x"},`+use), blocks("user", used)},
			"is thinking": {blocks("assistant", `{"type":"redacted_thinking"}`), user}, "server_tool_use": {blocks("assistant", `{"type":"server_tool_use","id":"s"}`), user},
		},
		"/v1/responses": {
			"": {item, output, user}, "has no result": {item}, "answers no call": {output}, "not unique": {item, item},
			"not a JSON object": {strings.Replace(item, "{}", "{", 1), output}, "is empty": {`{"role":"assistant","content":""}`},
			"item that followed it": {reasoning, item, output}, "not stored": {`{"type":"reasoning","id":"rs_1","summary":[]}`},
			"without its reasoning": {`{"role":"assistant","id":"msg_after_rs_1","content":"So"}`},
		},
		"/v1/v1/messages": {"no route": nil},
	} {
		for want, messages := range cases {
			list := strings.Join(append([]string{user}, messages...), ",")
			status, err := post(t, path, `{"model":"m","max_tokens":9,"messages":[`+list+`],"input":[`+list+`]}`)
			if accepted := want == ""; (status == http.StatusOK) != accepted || (err == nil) != accepted || !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%s: got %d, %v; want %q", path, status, err, want)
			}
		}
	}
}

func TestGeminiRejects(t *testing.T) {
	const call, result = `{"functionCall":{"name":"t","args":{}},"thoughtSignature":"skip_thought_signature_validator"}`, `{"functionResponse":{"name":"t","response":{}}}`
	turn := func(role string, parts ...string) string {
		return `,{"role":"` + role + `","parts":[` + strings.Join(parts, ",") + `]}`
	}
	for want, turns := range map[string]string{
		"": turn("model", call, call) + turn("user", result, result), "has no parts": turn("model"),
		"has no result":    turn("model", call, call) + turn("user", result) + turn("user", result),
		"thoughtSignature": turn("model", strings.Replace(call, "skip", "other", 1)) + turn("user", result),
	} {
		_, err := post(t, "/v1beta/models/gemini-3:generateContent", `{"contents":[{"parts":[{"text":"Hi"}]}`+turns+`]}`)
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func post(t *testing.T, path, body string) (status int, rejection error) {
	server := llmtest.NewServer(llmtest.Script())
	defer server.Close()
	req, _ := http.NewRequest(http.MethodPost, server.URL+path, strings.NewReader(body))
	req.Header.Set("Anthropic-Version", "2023-06-01")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	_ = resp.Body.Close()
	return resp.StatusCode, server.Err()
}
