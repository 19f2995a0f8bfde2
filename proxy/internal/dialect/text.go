package dialect

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// paragraph stands between two texts that are joined.
const paragraph = "\n\n"

var null = wire.JSON("null")

// amendText changes the member of a result that holds its text, which is a string
// or a list of blocks of the type blockType.
func amendText(result wire.JSON, member, blockType string, a Amendment) wire.JSON {
	if a.Text != nil {
		result = wire.With(result, member, wire.Quote(*a.Text))
	}
	if a.Notice == "" {
		return result
	}
	old := wire.Get(result, member)
	if old.Kind() == '[' {
		notice := wire.Format(`{"type":%s,"text":%s}`, wire.Quote(blockType), wire.Quote(a.Notice))
		return wire.With(result, member, wire.Array(append(wire.Elements(old), notice)...))
	}
	return wire.With(result, member, wire.Quote(llm.Result{Text: old.Scalar(), Notice: a.Notice}.Content()))
}

// spacedText returns an object whose member holds a text with a paragraph break before
// it. Its annotations mark the same words as before, though more characters precede them.
func spacedText(object wire.JSON, member, text string, earlier int) wire.JSON {
	return withShifted(wire.With(object, member, wire.Quote(paragraph+text)), earlier+len(paragraph), "annotations")
}

// withShifted returns an object in whose named members every offset into a text is larger by some amount.
func withShifted(object wire.JSON, by int, members ...string) wire.JSON {
	for _, name := range members {
		object = wire.With(object, name, shifted(wire.Get(object, name), by))
	}
	return object
}

func shifted(v scan.Value, by int) wire.JSON {
	var elements []wire.JSON
	switch key := string(v.Key); {
	case v.Kind() == '0' && slices.Contains([]string{"index", "start_index", "end_index", "startIndex", "endIndex"}, key):
		return wire.Number(v.Count() + by)
	case v.Kind() == '[':
		for element := range v.Each {
			elements = append(elements, shifted(element, by))
		}
		return wire.Array(elements...)
	case v.Kind() != '{':
		return v.Raw
	}
	object := wire.ObjectOf(v)
	for i, member := range v.Members() {
		object[i].Value = shifted(member, by)
	}
	if v.Has("endIndex") && !v.Has("startIndex") {
		object.Set("startIndex", wire.Number(by)) // Gemini leaves a zero out
	}
	return object.JSON()
}

// appendEvent adds a server-sent event, which may have no name.
func appendEvent(out []byte, name string, data []byte) []byte {
	if name != "" {
		out = fmt.Appendf(out, "event: %s\n", name)
	}
	return fmt.Appendf(out, "data: %s\n\n", oneLine(data))
}

// oneLine drops the line breaks in JSON, where they can only be white space.
func oneLine(data []byte) []byte {
	return bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r"), nil), []byte("\n"), nil)
}
