package llmtest

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire/messages"
	"github.com/agentfsm/agentfsm/llm"
)

// settingFields are the fields of a request that hold its settings.
type settingFields struct {
	sampling
	Config  sampling `json:"generationConfig"`
	Options sampling `json:"options"`

	MaxTokens           int `json:"max_tokens"`
	MaxCompletionTokens int `json:"max_completion_tokens"`
	MaxOutputTokens     int `json:"max_output_tokens"`

	Effort       string         `json:"reasoning_effort"`
	Reasoning    *thinking      `json:"reasoning"`
	Thinking     thinking       `json:"thinking"`
	OutputConfig thinking       `json:"output_config"`
	Think        jsontext.Value `json:"think"`

	ToolChoice jsontext.Value `json:"tool_choice"`
	ToolConfig struct {
		Calling struct {
			Mode    string   `json:"mode"`
			Allowed []string `json:"allowedFunctionNames"`
		} `json:"functionCallingConfig"`
	} `json:"toolConfig"`
}

// sampling holds the settings that Gemini and Ollama keep in a group.
type sampling struct {
	Temperature    *float64  `json:"temperature"`
	Seed           *int64    `json:"seed"`
	MaxOutput      int       `json:"maxOutputTokens"`
	Predict        int       `json:"num_predict"`
	ThinkingConfig *thinking `json:"thinkingConfig"`
}

type thinking struct {
	Type   string `json:"type"`
	Effort string `json:"effort"`
	Level  string `json:"thinkingLevel"`
}

func (x *serving) readSettings() {
	if x.MaxTokens == messages.DefaultMaxTokens {
		x.MaxTokens = 0 // which the Anthropic adapter sends when no limit was set
	}
	group := cmp.Or(x.Config, x.Options, x.sampling)
	reasoning := cmp.Or(x.Reasoning, group.ThinkingConfig, &x.OutputConfig)
	s := &x.req.Settings
	s.Temperature = group.Temperature
	s.Seed = group.Seed
	s.MaxTokens = cmp.Or(x.MaxTokens, x.MaxCompletionTokens, x.MaxOutputTokens, group.MaxOutput, max(group.Predict, 0))
	s.Effort = cmp.Or(x.Effort, reasoning.Effort, reasoning.Level)
	if x.Think.Kind() == '"' {
		s.Effort = x.textIn(x.Think)
	}
	x.require(x.ToolChoice == nil || x.Tools != nil, "tool_choice is set without tools")
	x.readToolChoice(s)
}

func (x *serving) readToolChoice(s *llm.Settings) {
	var choice function
	if x.ToolChoice.Kind() == '{' {
		x.decode(x.ToolChoice, &choice)
	} else {
		choice.Type = x.textIn(x.ToolChoice)
	}
	switch calling := x.ToolConfig.Calling; {
	case len(calling.Allowed) == 1:
		s.Tool = calling.Allowed[0]
	case choice.Type == "any" || calling.Mode == "ANY":
		s.ToolChoice = llm.CallRequired
	case calling.Mode == "NONE":
		s.ToolChoice = llm.CallNone
	case choice.Type == "function":
		s.Tool = cmp.Or(choice.Name, choice.nested().Name)
		x.require(x.hasTool(s.Tool), "tool_choice names %q, which is not among the tools", s.Tool)
	case choice.Type == "tool": // which may be one of the server's own
		s.Tool = choice.Name
	default:
		s.ToolChoice = llm.ToolChoice(choice.Type)
	}
}
