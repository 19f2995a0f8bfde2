package llm

import (
	"context"
	"encoding/json"
	"strings"
)

// Model answers one request with one whole reply. It does not retry: it returns
// an [*Error] that says what kind of failure it met, and the retry guard
// decides. A Model must be safe for concurrent use.
type Model interface {
	Complete(ctx context.Context, req Request) (Reply, error)
}

// ModelFunc makes a [Model] of a function.
type ModelFunc func(ctx context.Context, req Request) (Reply, error)

// Complete calls f.
func (f ModelFunc) Complete(ctx context.Context, req Request) (Reply, error) { return f(ctx, req) }

// Describer is a [Model] that can name itself for journals, traces and prices.
type Describer interface {
	Model
	Describe() ModelInfo
}

// Wrap returns a model that answers with complete, and has the description of
// inner, so that journals, traces and prices still know it by its name. complete
// usually changes the request or the reply, and calls inner.
func Wrap(inner Model, complete ModelFunc) Model {
	return &wrapped{ModelFunc: complete, inner: inner}
}

type wrapped struct {
	ModelFunc
	inner Model
}

func (w *wrapped) Describe() ModelInfo {
	if d, ok := w.inner.(Describer); ok {
		return d.Describe()
	}
	return ModelInfo{}
}

// ModelInfo names a model. It holds no secret.
type ModelInfo struct {
	API     string `json:"api,omitempty"` // "openai", "responses", "anthropic", "gemini", "ollama", "script" or your own
	Name    string `json:"name,omitempty"`
	BaseURL string `json:"base_url,omitempty"`
}

// Request is everything that a model is shown. A [Model] may keep its slices
// but must not change them.
type Request struct {
	System   string
	Messages []Message
	Tools    []ToolSpec
	Settings Settings
	// OnText, if not nil, is given the reply's text as it is streamed, from the
	// goroutine that called Complete. It is for watching only: the whole text is
	// in the reply either way.
	OnText func(delta string)
}

// ToolSpec is a tool as the model sees it.
type ToolSpec struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Schema is the JSON Schema of the arguments, an object.
	Schema json.RawMessage `json:"schema,omitempty"`
}

// Reply is a model's whole answer to one request.
type Reply struct {
	Text    string   `json:"text,omitempty"`
	Calls   []Call   `json:"calls,omitempty"`
	Stop    Stop     `json:"stop,omitempty"`
	Usage   Usage    `json:"usage,omitzero"`
	Payload *Payload `json:"payload,omitempty"`
}

// Final reports whether r offers itself as the answer: it has text and no
// call, and the model stopped of its own accord.
func (r Reply) Final() bool {
	unusual := r.Stop == CutOff || r.Stop == Refusal || r.Stop == Paused
	return len(r.Calls) == 0 && !unusual && strings.TrimSpace(r.Text) != ""
}

// Stop says why a reply ended, if not because the model was through. Any value
// but these three means that it was.
type Stop string

// The unusual ends of a reply.
const (
	CutOff  Stop = "cut_off" // it ran into a token limit
	Refusal Stop = "refusal" // the model or a content filter declined
	Paused  Stop = "paused"  // the provider wants the reply sent back to go on with it
)

// Usage counts tokens in the same way for every provider.
type Usage struct {
	Input      int `json:"input_tokens"`                 // cache reads and writes included
	Output     int `json:"output_tokens"`                // reasoning included
	CacheRead  int `json:"cache_read_tokens,omitempty"`  // the part of Input read from a cache
	CacheWrite int `json:"cache_write_tokens,omitempty"` // the part of Input written to a cache
	Reasoning  int `json:"reasoning_tokens,omitempty"`   // the part of Output spent on reasoning
	// Cost is in the currency of the policy's prices. Adapters leave it zero.
	Cost float64 `json:"cost,omitempty"`
}

// Tokens returns input and output together.
func (u Usage) Tokens() int { return u.Input + u.Output }

// Add returns the sum of u and v.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		Input:      u.Input + v.Input,
		Output:     u.Output + v.Output,
		CacheRead:  u.CacheRead + v.CacheRead,
		CacheWrite: u.CacheWrite + v.CacheWrite,
		Reasoning:  u.Reasoning + v.Reasoning,
		Cost:       u.Cost + v.Cost,
	}
}
