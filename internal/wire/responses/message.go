// Package responses is the codec of OpenAI's Responses API and of the
// transcripts that use its items. Decode its types with [wire.Lenient].
package responses

import (
	"cmp"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// Item is one item of a request's input or a response's output. Its type says
// which fields are set. It has no decoding method, so that it can be embedded.
type Item struct {
	Type   wire.String `json:"type"`
	ID     wire.String `json:"id"`
	Status wire.String `json:"status"`

	// A message.
	Role    wire.String  `json:"role"`
	Content wire.Content `json:"content"`
	Phase   wire.String  `json:"phase"`

	// A call, or its output.
	CallID    wire.String  `json:"call_id"`
	Name      wire.String  `json:"name"`
	Arguments wire.String  `json:"arguments"`
	Input     wire.String  `json:"input"` // a custom tool's free text
	Output    wire.Content `json:"output"`
}

// IsMessage reports whether it is a message, whose type may be left out.
func (it *Item) IsMessage() bool { return it.Type == "message" || it.Type == "" && it.Role != "" }

// IsCall reports whether it calls a function or a custom tool. The server's own
// tools, such as web search, make no calls of ours.
func (it *Item) IsCall() bool { return it.Type == "function_call" || it.Type == "custom_tool_call" }

// IsResult reports whether it answers an item for which [Item.IsCall] holds.
func (it *Item) IsResult() bool {
	return it.Type == "function_call_output" || it.Type == "custom_tool_call_output"
}

// Text returns a message's text.
func (it *Item) Text() string { return string(it.Content) }

// Call converts a call.
func (it *Item) Call() llm.Call {
	return llm.Call{ID: string(it.CallID), Name: string(it.Name), Args: string(cmp.Or(it.Arguments, it.Input))}
}

// Result converts a call's output.
func (it *Item) Result() llm.Result { return llm.Result{Text: string(it.Output)} }

// Stop converts a response's status and the reason in its incomplete_details.
func Stop(status, reason string) llm.Stop {
	switch {
	case status != "incomplete":
		return ""
	case wire.Stop(reason) == llm.Refusal:
		return llm.Refusal
	}
	return llm.CutOff
}

// Usage is the token count of one reply.
type Usage struct {
	Input        wire.Count `json:"input_tokens"`
	Output       wire.Count `json:"output_tokens"`
	InputDetails struct {
		Cached     wire.Count `json:"cached_tokens"`
		CacheWrite wire.Count `json:"cache_write_tokens"`
	} `json:"input_tokens_details"`
	OutputDetails struct {
		Reasoning wire.Count `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
}

// Usage converts u, which may be nil.
func (u *Usage) Usage() llm.Usage {
	if u == nil {
		return llm.Usage{}
	}
	return llm.Usage{
		Input:      int(u.Input),
		Output:     int(u.Output),
		CacheRead:  int(u.InputDetails.Cached),
		CacheWrite: int(u.InputDetails.CacheWrite),
		Reasoning:  int(u.OutputDetails.Reasoning),
	}
}
