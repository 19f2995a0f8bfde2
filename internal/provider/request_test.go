package provider_test

import (
	"encoding/json"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/openai"
)

func step(result llm.Result, calls ...llm.Call) []llm.Message {
	return said(llm.Reply{Calls: calls}, func(int) llm.Result { return result })
}

func reasoned(api, data string, stale bool) llm.Message {
	return llm.Message{Role: llm.Assistant, Text: "Yes", Payload: &llm.Payload{API: api, Data: []byte(data), Stale: stale}}
}

const (
	thinking  = `{"pieces":[{"fields":{"type":"thinking","thinking":"hmm","signature":"SIG"}},{"text":[0,3]}]}`
	encrypted = `{"pieces":[{"fields":{"type":"reasoning","id":"rs","encrypted_content":"SIG"}},{"text":[0,3],"fields":{"id":"msg"}}]}`
	searching = `{"pieces":[{"text":[0,3]},{"fields":{"type":"server_tool_use","id":"SEARCH"}}],"paused":true}`
	found     = `{"pieces":[{"fields":{"type":"web_search_tool_result","tool_use_id":"SEARCH"}},{"text":[0,3]}]}`
)

func TestRequestBodies(t *testing.T) {
	type opts = []provider.Option
	all := opts{openai.WithMaxTokens(9), openai.WithTemperature(0), openai.WithReasoningEffort("low"), openai.WithStreaming(true)}
	at := func(host string) opts { return append(opts{openai.WithBaseURL("https://" + host)}, all...) } // never dialled
	extra := func(field, value string) provider.Option {
		return openai.WithExtraBody(field, json.RawMessage(value))
	}
	tool := func(schema string) llm.Request {
		return llm.Request{Messages: ask().Messages, Tools: []llm.ToolSpec{{Name: "t", Schema: []byte(schema)}}}
	}
	edited := reasoned("anthropic", thinking, false)
	edited.Text = "No"
	deepSeeks := reasoned("openai", `{"reasoning_content":"SIG"}`, true)
	long := llm.Call{ID: strings.Repeat("x", 41), Name: "t"}
	for name, c := range map[string]struct {
		api, model string
		req        llm.Request
		opts       opts
		want       []string
	}{
		"chat defaults":      {"openai", "m", ask(), nil, []string{`{"model":"m","messages":[{"role":"user","content":"Hi"}]}`}},
		"chat options":       {"openai", "m", ask(), all, []string{`"max_tokens":9,"temperature":0,"reasoning_effort":"low","stream":true,"stream_options":{"include_usage":true}`}},
		"reasoning model":    {"openai", "gpt-5-mini", ask(), all, []string{`"max_completion_tokens":9`, `!"max_tokens"`}},
		"OpenAI itself":      {"openai", "m", ask(step(llm.Result{}, long)...), at("api.openai.com"), []string{`"max_completion_tokens":9`, "!xxxx"}},
		"long id elsewhere":  {"openai", "m", ask(step(llm.Result{}, long)...), nil, []string{long.ID}},
		"Mistral":            {"openai", "m", ask(append(step(llm.Result{}, llm.Call{ID: "call_1", Name: "t"}), deepSeeks)...), at("api.mistral.ai"), []string{"!call_1", "!stream_options", "!SIG"}},
		"Groq":               {"openai", "m", ask(deepSeeks), at("api.groq.com"), []string{"!reasoning_content"}},
		"DeepSeek":           {"openai", "m", ask(step(llm.Result{}, long)...), at("api.deepseek.com"), []string{`"reasoning_content":""`}},
		"empty result":       {"openai", "m", ask(step(llm.Result{}, llm.Call{ID: "a", Name: "t"})...), nil, []string{`{"role":"tool","content":"","tool_call_id":"a"}`}},
		"arguments are raw":  {"openai", "m", ask(step(llm.Result{}, llm.Call{Name: "t", Args: `{"z": 1,"a":9007199254740993}`})...), nil, []string{`{\"z\": 1,\"a\":9007199254740993}`}},
		"arguments too deep": {"anthropic", "m", ask(step(llm.Result{}, llm.Call{Name: "t", Args: `{"a":` + strings.Repeat("[", 9998) + strings.Repeat("]", 9998) + "}"})...), nil, []string{`"input":{}`}},
		"stale, but needed":  {"openai", "m", ask(deepSeeks), nil, []string{"SIG"}},
		"stale by a router":  {"openai", "m", ask(reasoned("openai", `{"reasoning_details":[{"format":"anthropic-claude-v1","signature":"SIG"}]}`, true)), nil, []string{"!SIG"}},
		"another API's":      {"openai", "m", ask(reasoned("mine", `{"reasoning":"SIG"}`, false)), nil, []string{"!SIG"}},

		"responses options": {"responses", "m", tool(""), all, []string{`"strict":false`, `"store":false,"include":["reasoning.encrypted_content"],"max_output_tokens":9,"temperature":0,"reasoning":{"effort":"low"},"stream":true`}},
		"does not reason":   {"responses", "gpt-4o", ask(), nil, []string{"!include"}},
		"stale reasoning":   {"responses", "m", ask(reasoned("responses", encrypted, true)), nil, []string{"SIG", `"id":"msg"`}},

		"anthropic defaults": {"anthropic", "m", ask(), nil, []string{`"max_tokens":16384`, "!thinking", "!system"}},
		"anthropic options":  {"anthropic", "m", ask(), all, []string{`"max_tokens":9`, `"temperature":0,"thinking":{"type":"adaptive"},"output_config":{"effort":"low"},"stream":true`}},
		"thinking":           {"anthropic", "m", ask(reasoned("anthropic", thinking, false)), nil, []string{"SIG"}},
		"stale thinking":     {"anthropic", "m", ask(reasoned("anthropic", thinking, true)), nil, []string{"!SIG", "Yes"}},
		"unsigned thinking":  {"anthropic", "m", ask(reasoned("anthropic", strings.Replace(thinking, "SIG", "", 1), false)), at("api.anthropic.com"), []string{"!hmm"}},
		"edited text":        {"anthropic", "m", ask(edited), nil, []string{"!SIG", `"No"`}},
		"damaged payload":    {"anthropic", "m", ask(reasoned("anthropic", `{"pieces":[{"text":[-1,99]}]}`, false)), nil, []string{`"Yes"`}},
		"no prefill":         {"anthropic", "m", ask(llm.Message{Role: llm.Assistant, Text: "Half"}), nil, []string{`"Half"}]},{"role":"user"`}},
		"pause goes on":      {"anthropic", "m", ask(reasoned("anthropic", searching, false), reasoned("anthropic", found, false), user("More")), nil, []string{`"id":"SEARCH"},{"type":"web_search_tool_result"`}},
		"pause given up":     {"anthropic", "m", ask(reasoned("anthropic", searching, false), user("More")), nil, []string{"!SEARCH"}},
		"notice in result":   {"anthropic", "m", ask(step(llm.Result{Text: "a", Notice: "b", IsError: true}, long)...), nil, []string{`"content":"a\n\nb","is_error":true`}},
		"tools are cached":   {"anthropic", "m", tool(""), nil, []string{`"input_schema":{"type":"object","properties":{}},"cache_control"`}},
		"schema order":       {"anthropic", "m", tool(`{"properties": {"z": {}, "a": {}}, "type": "object"}`), nil, []string{`{"properties":{"z":{},"a":{}},"type":"object"}`}},
		"schema with oneOf": {"anthropic", "m", tool(`{"oneOf":[{"properties":{"a":{"const":1}}},{"properties":{"a":{"const":2},"b":{}}}]}`), nil,
			[]string{`"properties":{"a":{"anyOf":[{"const":1},{"const":2}]},"b":{}}`, `must also match {\"oneOf\"`, `!"oneOf":`}},
		"schema with not and enum": {"openai", "m", tool(`{"not":{"properties":{"a":{}}},"enum":[{}]}`), nil,
			[]string{`"properties":{}`, `must also match {\"not\"`, `!"not":`, `!"enum":`}},
		"arrays without items": {"responses", "m", tool(`{"properties":{"items":{"type":"array"},"b":{"anyOf":[{"type":["array","null"]}],"default":{"type":"array"}}},` +
			`"$defs":{"c":{"type":"array","items":{"type":"array"}}}}`), nil,
			[]string{`{"items":{"type":"array","items":{}},"b":{"anyOf":[{"type":["array","null"],"items":{}}],"default":{"type":"array"}}}`,
				`"c":{"type":"array","items":{"type":"array","items":{}}}`}},
		"no reasoning to encrypt": {"responses", "gpt-5-chat-latest", tool(""), nil, []string{"!encrypted_content"}},

		"extra fields": {"openai", "m", tool(""), append(opts{extra("seed", " 7 "), extra("temperature", "1"), extra("stream_options", "null"), extra("tools", `[{"type":"search"}]`)}, all...),
			[]string{`"seed":7`, `"temperature":1`, `!"temperature":0`, "!stream_options", `}}}},{"type":"search"}]`}},
	} {
		t.Run(name, func(t *testing.T) { contains(t, sent(t, apis[c.api], c.model, c.req, c.opts...), c.want...) })
	}
}

func TestCacheMarksFollowTheConversation(t *testing.T) {
	req := ask()
	req.System = "Be brief."
	for _, text := range []string{"first", "second", "third"} {
		req.Messages = append(req.Messages, step(llm.Result{Text: text}, llm.Call{Name: "t"})...)
	}
	var marked []string
	for _, m := range regexp.MustCompile(`"([^"]*)","cache_control"`).FindAllStringSubmatch(sent(t, provider.Anthropic, "m", req), -1) {
		marked = append(marked, m[1])
	}
	if got := strings.Join(marked, ","); got != "Be brief.,second,third" {
		t.Errorf("marks after %s", got)
	}
}

func TestDerivedIDs(t *testing.T) {
	ids := func(calls ...llm.Call) (out []string) {
		for _, m := range regexp.MustCompile(`"tool_call_id":"([^"]*)"`).FindAllStringSubmatch(sent(t, provider.Chat, "m", ask(step(llm.Result{}, calls...)...)), -1) {
			out = append(out, m[1])
		}
		return out
	}
	derived := ids(llm.Call{ID: "a"}, llm.Call{})[1]
	if !regexp.MustCompile(`^[A-Za-z0-9]{9}$`).MatchString(derived) {
		t.Errorf("derived %q", derived)
	}
	// A model may copy an id that it has seen.
	if got := ids(llm.Call{ID: derived}, llm.Call{}, llm.Call{ID: derived}); got[0] != derived || got[1] == derived || got[2] == derived || got[1] == got[2] {
		t.Errorf("got %q", got)
	}
}

func TestRequestsThatCannotBeBuilt(t *testing.T) {
	call := step(llm.Result{}, llm.Call{Name: "t"})
	for says, c := range map[string]struct {
		req llm.Request
		opt provider.Option
	}{
		"message 2 of the history is not followed": {req: ask(call[0], user("Hi"))},
		"message 2 of the history holds results":   {req: ask(call[1])},
		`unknown role "system"`:                    {req: ask(llm.Message{Role: "system"})},
		`schema of tool "t"`:                       {req: llm.Request{Tools: []llm.ToolSpec{{Name: "t", Schema: []byte("[")}}}},
		`extra body field "x"`:                     {opt: openai.WithExtraBody("x", []byte("{"))},
		"NaN":                                      {opt: openai.WithTemperature(math.NaN())},
		"extra header":                             {opt: openai.WithHeader("X-A", "b\r\nX-C: d")},
		"http:// or https://":                      {opt: openai.WithBaseURL("localhost:11434")},
	} {
		for api := range apis {
			_, err := client(api, nowhere, noRequest(t), c.opt).Complete(t.Context(), c.req)
			contains(t, failure(t, err, llm.BadSetup).Message, says)
		}
	}
}
