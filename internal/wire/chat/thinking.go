package chat

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
)

// thinking is Mistral's reasoning, which comes as a part of the content and goes
// back as one.
type thinking struct {
	Text      string `json:"text"`
	Signature string `json:"signature,omitempty"`
}

// content is a reply's content, or a piece of it.
type content struct {
	text     wire.Content
	thinking thinking
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (c *content) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '[' {
		return c.text.UnmarshalJSONFrom(dec)
	}
	value, err := dec.ReadValue()
	if err != nil {
		return err
	}
	var parts []struct {
		Thinking  wire.Content `json:"thinking"`
		Signature wire.String  `json:"signature"`
	}
	_ = wire.Unmarshal(value, &parts) // a list of another shape holds no thinking
	for _, p := range parts {
		c.thinking.Text += string(p.Thinking)
		c.thinking.Signature = cmp.Or(string(p.Signature), c.thinking.Signature)
	}
	return wire.Unmarshal(value, &c.text)
}

// part returns t as a part of a message's content.
func (t thinking) part() part {
	return part{Type: "thinking", Thinking: []part{{Type: "text", Text: t.Text}}, Signature: t.Signature}
}
