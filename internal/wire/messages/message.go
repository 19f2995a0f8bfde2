// Package messages is the codec of Anthropic's Messages API and of the
// transcripts that use its shapes. Decode its types with [wire.Lenient].
package messages

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// Message is a message of a request, or a whole response. It has no decoding
// method, so that it can be embedded.
type Message struct {
	ID         wire.String `json:"id"`
	Role       wire.String `json:"role"`
	Content    Blocks      `json:"content"`
	StopReason wire.String `json:"stop_reason"`
	Usage      *Usage      `json:"usage"`
}

// Block is one content block. Its type says which fields are set.
type Block struct {
	Type wire.String `json:"type"`
	Text wire.String `json:"text"`

	// A "tool_use". The server runs a "server_tool_use" itself: that is no call.
	ID    wire.String `json:"id"`
	Name  wire.String `json:"name"`
	Input wire.String `json:"input"`

	// A "tool_result".
	ToolUseID wire.String  `json:"tool_use_id"`
	Content   wire.Content `json:"content"`
	IsError   wire.Bool    `json:"is_error"`
}

// Call converts a "tool_use" block.
func (b *Block) Call() llm.Call {
	return llm.Call{ID: string(b.ID), Name: string(b.Name), Args: string(b.Input)}
}

// Result converts a "tool_result" block.
func (b *Block) Result() llm.Result {
	return llm.Result{Text: string(b.Content), IsError: bool(b.IsError)}
}

// Blocks reads a list of blocks, one block or null. A bare string, alone or in
// the list, is a text block.
type Blocks []Block

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (bs *Blocks) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*bs = nil
	if dec.PeekKind() != '[' {
		return bs.read(dec)
	}
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != ']' {
		err = bs.read(dec)
	}
	if err == nil {
		_, err = dec.ReadToken()
	}
	return err
}

func (bs *Blocks) read(dec *jsontext.Decoder) error {
	kind := dec.PeekKind()
	if kind == 'n' {
		return dec.SkipValue()
	}
	*bs = append(*bs, Block{})
	block := &(*bs)[len(*bs)-1]
	if kind == '{' {
		return json.UnmarshalDecode(dec, block)
	}
	block.Type = "text"
	return block.Text.UnmarshalJSONFrom(dec)
}

// Text joins the text blocks. An assistant's run on, since citations split them
// in mid-sentence; anyone else's take a line each.
func (m *Message) Text() string {
	var texts []string
	for i := range m.Content {
		if b := &m.Content[i]; b.Type == "text" && b.Text != "" {
			texts = append(texts, string(b.Text))
		}
	}
	if m.Role == "assistant" {
		return strings.Join(texts, "")
	}
	return strings.Join(texts, "\n")
}

// Calls returns the calls in order.
func (m *Message) Calls() []llm.Call {
	var calls []llm.Call
	for i := range m.Content {
		if b := &m.Content[i]; b.Type == "tool_use" {
			calls = append(calls, b.Call())
		}
	}
	return calls
}

// Reply converts an assistant's message, without its payload.
func (m *Message) Reply() llm.Reply {
	return llm.Reply{Text: m.Text(), Calls: m.Calls(), Stop: wire.Stop(string(m.StopReason)), Usage: m.Usage.Usage()}
}

// Usage is the token count of one reply. Its input leaves the cache out.
type Usage struct {
	Input         wire.Count `json:"input_tokens"`
	Output        wire.Count `json:"output_tokens"`
	CacheRead     wire.Count `json:"cache_read_input_tokens"`
	CacheWrite    wire.Count `json:"cache_creation_input_tokens"`
	OutputDetails struct {
		Thinking wire.Count `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

// Usage converts u, which may be nil.
func (u *Usage) Usage() llm.Usage {
	if u == nil {
		return llm.Usage{}
	}
	return llm.Usage{
		Input:      int(u.Input + u.CacheRead + u.CacheWrite),
		Output:     int(u.Output),
		CacheRead:  int(u.CacheRead),
		CacheWrite: int(u.CacheWrite),
		Reasoning:  int(u.OutputDetails.Thinking),
	}
}
