package provider

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// A body is an encoded request, in parts that others share and that never change.
type body struct {
	parts [][]byte
	size  int
	limit int // on output tokens, or 0
}

func (b *body) add(parts ...[]byte) {
	for _, part := range parts {
		b.parts = append(b.parts, part)
		b.size += len(part)
	}
}

// open has the signature of [http.Request.GetBody].
func (b *body) open() (io.ReadCloser, error) {
	unread := net.Buffers(slices.Clone(b.parts))
	return io.NopCloser(&unread), nil
}

func (c *Client) encode(req llm.Request) (*body, error) {
	settings, err := c.For(req)
	if err != nil {
		return nil, err
	}
	encoded, err := c.encodeConversation(settings, req)
	if err != nil {
		return nil, err
	}
	for _, field := range c.extra {
		if overridden(field, req.Settings) && encoded.Fields.Get(field.Name) != nil {
			continue
		}
		if err := setExtra(&encoded.Fields, field); err != nil {
			return nil, fmt.Errorf("extra body field %q: %w", field.Name, err)
		}
	}
	return join(encoded), nil
}

func join(encoded wire.Body) *body {
	b := &body{}
	b.add([]byte("{"))
	for i, field := range encoded.Fields {
		if i > 0 {
			b.add([]byte(","))
		}
		b.add(append(wire.Quote(field.Name), ':'))
		if field.Value == nil {
			b.add(encoded.History...)
		} else {
			b.add(field.Value)
		}
	}
	b.add([]byte("}"))
	for _, name := range []string{"max_tokens", "max_completion_tokens", "max_output_tokens"} {
		if n, err := strconv.Atoi(encoded.Fields.Text(name)); err == nil {
			b.limit = n
		}
	}
	return b
}

// setExtra replaces a field, or removes it for null. Extra tools, such as the
// server's own web search, are added to the agent's.
func setExtra(body *wire.Object, field wire.Member) error {
	var value jsontext.Value
	if err := wire.Unmarshal(field.Value, &value); err != nil {
		return err
	}
	value, err := wire.Marshal(value) // without its spaces
	if err != nil {
		return err
	}
	if ours := body.Get("tools"); field.Name == "tools" && ours != nil && value.Kind() == '[' {
		var tools, more []jsontext.Value
		// Both are valid arrays.
		_ = wire.Unmarshal(ours, &tools)
		_ = wire.Unmarshal(value, &more)
		value, err = wire.Marshal(append(tools, more...))
	}
	body.Set(field.Name, value)
	if value.Kind() == 'n' {
		body.Delete(field.Name)
	}
	return err
}

// overridden reports whether a request's own settings take the place of an extra
// field. One that is null still removes them.
func overridden(field wire.Member, own llm.Settings) bool {
	if field.Value.Kind() == 'n' {
		return false
	}
	switch field.Name {
	case "temperature":
		return own.Temperature != nil
	case "seed", "random_seed":
		return own.Seed != nil
	case "reasoning_effort":
		return own.Effort != ""
	case "max_tokens", "max_completion_tokens", "max_output_tokens":
		return own.MaxTokens != 0
	case "tool_choice":
		return own.ToolChoice != "" || own.Tool != ""
	}
	return false
}
