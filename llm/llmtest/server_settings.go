package llmtest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire/messages"
	"github.com/agentfsm/agentfsm/llm"
)

// settingsOf reads a request's settings under the names of all three APIs.
func settingsOf(body []byte, tools []llm.ToolSpec) (llm.Settings, error) {
	type effort struct {
		Effort string `json:"effort"`
	}
	var r struct {
		Temperature         *float64       `json:"temperature"`
		Seed                *int64         `json:"seed"`
		MaxTokens           int            `json:"max_tokens"`
		MaxCompletionTokens int            `json:"max_completion_tokens"`
		MaxOutputTokens     int            `json:"max_output_tokens"`
		Effort              string         `json:"reasoning_effort"`
		Reasoning           effort         `json:"reasoning"`
		OutputConfig        effort         `json:"output_config"`
		ToolChoice          jsontext.Value `json:"tool_choice"`
		Tools               jsontext.Value `json:"tools"`
	}
	if err := decode(body, &r); err != nil {
		return llm.Settings{}, err
	}
	if r.MaxTokens == messages.DefaultMaxTokens {
		r.MaxTokens = 0 // which the Anthropic adapter sends when no limit was set
	}
	s := llm.Settings{
		Temperature: r.Temperature,
		Seed:        r.Seed,
		Effort:      cmp.Or(r.Effort, r.Reasoning.Effort, r.OutputConfig.Effort),
		MaxTokens:   cmp.Or(r.MaxTokens, r.MaxCompletionTokens, r.MaxOutputTokens),
	}
	if r.ToolChoice == nil {
		return s, nil
	}
	if r.Tools == nil {
		return s, errors.New("tool_choice is set without tools")
	}
	err := readToolChoice(&s, r.ToolChoice, tools)
	return s, err
}

func readToolChoice(s *llm.Settings, value jsontext.Value, tools []llm.ToolSpec) error {
	if value.Kind() != '{' {
		return decode(value, &s.ToolChoice)
	}
	var choice struct {
		Type     llm.ToolChoice `json:"type"`
		Name     string         `json:"name"`
		Function struct {
			Name string `json:"name"`
		} `json:"function"`
	}
	if err := decode(value, &choice); err != nil {
		return err
	}
	switch choice.Type {
	case "any":
		s.ToolChoice = llm.CallRequired
	case "function":
		s.Tool = cmp.Or(choice.Name, choice.Function.Name)
		if !slices.ContainsFunc(tools, func(t llm.ToolSpec) bool { return t.Name == s.Tool }) {
			return fmt.Errorf("tool_choice names %q, which is not among the tools", s.Tool)
		}
	case "tool": // which may be one of the server's own
		s.Tool = choice.Name
	default:
		s.ToolChoice = choice.Type
	}
	return nil
}
