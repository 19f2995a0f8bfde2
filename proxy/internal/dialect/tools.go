package dialect

import (
	"bytes"
	"cmp"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
)

// WithoutTools returns a body without the tools for which hidden is true. A request to
// a Claude model that thinks is left alone: the API would refuse its earlier reasoning
// once the tools change. One that turns out to think, under a name that does not say
// so, is not sent its reasoning back.
func (o Options) WithoutTools(body []byte, hidden func(tool string) bool) []byte {
	request := wire.ObjectOf(scan.Of(body))
	if o.signsTools() || !request.Get("tools").Given() {
		return body
	}
	shown := shownTools(request.Get("tools"), hidden)
	request.Set("tools", shown)
	if shown == nil {
		for _, name := range []string{"tool_choice", "parallel_tool_calls", "toolConfig", "tool_config"} {
			request.Set(name, nil)
		}
	}
	if o.API == messagesAPI && bytes.Contains(body, []byte(`thinking"`)) {
		request.Set("messages", withoutThinking(request.Get("messages")))
	}
	return request.JSON()
}

// shownTools returns a list without its hidden tools, or nil if none is left.
func shownTools(tools scan.Value, hidden func(tool string) bool) wire.JSON {
	var shown []wire.JSON
	for _, tool := range tools.List() {
		switch group := declarationsIn(tool); {
		case tool.Get("type").Text() == "namespace", !group.Given() && !hidden(toolName(tool)):
			shown = append(shown, tool.Raw)
		case group.Given():
			if rest := wire.With(tool.Raw, string(group.Key), shownTools(group, hidden)); string(rest) != "{}" {
				shown = append(shown, rest)
			}
		}
	}
	return wire.OptionalArray(shown)
}

// RequiringCall returns a body that makes the model call a tool, unless the client
// has a choice of its own or the API forbids that.
func (o Options) RequiringCall(body []byte) []byte {
	if o.signsTools() || o.API.requiringCall == nil {
		return body
	}
	return o.API.requiringCall(body)
}

// declarationsIn returns the tools in a namespace of Responses or in a tool of Gemini.
func declarationsIn(tool scan.Value) scan.Value {
	return tool.Either("tools", "functionDeclarations", "function_declarations")
}

// toolName finds the name in a tool's definition. A server's own tool has only a type,
// or in Gemini only a member of its name.
func toolName(tool scan.Value) string {
	name := cmp.Or(definition(tool).Get("name").Text(), tool.Get("type").Text())
	if members := tool.Members(); name == "" && len(members) > 0 {
		return string(members[0].Key)
	}
	return name
}

// definition returns the object that holds a tool's name and schema.
func definition(tool scan.Value) scan.Value {
	if nested := tool.Either("function", "custom"); nested.Given() && !tool.Has("name") {
		return nested
	}
	return tool
}

func (r *Request) addTools(tools scan.Value) {
	for _, tool := range tools.List() {
		if group := declarationsIn(tool); group.Given() {
			r.addTools(group)
			continue
		}
		r.Tools = append(r.Tools, toolName(tool))
		r.tools = append(r.tools, tool)
	}
}

// Arguments returns the names of each tool's arguments. They are nil if its schema lists
// none or allows others.
func (r *Request) Arguments() map[string][]string {
	names := map[string][]string{}
	for i, tool := range r.Tools {
		names[tool] = nil
		schema := definition(r.tools[i]).Either("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema")
		others := schema.Get("additionalProperties")
		if others.True() || others.Kind() == '{' || schema.Has("patternProperties", "allOf", "anyOf", "oneOf", "$ref") {
			continue
		}
		for _, property := range schema.Get("properties").Members() {
			names[tool] = append(names[tool], string(property.Key))
		}
	}
	return names
}
