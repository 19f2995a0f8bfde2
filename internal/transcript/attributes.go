package transcript

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
)

// attributes are those of a span and of its events, as plain JSON.
type attributes map[string]scan.Value

func attributesOf(v scan.Value) attributes {
	a := attributes{}
	for _, event := range v.Either("events", "span_events").Elements() {
		a.add(event.Get("attributes"))
	}
	a.add(unquoted(v.Get("metadata")).Get("attributes"))
	a.add(v.Get("attributes"))
	return a
}

func (a attributes) add(v scan.Value) {
	for _, member := range v.Members() {
		a[string(member.Key)] = member
	}
	for _, pair := range v.Elements() {
		a[pair.Get("key").Text()] = scan.Value{Raw: plainValue(pair.Get("value"), 0), Line: pair.Line}
	}
}

func (a attributes) first(keys ...string) scan.Value {
	for _, key := range keys {
		if v := a[key]; v.Raw != nil && v.Kind() != 'n' {
			return v
		}
	}
	return scan.Value{}
}

// maxAttributeDepth bounds the work on a nested value, each level of which is scanned again.
const maxAttributeDepth = 32

// plainValue turns OTLP's tagged form of a value into plain JSON.
func plainValue(tagged scan.Value, depth int) wire.JSON {
	members := tagged.Members()
	if len(members) == 0 {
		return wire.JSON("null")
	}
	value := members[len(members)-1]
	switch tag := string(value.Key); {
	case depth == maxAttributeDepth:
	case tag == "kvlistValue" || tag == "kvlist_value":
		var object wire.Object
		for _, pair := range value.Get("values").Elements() {
			object = append(object, wire.Member{Name: pair.Get("key").Text(), Value: plainValue(pair.Get("value"), depth+1)})
		}
		return object.JSON()
	case tag == "arrayValue" || tag == "array_value":
		list := orElse(value.Get("values"), scan.Of(wire.Array()))
		return wire.Map(list, func(element scan.Value) wire.JSON { return plainValue(element, depth+1) })
	}
	return value.Raw
}

// chatNames turns the parts of OpenInference's attribute names into those of a chat message.
var chatNames = strings.NewReplacer(".message.contents.", ".content.", ".message_content.", ".", ".message.", ".", ".tool_call.", ".")

// numbered puts together the messages that are spread over attributes such as
// gen_ai.completion.0.tool_calls.0.name. The role is for those that name none.
func (a attributes) numbered(prefix, role string) scan.Value {
	flat := attributes{}
	for _, name := range slices.Sorted(maps.Keys(a)) {
		path, found := strings.CutPrefix(name, prefix)
		if !found || !startsWithDigit(path) {
			continue
		}
		number, _, _ := strings.Cut(path, ".")
		flat[number+".role"] = orElse(flat[number+".role"], scan.Value{Raw: []byte(`"` + role + `"`)})
		v := a[name]
		if hasAnyPrefix(v.Text(), `[{"type"`) { // a content of blocks
			v = unquoted(v)
		}
		flat[chatNames.Replace(path)] = v
	}
	if len(flat) == 0 {
		return scan.Value{}
	}
	return scan.Parse(flat.nested(0), 1)
}

func startsWithDigit(s string) bool { return s != "" && s[0] >= '0' && s[0] <= '9' }

// nested returns the JSON whose paths are the attributes' names. Numbers index arrays.
func (a attributes) nested(depth int) wire.JSON {
	if leaf, isLeaf := a[""]; isLeaf || depth == maxAttributeDepth {
		return orElse(leaf, scan.Value{Raw: []byte("null")}).Raw
	}
	children := map[string]attributes{}
	for path, v := range a {
		name, rest, _ := strings.Cut(path, ".")
		if children[name] == nil {
			children[name] = attributes{}
		}
		children[name][rest] = v
	}
	names := slices.SortedFunc(maps.Keys(children), func(x, y string) int { return cmp.Or(len(x)-len(y), cmp.Compare(x, y)) })
	var object wire.Object
	for _, name := range names {
		object = append(object, wire.Member{Name: name, Value: children[name].nested(depth + 1)})
	}
	if !startsWithDigit(names[0]) {
		return object.JSON()
	}
	var elements []wire.JSON
	for _, member := range object {
		elements = append(elements, member.Value)
	}
	return wire.Array(elements...)
}

// events parts the list in which early versions of Pydantic AI kept a request's messages and its reply.
func (a attributes) events() (input, output scan.Value) {
	var asked []wire.JSON
	for _, event := range unquoted(a["events"]).Elements() {
		if event.Has("message") {
			output = event
		} else {
			asked = append(asked, event.Raw)
		}
	}
	return scan.Of(wire.OptionalArray(asked)), output
}
