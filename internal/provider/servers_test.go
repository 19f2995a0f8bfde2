package provider_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/openai"
)

func TestSafetyBlocksAreRefusals(t *testing.T) {
	for body, status := range map[string]int{
		`{"error":{"code":"cyber_policy"}}`:                                       400,
		`{"error":{"code":403,"metadata":{"flagged_input":"x"}}}`:                 403,
		`{"error":{"innererror":{"code":"ResponsibleAIPolicyViolation"}}}`:        400,
		`{"error":{"message":"Output blocked by content filtering policy"}}`:      400,
		`{"error":{"code":"invalid_prompt","message":"Your prompt was flagged"}}`: 400,
		"The request was rejected because it was considered high risk":            429,
		"System detected potentially unsafe or sensitive content":                 400,
		"The request was rejected as a result of the safety system":               400,
		"output new_sensitive (1027)":                                             500,
		`{"error":{"message":"The response was blocked."}}`:                       400,
		"data: " + `{"error":{"code":"misalignment_policy_violation"}}`:           200,
	} {
		for api := range apis {
			reply, err := client(api, nowhere, answering(status, strings.NewReader(body))).Complete(t.Context(), ask())
			if err != nil || reply.Stop != llm.Refusal {
				t.Errorf("%s, %s: got %+v, %v", api, body, reply, err)
			}
		}
	}
}

func TestOddStopReasonsMeanTheSameOnEveryAPI(t *testing.T) {
	stopping := func(reason string) map[string]string {
		return map[string]string{
			"openai":    `{"choices":[{"message":{"content":"Hi"},"finish_reason":"` + reason + `"}]}`,
			"anthropic": `{"content":[{"type":"text","text":"Hi"}],"stop_reason":"` + reason + `"}`,
		}
	}
	for reason, stop := range map[string]llm.Stop{
		"eos": "", "": "", "CONTINUATION": llm.CutOff, "pause_turn": llm.Paused, "MODEL_ARMOR": llm.Refusal, "content_filter: OTHER": llm.Refusal,
	} {
		for api, body := range stopping(reason) {
			reply, err := client(api, nowhere, answering(200, strings.NewReader(body))).Complete(t.Context(), ask())
			if err != nil || reply.Stop != stop {
				t.Errorf("%s, %q: got %+v, %v", api, reason, reply, err)
			}
		}
	}
	for reason, class := range map[string]llm.Class{
		"context_length_exceeded": llm.ContextFull, "malformed_tool_use": llm.RejectedCall, "TIMEOUT": llm.Transient, "aborted": llm.Transient,
	} {
		for api, body := range stopping(reason) {
			_, err := client(api, nowhere, answering(200, strings.NewReader(body))).Complete(t.Context(), ask())
			contains(t, failure(t, err, class).Message, reason)
		}
	}
}

func TestACallThatIsSentAgainInAnotherSpellingRunsOnce(t *testing.T) {
	for _, index := range []string{"", `"index":0,`} {
		var stream string
		for _, args := range []string{`{"a":"é","b":1}`, `{"b": 1, "a": "\u00e9"}`} {
			stream += fmt.Sprintf(`data: {"choices":[{"delta":{"tool_calls":[{%s"id":"k","function":{"name":"t","arguments":%q}}]}}]}`+"\n\n", index, args)
		}
		reply, err := client("openai", nowhere, answering(200, strings.NewReader(stream+done))).Complete(t.Context(), ask())
		if err != nil || len(reply.Calls) != 1 {
			t.Errorf("with %q: got %+v, %v", index, reply, err)
		}
	}
}

func TestRejectedOptionsNameTheFix(t *testing.T) {
	for body, hint := range map[string]string{
		`{"error":{"message":"No.","param":"temperature"}}`:                             "option temperature",
		"thinking.type: disabled is not supported":                                      "reasoning_effort",
		"max_tokens: 99 > 8, the most for this model":                                   "option max_tokens",
		"Unknown field stream_options":                                                  "stream_options to null",
		"flavour: no such thing":                                                        `extra body field "flavour"`,
		"Unknown parameter: 'store'":                                                    "set to null",
		`{"error":{"message":"Encrypted content is not supported.","param":"include"}}`: "option include",
		"bedrock does not support parameters: ['store']":                                "set to null",
		"To use function tools, use /v1/responses":                                      "responses:NAME",
		`{"error":"think value \"low\" is not supported for this model"}`:               "reasoning_effort",
		"User location is not supported for the API use.":                               "country",
		"m does not support tools":                                                      "can call tools",
		"image input is not supported":                                                  "attachment",
		"Invalid schema for function 't'":                                               "schema",
	} {
		_, err := client("openai", nowhere, openai.WithExtraBody("flavour", []byte("1")), answering(400, strings.NewReader(body))).Complete(t.Context(), ask())
		contains(t, failure(t, err, llm.BadSetup).Hint, hint)
	}
}

func TestARefusedSettingOfTheRequestIsLeftOut(t *testing.T) {
	requests := 0
	picky := through(func(r *http.Request) (*http.Response, error) {
		requests++
		body, _ := io.ReadAll(r.Body)
		status, answer := 200, `{"choices":[{"message":{"content":"Hi"}}]}`
		for _, name := range []string{"tool_choice", "temperature"} {
			if strings.Contains(string(body), name) {
				status, answer = 400, "cannot take "+name
			}
		}
		return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(answer))}, nil
	})
	req := with(llm.Settings{ToolChoice: llm.CallRequired, Temperature: new(1.0)})
	if reply, err := client("openai", nowhere, picky).Complete(t.Context(), req); err != nil || reply.Text != "Hi" || requests != 3 {
		t.Errorf("got %+v, %v after %d requests", reply, err, requests)
	}
	requests = 0
	_, err := client("openai", nowhere, picky, openai.WithTemperature(0)).Complete(t.Context(), ask())
	if _ = failure(t, err, llm.BadSetup); requests != 1 {
		t.Errorf("the model's own temperature was sent %d times", requests)
	}
}

func TestSettingsOverrideExtraFields(t *testing.T) {
	body := sent(t, provider.Chat, "m", with(llm.Settings{Seed: new(int64(2)), Temperature: new(1.0)}),
		openai.WithExtraBody("seed", []byte("1")), openai.WithExtraBody("temperature", []byte("null")))
	contains(t, body, `"seed":2`, "!temperature")
}

func TestAReplyCutByAFullContext(t *testing.T) {
	for _, c := range []struct {
		input, output, limit, promptBytes int
		full                              bool
	}{
		{input: 8190, output: 2, full: true},
		{input: 3000, output: 5, limit: 500, full: true},
		{input: 3763, output: 333, full: true},
		{promptBytes: 9000, full: true},
		{promptBytes: 9000, limit: 3},
		{promptBytes: 90},
		{input: 8190, output: 2, limit: 2},
		{input: 90, output: 2},
		{input: 3000, output: 333},
		{input: 3840, output: 256},
		{input: 1000, output: 3096},
	} {
		body := fmt.Sprintf(`{"choices":[{"message":{"content":"The"},"finish_reason":"length"}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, c.input, c.output)
		req := ask(user(strings.Repeat("x", c.promptBytes)))
		reply, err := client("openai", nowhere, openai.WithMaxTokens(c.limit), answering(200, strings.NewReader(body))).Complete(t.Context(), req)
		if !c.full && reply.Stop != llm.CutOff || c.full && failure(t, err, llm.ContextFull).Usage.Input != c.input {
			t.Errorf("%+v: got %+v, %v", c, reply, err)
		}
	}
}

func TestReasoningGoesBackOnlyToItsOrigin(t *testing.T) {
	for api, body := range map[string]string{
		"openai":    `{"choices":[{"message":{"reasoning":"SIG","tool_calls":[{"function":{"name":"t"},"extra_content":{"a":"SIG"}}]}}]}`,
		"responses": `{"output":[{"type":"reasoning","id":"rs","encrypted_content":"SIG"},{"type":"function_call","id":"fc","name":"t"}]}`,
		"anthropic": `{"content":[{"type":"thinking","signature":"SIG"},{"type":"tool_use","name":"t"}]}`,
	} {
		reply, err := client(api, nowhere, answering(200, strings.NewReader(body))).Complete(t.Context(), ask())
		if err != nil {
			t.Fatal(err)
		}
		req := ask(journaled(t, said(reply, func(int) llm.Result { return llm.Result{} }))...)
		contains(t, sent(t, apis[api], "m", req), "SIG")
		contains(t, sent(t, apis[api], "another", req), "!SIG")
		contains(t, sent(t, apis[api], "m", req, openai.WithBaseURL("http://127.0.0.1:2")), "!SIG")
	}
}

func TestGeminiGetsAStandInSignature(t *testing.T) {
	body := sent(t, provider.Chat, "gemini-3.6-flash", ask(step(llm.Result{}, llm.Call{Name: "t"}, llm.Call{Name: "u"})...))
	if strings.Count(body, "skip_thought_signature_validator") != 1 {
		t.Errorf("want it on the first call alone: %s", body)
	}
}
