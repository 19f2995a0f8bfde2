package provider

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// A body is an encoded request.
type body struct {
	parts net.Buffers // which others share, and which never change
	size  int
	limit int // on output tokens, or 0
}

// open has the signature of [http.Request.GetBody].
func (b *body) open() (io.ReadCloser, error) { return io.NopCloser(new(slices.Clone(b.parts))), nil }

func (c *Client) encode(req llm.Request) (*body, error) {
	settings := c.Settings
	if c.alwaysThinks.Load() {
		settings.Quirks |= wire.AlwaysThinks
	}
	settings, err := settings.For(req)
	if err != nil {
		return nil, err
	}
	conv := c.recent.take(&req)
	if conv.history == nil {
		if conv.history, err = wire.NewHistory(c.api.codec, settings, req.System, conv.tools); err != nil {
			return nil, err
		}
	}
	if err := conv.history.Extend(req.Messages); err != nil {
		return nil, err
	}
	encoded := c.api.codec.Request(conv.history, settings)
	for _, field := range c.Extra {
		if overridden(field, req.Settings) && encoded.Fields.Get(field.Name).Given() {
			continue
		}
		if err := setExtra(&encoded.Fields, field); err != nil {
			return nil, fmt.Errorf("extra body field %q: %w", field.Name, err)
		}
	}
	b := &body{parts: encoded.Parts(), limit: limitIn(encoded.Fields)}
	for _, part := range b.parts {
		b.size += len(part)
	}
	if !conv.history.Provisional {
		c.recent.put(conv, req.Messages, b.size)
	}
	return b, nil
}

func limitIn(fields wire.Object) (limit int) {
	for _, name := range []string{"max_tokens", "max_completion_tokens", "max_output_tokens"} {
		limit = max(limit, fields.Get(name).Count())
	}
	for _, name := range optionGroups {
		limit = max(limit, fields.Get(name).Either("maxOutputTokens", "num_predict").Count())
	}
	return limit
}

// optionGroups are the fields in which Gemini and Ollama keep their options.
var optionGroups = []string{"generationConfig", "options"}

// setExtra replaces a field, or removes it for null. Extra tools, such as the server's
// own web search, are added to the agent's, and so is a group of options to ours.
func setExtra(body *wire.Object, field wire.Member) error {
	value, err := wire.Compact(field.Value)
	switch ours := body.Get(field.Name); {
	case err != nil || len(field.Value) == 0:
		return cmp.Or(err, io.ErrUnexpectedEOF)
	case value.Kind() == 'n':
		value = nil
	case field.Name == "tools" && value.Kind() == '[':
		value = wire.Array(append(wire.Elements(ours), wire.Elements(scan.Of(value))...)...)
	case slices.Contains(optionGroups, field.Name) && value.Kind() == '{':
		group := wire.ObjectOf(scan.Of(value))
		group.Merge(ours)
		value = group.JSON()
	}
	body.Set(field.Name, value)
	return nil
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
