// Package chat is the codec of OpenAI's Chat Completions API and of the servers
// and transcripts that imitate it. Decode its types with [wire.Lenient].
package chat

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// Message is a message of any role. It has no decoding method, so that it can be
// embedded.
type Message struct {
	Role      wire.String         `json:"role"`
	Content   wire.Content        `json:"content"`
	Refusal   wire.String         `json:"refusal"`
	ToolCalls wire.List[ToolCall] `json:"tool_calls"`
	// FunctionCall is the single call of the API's first version. The role
	// "function" answers it.
	FunctionCall *Function   `json:"function_call"`
	ToolCallID   wire.String `json:"tool_call_id"`
	Name         wire.String `json:"name"`
}

// Function is the name and arguments of a call.
type Function struct {
	Name      wire.String `json:"name"`
	Arguments wire.String `json:"arguments"`
	Input     wire.String `json:"input"` // a custom tool's free text
}

// ToolCall is a call, nested under "function" or "custom", or flat.
type ToolCall struct {
	ID        wire.String `json:"id"`
	Function  Function    `json:"function"`
	Custom    Function    `json:"custom"`
	Name      wire.String `json:"name"`
	Arguments wire.String `json:"arguments"`
	// Index ties the pieces of a streamed call together.
	Index *wire.Count `json:"index"`
	// Extra holds Gemini's thought signature.
	Extra jsontext.Value `json:"extra_content"`
}

// Call converts c, without its payload.
func (c *ToolCall) Call() llm.Call {
	return llm.Call{
		ID:   string(c.ID),
		Name: string(cmp.Or(c.Function.Name, c.Custom.Name, c.Name)),
		Args: string(cmp.Or(c.Function.Arguments, c.Custom.Input, c.Arguments)),
	}
}

// Text returns the content or, failing that, the refusal.
func (m *Message) Text() string { return cmp.Or(string(m.Content), string(m.Refusal)) }

// Calls returns the calls in order.
func (m *Message) Calls() []llm.Call {
	var calls []llm.Call
	for i := range m.ToolCalls {
		calls = append(calls, m.ToolCalls[i].Call())
	}
	if f := m.FunctionCall; calls == nil && f != nil && f.Name != "" {
		calls = append(calls, llm.Call{Name: string(f.Name), Args: string(f.Arguments)})
	}
	return calls
}

// Reply converts an assistant's message. The usage and the finish reason stand
// beside the message: see [Usage] and [wire.Stop].
func (m *Message) Reply() llm.Reply {
	reply := llm.Reply{Text: m.Text(), Calls: m.Calls()}
	if m.Refusal != "" {
		reply.Stop = llm.Refusal
	}
	return reply
}

// Usage is the token count of one reply.
type Usage struct {
	Prompt        wire.Count `json:"prompt_tokens"`
	Completion    wire.Count `json:"completion_tokens"`
	Total         wire.Count `json:"total_tokens"`
	CacheHit      wire.Count `json:"prompt_cache_hit_tokens"` // DeepSeek
	PromptDetails struct {
		Cached     wire.Count `json:"cached_tokens"`
		CacheWrite wire.Count `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning wire.Count `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

// Usage converts u, which may be nil.
func (u *Usage) Usage() llm.Usage {
	if u == nil {
		return llm.Usage{}
	}
	usage := llm.Usage{
		Input:      int(u.Prompt),
		Output:     int(u.Completion),
		CacheRead:  int(max(u.PromptDetails.Cached, u.CacheHit)),
		CacheWrite: int(u.PromptDetails.CacheWrite),
		Reasoning:  int(u.CompletionDetails.Reasoning),
	}
	// Gemini and xAI count reasoning in the total alone.
	if hidden := int(u.Total) - usage.Tokens(); hidden > 0 && u.Prompt > 0 {
		usage.Output += hidden
		usage.Reasoning = max(usage.Reasoning, hidden)
	}
	return usage
}
