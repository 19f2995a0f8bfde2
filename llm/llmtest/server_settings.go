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

// settingsOf reads a request's settings under the names of all the APIs.
func settingsOf(body []byte, tools []llm.ToolSpec) (llm.Settings, error) {
	type effort struct {
		Effort string `json:"effort"`
	}
	// Gemini and Ollama keep these in a group.
	type group struct {
		Temperature *float64 `json:"temperature"`
		Seed        *int64   `json:"seed"`
		MaxOutput   int      `json:"maxOutputTokens"`
		Predict     int      `json:"num_predict"`
		Thinking    struct {
			Level string `json:"thinkingLevel"`
		} `json:"thinkingConfig"`
	}
	var r struct {
		group
		Config     group `json:"generationConfig"`
		Options    group `json:"options"`
		ToolConfig struct {
			Calling struct {
				Mode    string   `json:"mode"`
				Allowed []string `json:"allowedFunctionNames"`
			} `json:"functionCallingConfig"`
		} `json:"toolConfig"`
		MaxTokens           int            `json:"max_tokens"`
		MaxCompletionTokens int            `json:"max_completion_tokens"`
		MaxOutputTokens     int            `json:"max_output_tokens"`
		Effort              string         `json:"reasoning_effort"`
		Reasoning           effort         `json:"reasoning"`
		OutputConfig        effort         `json:"output_config"`
		Think               jsontext.Value `json:"think"`
		ToolChoice          jsontext.Value `json:"tool_choice"`
		Tools               jsontext.Value `json:"tools"`
	}
	if err := decode(body, &r); err != nil {
		return llm.Settings{}, err
	}
	if r.MaxTokens == messages.DefaultMaxTokens {
		r.MaxTokens = 0 // which the Anthropic adapter sends when no limit was set
	}
	g := cmp.Or(r.Config, r.Options, r.group)
	s := llm.Settings{
		Temperature: g.Temperature,
		Seed:        g.Seed,
		Effort:      cmp.Or(r.Effort, r.Reasoning.Effort, r.OutputConfig.Effort, g.Thinking.Level),
		MaxTokens:   cmp.Or(r.MaxTokens, r.MaxCompletionTokens, r.MaxOutputTokens, g.MaxOutput, max(g.Predict, 0)),
		ToolChoice:  map[string]llm.ToolChoice{"ANY": llm.CallRequired, "NONE": llm.CallNone}[r.ToolConfig.Calling.Mode],
	}
	_ = decode(r.Think, &s.Effort) // true and false name no effort
	if allowed := r.ToolConfig.Calling.Allowed; len(allowed) == 1 {
		s.ToolChoice = ""
		s.Tool = allowed[0]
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
