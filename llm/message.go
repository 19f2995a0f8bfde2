// Package llm is the vocabulary of a conversation with a language model:
// messages, calls, results, replies, usage and classified errors, and the
// one-method [Model] that adapters implement.
//
// Every value but a [Request] is plain data and survives a round trip through
// JSON, reasoning included.
package llm

import "encoding/json"

// Role says who a [Message] is from. The system prompt is no message: see
// [Request].
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one turn of a conversation. An [Assistant] message with calls is
// always followed by one [Tool] message with a result for each, in call order.
type Message struct {
	Role    Role     `json:"role"`
	Text    string   `json:"text,omitempty"`
	Calls   []Call   `json:"calls,omitempty"`
	Results []Result `json:"results,omitempty"`
	// Attachments come with a user's text. Those of a tool are in its result.
	Attachments []Attachment `json:"attachments,omitempty"`
	// Automatic marks a user turn that a guard wrote: a nudge.
	Automatic bool     `json:"automatic,omitempty"`
	Payload   *Payload `json:"payload,omitempty"`
}

// Call is a model's request to run a tool.
type Call struct {
	// ID is the provider's. It can be empty or repeat, so calls are told apart
	// by position alone.
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
	// Args is the text that the model wrote, valid JSON or not. Empty text
	// stands for {}.
	Args    string   `json:"args"`
	Payload *Payload `json:"payload,omitempty"`
}

// Result answers one [Call].
type Result struct {
	Text    string `json:"text"`
	IsError bool   `json:"is_error,omitempty"`
	// Notice is a guard's remark. It is kept apart so that results can be
	// compared without it.
	Notice string `json:"notice,omitempty"`
	// Attached is a pointer so that results can be compared with ==. Use
	// [Result.Attachments] and [Result.WithAttachments].
	Attached *[]Attachment `json:"attachments,omitempty"`
}

// Content returns what the model reads: the text, then the notice.
func (r Result) Content() string {
	if r.Text == "" || r.Notice == "" {
		return r.Text + r.Notice
	}
	return r.Text + "\n\n" + r.Notice
}

// Payload is what a provider wants back unchanged with a reply or call, such as
// signed reasoning. Only an adapter for the same API reads it.
type Payload struct {
	API  string          `json:"api"`
	Data json.RawMessage `json:"data"`
	// Origin stands for the server and model that wrote the payload. Any other
	// could not verify or decrypt it, and is not sent it.
	Origin string `json:"origin,omitempty"`
	// Stale is set once the history, system prompt or tools that preceded the
	// payload have changed, which voids signatures that are bound to them.
	Stale bool `json:"stale,omitempty"`
}
