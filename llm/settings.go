package llm

import "cmp"

// Settings change how a model answers one request. A field that is left zero
// keeps what the model was built with. The adapters leave out a seed, a
// temperature or a tool choice that their API or model is known to refuse.
type Settings struct {
	Temperature *float64 `json:"temperature,omitempty"`
	// MinTemperature raises a lower temperature that is set. It leaves a server's own
	// default alone, which suits its model and is never zero.
	MinTemperature float64 `json:"min_temperature,omitempty"`
	Seed           *int64  `json:"seed,omitempty"`
	// Effort is how hard the model reasons, such as "none", "low" or "high".
	Effort string `json:"effort,omitempty"`
	// MaxTokens limits the reply.
	MaxTokens  int        `json:"max_tokens,omitempty"`
	ToolChoice ToolChoice `json:"tool_choice,omitempty"`
	// Tool names the tool that the reply must call. It implies [CallRequired].
	Tool string `json:"tool,omitempty"`
}

// ToolChoice says whether a reply may call tools. Not every model can be held to
// it, so the reply still has to be read.
type ToolChoice string

// The tool choices.
const (
	CallAuto     ToolChoice = "auto"     // the model decides
	CallRequired ToolChoice = "required" // the reply makes at least one call
	CallNone     ToolChoice = "none"     // the model sees the tools, and calls none
)

// Or returns s, with the fields that it leaves zero taken from base. ToolChoice
// and Tool count as one field.
func (s Settings) Or(base Settings) Settings {
	s.Temperature = cmp.Or(s.Temperature, base.Temperature)
	s.MinTemperature = cmp.Or(s.MinTemperature, base.MinTemperature)
	if s.Temperature != nil && *s.Temperature < s.MinTemperature {
		s.Temperature = new(s.MinTemperature)
	}
	s.Seed = cmp.Or(s.Seed, base.Seed)
	s.Effort = cmp.Or(s.Effort, base.Effort)
	s.MaxTokens = cmp.Or(s.MaxTokens, base.MaxTokens)
	if s.ToolChoice == "" && s.Tool == "" {
		s.ToolChoice = base.ToolChoice
		s.Tool = base.Tool
	}
	return s
}
