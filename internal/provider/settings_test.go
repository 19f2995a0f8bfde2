package provider_test

import (
	"reflect"
	"testing"

	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/openai"
)

func with(s llm.Settings) llm.Request {
	return llm.Request{Messages: ask().Messages, Tools: []llm.ToolSpec{{Name: "t"}}, Settings: s}
}

func TestSettingsHoldForOneRequest(t *testing.T) {
	for api := range apis {
		model := llmtest.Script(llmtest.Say("Yes"))
		server := llmtest.NewServer(model)
		defer server.Close()
		c := client(api, server.URL, openai.WithTemperature(1), openai.WithMaxTokens(9), openai.WithReasoningEffort("low"))
		own := llm.Settings{Temperature: new(0.0), Seed: new(int64(0)), Effort: "high", MaxTokens: 5, ToolChoice: llm.CallRequired}
		for _, s := range []llm.Settings{own, {}, {Tool: "t"}, {ToolChoice: llm.CallNone}} {
			if _, err := c.Complete(t.Context(), with(s)); err != nil {
				t.Fatal(api, err)
			}
			want := s.Or(llm.Settings{Temperature: new(1.0), MaxTokens: 9, Effort: "low"})
			switch api {
			case "responses", "anthropic":
				want.Seed = nil
			case "ollama":
				want.ToolChoice, want.Tool = "", ""
			}
			requests := model.Requests()
			if got := requests[len(requests)-1].Settings; !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v, want %+v", api, got, want)
			}
		}
	}
}

func TestSettingsGoOnlyWhereTheyAreTaken(t *testing.T) {
	all := llm.Settings{Temperature: new(0.5), Seed: new(int64(7)), ToolChoice: llm.CallRequired}
	effort := func(e string) llm.Settings { return llm.Settings{Effort: e}.Or(all) }
	for _, c := range []struct {
		api, host, model string
		settings         llm.Settings
		want             []string
	}{
		{"openai", "api.mistral.ai", "m", all, []string{`"random_seed":7`, `!"seed"`}},
		{"openai", "generativelanguage.googleapis.com", "m", all, []string{"!seed", "temperature"}},
		{"openai", "api.moonshot.ai", "m", all, []string{"!tool_choice"}},
		{"openai", "api.moonshot.ai", "m", llm.Settings{ToolChoice: llm.CallNone}, []string{`"tool_choice":"none"`}},
		{"openai", "api.deepseek.com", "deepseek-v4-pro", all, []string{"!tool_choice"}},
		{"openai", "api.deepseek.com", "deepseek-v4-pro", effort("none"), []string{`"tool_choice":"required"`}},
		{"openai", "openrouter.ai", "anthropic/claude-sonnet-5.5", all, []string{"!tool_choice", "!temperature"}},
		{"responses", "api.openai.com", "gpt-6-sol", all, []string{"!temperature", "!seed", `"tool_choice":"required"`}},
		{"responses", "api.openai.com", "gpt-6-sol", effort("none"), []string{"temperature"}},
		{"anthropic", "api.anthropic.com", "claude-haiku-4-5", all, []string{"temperature", `"tool_choice":{"type":"any"}`}},
		{"anthropic", "api.anthropic.com", "claude-sonnet-4-6", effort("low"), []string{"!temperature"}},
		{"anthropic", "api.anthropic.com", "claude-sonnet-5-5", effort("none"), []string{"between_tools", "!tool_choice", "!temperature"}},
		{"anthropic", "api.anthropic.com", "claude-opus-5-5", effort("none"), []string{"!thinking", `"effort":"low"`}},
		{"anthropic", "api.anthropic.com", "claude-opus-5", effort("none"), []string{"disabled", "tool_choice"}},
		{"anthropic", "api.anthropic.com", "claude-opus-5-20260101", effort("none"), []string{"disabled"}},
		{"anthropic", "api.anthropic.com", "claude-sonnet-5-6", effort("none"), []string{"!thinking", "!tool_choice"}},
		{"anthropic", "api.anthropic.com", "claude-haiku-10", effort("none"), []string{"!thinking", "!temperature"}},
		{"gemini", "generativelanguage.googleapis.com", "gemini-2.5-flash", effort("none"), []string{`"thinkingBudget":0`}},
		{"gemini", "generativelanguage.googleapis.com", "gemini-3-flash", effort("none"), []string{`"thinkingLevel":"minimal"`}},
		{"ollama", "localhost", "m", effort("none"), []string{`"think":false`, `"options":{"temperature":0.5,"seed":7}`}},
	} {
		t.Run(c.host+" "+c.model, func(t *testing.T) {
			// The request is answered in memory, and the host never dialled.
			contains(t, sent(t, apis[c.api], c.model, with(c.settings), openai.WithBaseURL("https://"+c.host)), c.want...)
		})
	}
	for _, api := range apis {
		contains(t, sent(t, api, "m", llm.Request{Messages: ask().Messages, Settings: all}), "!tool_choice")
	}
}

func TestBadSettings(t *testing.T) {
	for says, s := range map[string]llm.Settings{
		"negative":              {MaxTokens: -1},
		`"any" is not auto`:     {ToolChoice: "any"},
		"no tool has that name": {Tool: "u"},
		"tool choice is none":   {Tool: "t", ToolChoice: llm.CallNone},
	} {
		_, err := client("openai", nowhere, noRequest(t)).Complete(t.Context(), with(s))
		contains(t, failure(t, err, llm.BadSetup).Message, says)
	}
}

func TestAModelThatRefusesToStopThinkingThinksLittle(t *testing.T) {
	for api, words := range map[string]string{"anthropic": `"thinking.type.disabled" is not supported`, "gemini": "Thinking level MINIMAL is not supported"} {
		model := llmtest.Script(llmtest.Fail("", words), llmtest.Say("Yes"))
		server := llmtest.NewServer(model)
		defer server.Close()
		c := client(api, server.URL, openai.WithReasoningEffort("none"))
		for range 2 {
			if _, err := c.Complete(t.Context(), ask()); err != nil {
				t.Fatal(api, err)
			}
		}
		if requests := model.Requests(); len(requests) != 3 || requests[2].Settings.Effort != "low" {
			t.Errorf("%s: the requests were %+v", api, requests)
		}
	}
}

func TestExtraOptionsJoinOurs(t *testing.T) {
	body := sent(t, provider.Ollama, "m", ask(), openai.WithMaxTokens(9), openai.WithExtraBody("options", []byte(`{"num_ctx": 8192}`)))
	contains(t, body, `"options":{"num_ctx":8192,"num_predict":9}`)
}

func TestOllamaURL(t *testing.T) {
	for host, want := range map[string]string{
		"": "http://127.0.0.1:11434", "0.0.0.0": "http://127.0.0.1:11434", ":9": "http://127.0.0.1:9", "[::1]": "http://[::1]:11434",
		"box.example/llm": "http://box.example:11434/llm", "https://box.example": "https://box.example",
	} {
		if got := provider.OllamaURL(host); got != want {
			t.Errorf("%q leads to %s, want %s", host, got, want)
		}
	}
}
