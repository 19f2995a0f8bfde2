package dialect

import (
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

func amendContent(result wire.JSON, a Amendment) []wire.JSON {
	return []wire.JSON{amendText(result, "content", "text", a)}
}

func spacedBlock(p wire.Part, _ string) wire.JSON { return spacedText(p.Raw, "text", p.Text, 0) }

// spacedText returns an object whose member holds a text with a paragraph break before
// it. Its annotations mark the same words as before, though more characters precede them.
func spacedText(object wire.JSON, member, text string, earlier int) wire.JSON {
	annotations := shifted(wire.Get(object, "annotations"), earlier+len(paragraph))
	return wire.With(wire.With(object, member, wire.Quote(paragraph+text)), "annotations", annotations)
}

// shifted returns a value in which each offset into a text has grown by some amount.
func shifted(v scan.Value, by int) wire.JSON {
	if v.Kind() == '0' && slices.Contains([]string{"index", "start_index", "end_index", "startIndex", "endIndex"}, string(v.Key)) {
		return wire.Number(v.Count() + by)
	}
	moved := wire.Map(v, func(inner scan.Value) wire.JSON { return shifted(inner, by) })
	if v.Has("endIndex") && !v.Has("startIndex") {
		return wire.With(moved, "startIndex", wire.Number(by)) // Gemini leaves a zero out
	}
	return moved
}
