package llmtest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// decode rejects invalid UTF-8 and lone surrogates, as the real servers do.
func decode(data []byte, v any) error {
	return json.Unmarshal(data, v, jsontext.AllowDuplicateNames(true))
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }

// conversation rebuilds a request under the rules that all the APIs share.
type conversation struct {
	req     llm.Request
	ids     map[string]bool
	waiting []string // the ids of the last reply's calls; "" once answered
	names   []string // of those calls
}

func (c *conversation) tool(name, description string, schema jsontext.Value) error {
	var top map[string]jsontext.Value
	switch {
	case !toolName.MatchString(name):
		return fmt.Errorf("tool name %q does not match %s", name, toolName)
	case slices.ContainsFunc(c.req.Tools, func(t llm.ToolSpec) bool { return t.Name == name }):
		return fmt.Errorf("tool name %q is not unique", name)
	case decode(schema, &top) != nil || string(top["type"]) != `"object"`:
		return fmt.Errorf("the schema of tool %q is not of type object", name)
	case top["oneOf"] != nil || top["anyOf"] != nil || top["allOf"] != nil || top["not"] != nil || top["enum"] != nil:
		return fmt.Errorf("the schema of tool %q has oneOf, anyOf, allOf, not or enum at the top", name)
	}
	c.req.Tools = append(c.req.Tools, llm.ToolSpec{Name: name, Description: description, Schema: []byte(schema)})
	return nil
}

func (c *conversation) last() *llm.Message {
	if len(c.req.Messages) == 0 {
		return &llm.Message{}
	}
	return &c.req.Messages[len(c.req.Messages)-1]
}

// settled fails while a call waits for its result.
func (c *conversation) settled() error {
	for _, id := range c.waiting {
		if id != "" {
			return fmt.Errorf("call %q has no result directly after it", id)
		}
	}
	return nil
}

func (c *conversation) user(text string, attachments ...llm.Attachment) error {
	if blank(text) && len(attachments) == 0 {
		return errors.New("a user's text is empty")
	}
	// The model is spared the turn that only keeps the roles alternating.
	if m := c.last(); m.Role == llm.Assistant && m.Text == wire.NoReply {
		c.req.Messages = c.req.Messages[:len(c.req.Messages)-1]
	}
	c.req.Messages = append(c.req.Messages, llm.Message{Role: llm.User, Text: text, Attachments: attachments})
	return c.settled()
}

// assistant adds text to the reply that is open, or opens one.
func (c *conversation) assistant(text string) error {
	if c.last().Role != llm.Assistant {
		if err := c.settled(); err != nil {
			return err
		}
		c.req.Messages = append(c.req.Messages, llm.Message{Role: llm.Assistant})
		c.waiting = nil
		c.names = nil
	}
	c.last().Text += text
	return nil
}

func (c *conversation) call(id, name, args string) error {
	var fields map[string]jsontext.Value
	switch {
	case id == "":
		return errors.New("a call has no id")
	case c.ids[id]:
		return fmt.Errorf("call id %q is not unique", id)
	case !toolName.MatchString(name):
		return fmt.Errorf("call name %q does not match %s", name, toolName)
	case decode([]byte(args), &fields) != nil || fields == nil:
		return fmt.Errorf("the arguments of call %q are not a JSON object", id)
	}
	if err := c.assistant(""); err != nil {
		return err
	}
	if c.ids == nil {
		c.ids = map[string]bool{}
	}
	c.ids[id], c.waiting = true, append(c.waiting, id)
	c.names = append(c.names, name)
	c.last().Calls = append(c.last().Calls, llm.Call{ID: id, Name: name, Args: args})
	return nil
}

func (c *conversation) result(id string, result llm.Result) error {
	i := slices.Index(c.waiting, id)
	if i < 0 || id == "" {
		return fmt.Errorf("the result for %q answers no call that waits for one", id)
	}
	if c.last().Role != llm.Tool {
		c.req.Messages = append(c.req.Messages, llm.Message{Role: llm.Tool, Results: make([]llm.Result, len(c.waiting))})
	}
	c.waiting[i], c.last().Results[i] = "", result
	return nil
}

// namedCall adds a call of an API in which calls need no ids.
func (c *conversation) namedCall(id, name string, args jsontext.Value) error {
	return c.call(cmp.Or(id, "unnamed_"+strconv.Itoa(len(c.ids))), name, string(args))
}

// namedResult answers the call with an id or, without one, the next call of a tool.
func (c *conversation) namedResult(id, name string, result llm.Result) error {
	for i := 0; id == "" && i < len(c.waiting); i++ {
		if name == "" || c.names[i] == name {
			id = c.waiting[i]
		}
	}
	return c.result(id, result)
}

func (c *conversation) finish(model string) error {
	switch {
	case model == "":
		return errors.New("the request names no model")
	case len(c.req.Messages) == 0:
		return errors.New("the request has no messages")
	}
	return c.settled()
}
