package transcript

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/scan"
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
		pair = pair.Open()
		a[pair.Get("key").Text()] = scan.Value{Raw: appendPlain(nil, pair.Get("value"), 0), Line: pair.Line}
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

// appendPlain appends OTLP's tagged form of a value as plain JSON.
func appendPlain(out []byte, tagged scan.Value, depth int) []byte {
	members := tagged.Members()
	if len(members) == 0 {
		return append(out, "null"...)
	}
	value := members[len(members)-1]
	tag := string(value.Key)
	isObject := tag == "kvlistValue" || tag == "kvlist_value"
	if depth == maxAttributeDepth || !isObject && tag != "arrayValue" && tag != "array_value" {
		return append(out, value.Raw...)
	}
	brackets := "[]"
	if isObject {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, element := range value.Get("values").Elements() {
		if i > 0 {
			out = append(out, ',')
		}
		if isObject {
			out, _ = jsontext.AppendQuote(out, element.Get("key").Text()) // cannot fail on valid UTF-8
			out = append(out, ':')
			element = element.Get("value")
		}
		out = appendPlain(out, element, depth+1)
	}
	return append(out, brackets[1])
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
	return scan.Parse(flat.appendNested(nil, 0), 1)
}

func startsWithDigit(s string) bool { return s != "" && s[0] >= '0' && s[0] <= '9' }

// appendNested appends the JSON whose paths are the attributes' names. Numbers index arrays.
func (a attributes) appendNested(out []byte, depth int) []byte {
	if leaf, isLeaf := a[""]; isLeaf || depth == maxAttributeDepth {
		return append(out, orElse(leaf, scan.Value{Raw: []byte("null")}).Raw...)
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
	brackets := "{}"
	if startsWithDigit(names[0]) {
		brackets = "[]"
	}
	out = append(out, brackets[0])
	for i, name := range names {
		if i > 0 {
			out = append(out, ',')
		}
		if brackets == "{}" {
			out, _ = jsontext.AppendQuote(out, name) // invalid UTF-8 is replaced
			out = append(out, ':')
		}
		out = children[name].appendNested(out, depth+1)
	}
	return append(out, brackets[1])
}

// events parts the list in which early versions of Pydantic AI kept a request's messages and its reply.
func (a attributes) events() (input, output scan.Value) {
	var asked [][]byte
	for _, event := range unquoted(a["events"]).Elements() {
		if event.Has("message") {
			output = event
		} else {
			asked = append(asked, event.Raw)
		}
	}
	if asked != nil {
		input = scan.Parse(slices.Concat([]byte("["), bytes.Join(asked, []byte(",")), []byte("]")), 1)
	}
	return input, output
}
