package wire

import (
	"fmt"
	"math"
	"slices"

	"github.com/agentfsm/agentfsm/llm"
)

// Settings are what a request holds besides the conversation.
type Settings struct {
	llm.Settings
	Quirks
	Origin string // see [llm.Payload]
	Model  string
	Stream bool
}

// For returns the settings of one request: its own, where the server and the
// model take them, over those that the adapter was built with. The adapter's are
// always sent, since they were chosen for this model, whereas a request's may
// come from a guard, or go to a fallback.
func (s Settings) For(req llm.Request) (Settings, error) {
	own := req.Settings
	if err := checkSettings(own, req.Tools); err != nil {
		return s, err
	}
	effort := own.Or(s.Settings).Effort
	thinks := effort != "none" && (effort != "" || s.Has(ThinksByDefault)) || s.Has(AlwaysThinks)
	if s.Has(NoTemperature) || thinks && s.Has(NoTemperatureWhileThinking) {
		own.Temperature = nil
	}
	if s.Has(NoSeed) {
		own.Seed = nil
	}
	forced := own.Tool != "" || own.ToolChoice == llm.CallRequired
	unforceable := s.Has(NoForcedCall) || thinks && s.Has(NoForcedCallWhileThinking)
	if len(req.Tools) == 0 || s.Has(NoToolChoice) || forced && unforceable {
		own.ToolChoice = ""
		own.Tool = ""
	}
	s.Settings = own.Or(s.Settings)
	if t := s.Temperature; t != nil && (math.IsNaN(*t) || math.IsInf(*t, 0)) {
		return s, fmt.Errorf("the temperature %v is no finite number", *t)
	}
	return s, nil
}

func checkSettings(s llm.Settings, tools []llm.ToolSpec) error {
	switch {
	case s.MaxTokens < 0:
		return fmt.Errorf("the token limit %d is negative", s.MaxTokens)
	case !slices.Contains([]llm.ToolChoice{"", llm.CallAuto, llm.CallRequired, llm.CallNone}, s.ToolChoice):
		return fmt.Errorf("the tool choice %q is not auto, required or none", s.ToolChoice)
	case s.Tool == "":
		return nil
	case s.ToolChoice != "" && s.ToolChoice != llm.CallRequired:
		return fmt.Errorf("a call of %q is required, but the tool choice is %s", s.Tool, s.ToolChoice)
	case !slices.ContainsFunc(tools, func(t llm.ToolSpec) bool { return t.Name == s.Tool }):
		return fmt.Errorf("a call of %q is required, but no tool has that name", s.Tool)
	}
	return nil
}
