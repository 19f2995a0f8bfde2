package llmtest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func blank(s string) bool { return strings.TrimSpace(s) == "" }

// conversation rebuilds a request under the rules that all the APIs share. It reads on
// after a fault, and keeps the first.
type conversation struct {
	req   llm.Request
	fault error
	place string // of what is being read, such as "messages[2]: "

	ids     map[string]bool
	waiting []llm.Call // the last reply's calls, each without its id once it is answered
}

func (c *conversation) check(err error) {
	if c.fault == nil && err != nil {
		c.fault = fmt.Errorf("%s%w", c.place, err)
	}
}

func (c *conversation) require(holds bool, otherwise string, args ...any) {
	if !holds {
		c.check(fmt.Errorf(otherwise, args...))
	}
}

// each reads the elements of a named list, so that a fault says where it is.
func (c *conversation) each(name string, list []element, read func(element)) {
	outer := c.place
	for i, e := range list {
		c.place = fmt.Sprintf("%s%s[%d]: ", outer, name, i)
		read(e)
	}
	c.place = outer
}

func (c *conversation) tool(f *function, schema jsontext.Value) {
	var top map[string]jsontext.Value
	if schema.Kind() == '{' {
		c.decode(schema, &top)
	}
	c.require(toolName.MatchString(f.Name), "tool name %q does not match %s", f.Name, toolName)
	c.require(!c.hasTool(f.Name), "tool name %q is not unique", f.Name)
	c.require(string(top["type"]) == `"object"`, "the schema of tool %q is not of type object", f.Name)
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "not", "enum"} {
		c.require(top[keyword] == nil, "the schema of tool %q has oneOf, anyOf, allOf, not or enum at the top", f.Name)
	}
	c.req.Tools = append(c.req.Tools, llm.ToolSpec{Name: f.Name, Description: f.Description, Schema: []byte(schema)})
}

func (c *conversation) hasTool(name string) bool {
	return slices.ContainsFunc(c.req.Tools, func(t llm.ToolSpec) bool { return t.Name == name })
}

func (c *conversation) last() *llm.Message {
	if len(c.req.Messages) == 0 {
		return &llm.Message{}
	}
	return &c.req.Messages[len(c.req.Messages)-1]
}

// requireResults fails while a call waits for its result.
func (c *conversation) requireResults() {
	for _, call := range c.waiting {
		c.require(call.ID == "", "call %q has no result directly after it", call.ID)
	}
}

// message adds what a role says, in an API that has system messages.
func (c *conversation) message(role, text string, attachments []llm.Attachment) {
	switch role {
	case "system", "developer":
		c.req.System += text
	case "user":
		c.user(text, attachments...)
	default:
		c.require(role == "assistant", "unknown role %q", role)
		c.assistant(text)
	}
}

func (c *conversation) user(text string, attachments ...llm.Attachment) {
	c.require(!blank(text) || len(attachments) > 0, "a user's text is empty")
	c.requireResults()
	// The model is spared the turn that only keeps the roles alternating.
	if m := c.last(); m.Role == llm.Assistant && m.Text == wire.NoReply {
		c.req.Messages = c.req.Messages[:len(c.req.Messages)-1]
	}
	c.req.Messages = append(c.req.Messages, llm.Message{Role: llm.User, Text: text, Attachments: attachments})
}

// assistant adds text to the reply that is open, or opens one.
func (c *conversation) assistant(text string) {
	if c.last().Role != llm.Assistant {
		c.requireResults()
		c.req.Messages = append(c.req.Messages, llm.Message{Role: llm.Assistant})
		c.waiting = nil
	}
	c.last().Text += text
}

func (c *conversation) call(id, name, args string) {
	value := jsontext.Value(args)
	c.require(id != "", "a call has no id")
	c.require(!c.ids[id], "call id %q is not unique", id)
	c.require(toolName.MatchString(name), "call name %q does not match %s", name, toolName)
	c.require(value.Kind() == '{' && value.IsValid(jsontext.AllowDuplicateNames(true)), "the arguments of call %q are not a JSON object", id)
	c.assistant("")
	call := llm.Call{ID: id, Name: name, Args: args}
	c.ids[id] = true
	c.waiting = append(c.waiting, call)
	c.last().Calls = append(c.last().Calls, call)
}

func (c *conversation) result(id string, result llm.Result) {
	i := slices.IndexFunc(c.waiting, func(call llm.Call) bool { return call.ID == id })
	c.require(i >= 0 && id != "", "the result for %q answers no call that waits for one", id)
	if c.fault != nil {
		return
	}
	if c.last().Role != llm.Tool {
		c.req.Messages = append(c.req.Messages, llm.Message{Role: llm.Tool, Results: make([]llm.Result, len(c.waiting))})
	}
	c.waiting[i].ID = ""
	c.last().Results[i] = result
}

// namedCall adds a call of an API in which calls need no ids.
func (c *conversation) namedCall(id, name string, args jsontext.Value) {
	c.call(cmp.Or(id, "unnamed_"+strconv.Itoa(len(c.ids))), name, string(args))
}

// namedResult answers the call with an id or, without one, the next call of a tool.
func (c *conversation) namedResult(id, name string, result llm.Result) {
	for _, call := range c.waiting {
		if id == "" && (name == "" || call.Name == name) {
			id = call.ID
		}
	}
	c.result(id, result)
}
