package dialect

import (
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
)

// paragraph stands between two texts that are joined.
const paragraph = "\n\n"

var null = jsontext.Value("null")

func typeOf(object jsontext.Value) string { return parse(object).Get("type").Text() }

func parse(data []byte) scan.Value { return scan.Parse(data, 1) }

// jsonf fills values into a template.
func jsonf(template string, values ...jsontext.Value) jsontext.Value {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = []byte(value)
	}
	return fmt.Appendf(nil, template, args...)
}

func number(n int) jsontext.Value { return strconv.AppendInt(nil, int64(n), 10) }

// count reads a whole number, and anything else as 0.
func count(v scan.Value) int {
	n, _ := strconv.Atoi(string(v.Raw))
	return n
}

func isTrue(v scan.Value) bool { return string(v.Raw) == "true" }

// given reports whether a member is present and not null.
func given(v scan.Value) bool { return v.Raw != nil && v.Kind() != 'n' }

// content reads a string or a list of parts as text.
func content(v scan.Value) string {
	if v.Kind() == '"' || !given(v) {
		return v.Text()
	}
	var text wire.Content
	if wire.Unmarshal(v.Raw, &text) != nil {
		return string(v.Raw)
	}
	return string(text)
}

// arguments reads a call's arguments, which are a string or stand as they are.
func arguments(v scan.Value) string {
	if v.Kind() == '"' || !given(v) {
		return v.Text()
	}
	return string(v.Raw)
}

func array(elements []jsontext.Value) jsontext.Value {
	size := len("[]")
	for _, element := range elements {
		size += len(element) + len(",")
	}
	out := append(make([]byte, 0, size), '[')
	for i, element := range elements {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, element...)
	}
	return append(out, ']')
}

func elements(v scan.Value) []jsontext.Value {
	var out []jsontext.Value
	for _, element := range v.Elements() {
		out = append(out, element.Raw)
	}
	return out
}

// with returns an object with one member set, or left out if value is nil. The
// other members keep their order and their bytes.
func with(object jsontext.Value, name string, value jsontext.Value) jsontext.Value {
	out := append(make([]byte, 0, len(object)+len(name)+4), '{')
	add := func(name string, value []byte) {
		if value == nil {
			return
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(out, wire.Quote(name)...)
		out = append(out, ':')
		out = append(out, value...)
	}
	for _, member := range parse(object).Members() {
		if string(member.Key) != name {
			add(string(member.Key), member.Raw)
			continue
		}
		add(name, value)
		value = nil
	}
	add(name, value)
	return append(out, '}')
}

// amendText changes the member of a result that holds its text, which is a string
// or a list of parts of the type partType.
func amendText(result jsontext.Value, member, partType string, a Amendment) jsontext.Value {
	if a.Text != nil {
		result = with(result, member, wire.Quote(*a.Text))
	}
	if a.Notice == "" {
		return result
	}
	switch old := parse(result).Get(member); {
	case old.Kind() == '[':
		notice := jsonf(`{"type":%s,"text":%s}`, wire.Quote(partType), wire.Quote(a.Notice))
		return with(result, member, array(append(elements(old), notice)))
	case old.Kind() == '{':
		return result // such as a screenshot, which has no place for text
	case content(old) == "":
		return with(result, member, wire.Quote(a.Notice))
	default:
		return with(result, member, wire.Quote(content(old)+paragraph+a.Notice))
	}
}

// spacedText puts a paragraph break before the text in an object's member.
func spacedText(object jsontext.Value, member string) jsontext.Value {
	return with(object, member, wire.Quote(paragraph+parse(object).Get(member).Text()))
}
