package dialect

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
)

// WithoutTools returns a body without the tools for which hidden is true. A request
// to a Claude model that thinks is left alone: the API would refuse its earlier
// reasoning once the tools change.
func WithoutTools(o Options, body []byte, hidden func(tool string) bool) []byte {
	tools := parse(body).Get("tools")
	if o.thinks || !given(tools) {
		return body
	}
	var shown []jsontext.Value
	for _, tool := range tools.Elements() {
		if tool.Get("type").Text() == "namespace" || !hidden(toolName(tool)) {
			shown = append(shown, tool.Raw)
		}
	}
	if len(shown) == 0 {
		return with(with(with(body, "tools", nil), "tool_choice", nil), "parallel_tool_calls", nil)
	}
	return with(body, "tools", array(shown))
}

// RequiringCall returns a body that makes the model call a tool, unless the client
// has a choice of its own or the API forbids that.
func RequiringCall(o Options, body []byte) []byte {
	choice := parse(body).Get("tool_choice")
	if o.thinks || given(choice) && choice.Text() != "auto" && choice.Get("type").Text() != "auto" {
		return body
	}
	if _, ok := o.API.(messagesAPI); ok {
		return with(body, "tool_choice", with(choice.Raw, "type", wire.Quote("any")))
	}
	return with(body, "tool_choice", wire.Quote("required"))
}

// toolName finds the name in a tool's definition. A server's own tool has only a type.
func toolName(tool scan.Value) string {
	kind := tool.Get("type").Text()
	return cmp.Or(tool.Get("name").Text(), tool.Get(kind).Get("name").Text(), tool.Get("function").Get("name").Text(), kind)
}

func (r *Request) addTools(tools scan.Value) {
	for _, tool := range tools.Elements() {
		tool = tool.Open()
		if tool.Get("type").Text() == "namespace" {
			r.addTools(tool.Get("tools"))
			continue
		}
		r.Tools = append(r.Tools, toolName(tool))
		if tool.Has("custom") {
			r.customTools = append(r.customTools, toolName(tool))
		}
	}
}
