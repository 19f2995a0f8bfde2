package wire

import (
	"fmt"
	"math"
	"slices"

	"github.com/agentfsm/agentfsm/llm"
)

// Quirks is a set of ways in which a server or model departs from its API.
type Quirks uint32

// The quirks.
const (
	MaxCompletionTokens        Quirks = 1 << iota // rejects max_tokens, while many servers know nothing else
	IDsUpTo40                                     // a call's id has at most 40 bytes
	IDsOfNine                                     // a call's id is nine letters and digits
	NoStreamOptions                               // rejects the field, and sends usage unasked
	NoSeed                                        // rejects a seed
	RandomSeed                                    // calls the seed random_seed
	NoTemperature                                 // rejects a temperature
	NoTemperatureWhileThinking                    // takes one only while it does not reason
	NoToolChoice                                  // takes no tool choice but auto
	NoForcedCall                                  // cannot be made to call a tool
	NoForcedCallWhileThinking                     // can be made to only while it does not reason
	ThinksByDefault                               // reasons unless the effort is none
	AlwaysThinks                                  // cannot be told not to reason
	ThinksBetweenTools                            // has between_tools in place of disabled thinking
	ThinkingBudget                                // takes a budget for its thinking, and no level
	SignsUnasked                                  // may reason without being asked to, and signs that for the tools that it was shown
	SignedThinkingOnly                            // rejects the unsigned thinking that imitators send and want back
	NoEncryptedReasoning                          // rejects a request for encrypted reasoning
	NoReasoningFields                             // takes none of the fields in which other servers send reasoning
	OnlyReasoningField                            // takes of those only the one named reasoning
	SignedCalls                                   // wants a signature on the first call of each reply, or a stand-in for it
	ReasoningOnEveryReply                         // wants reasoning_content also on replies that it did not write
)

// Has reports whether the set holds quirk.
func (q Quirks) Has(quirk Quirks) bool { return q&quirk != 0 }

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
