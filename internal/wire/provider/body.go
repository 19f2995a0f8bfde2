package provider

import (
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// encode returns a request's body, and the limit on output tokens in it.
func (c *Client) encode(req llm.Request) (data []byte, limit int, err error) {
	settings, err := c.For(req)
	if err != nil {
		return nil, 0, err
	}
	body, err := c.api.codec.Encode(settings, req)
	if err != nil {
		return nil, 0, err
	}
	for _, field := range c.extra {
		if overridden(field, req.Settings) && body.Get(field.Name) != nil {
			continue
		}
		if err := setExtra(&body, field); err != nil {
			return nil, 0, fmt.Errorf("extra body field %q: %w", field.Name, err)
		}
	}
	for _, name := range []string{"max_tokens", "max_completion_tokens", "max_output_tokens"} {
		if n, err := strconv.Atoi(body.Text(name)); err == nil {
			limit = n
		}
	}
	data, err = wire.Marshal(body)
	return data, limit, err
}

// setExtra replaces a field, or removes it for null. Extra tools, such as the
// server's own web search, are added to the agent's.
func setExtra(body *wire.Object, field wire.Member) (err error) {
	var value jsontext.Value
	if err := wire.Unmarshal(field.Value, &value); err != nil {
		return err
	}
	if ours := body.Get("tools"); field.Name == "tools" && ours != nil && value.Kind() == '[' {
		var tools, more []jsontext.Value
		// Both are valid arrays.
		_, _ = wire.Unmarshal(ours, &tools), wire.Unmarshal(value, &more)
		value, err = wire.Marshal(append(tools, more...))
	}
	if body.Set(field.Name, value); value.Kind() == 'n' {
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
