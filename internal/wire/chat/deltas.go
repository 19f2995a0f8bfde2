package chat

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// callDeltas puts streamed calls together. Their index can be missing or always
// 0, and their id empty or the same for all, so neither is enough alone.
type callDeltas struct {
	list    []*partialCall
	byIndex map[wire.Count]*partialCall
	byID    map[string]*partialCall
}

type partialCall struct {
	id, name string
	index    *wire.Count
	args     wire.Pieces
	extra    jsontext.Value
}

func (cs *callDeltas) add(delta *ToolCall) {
	d := delta.Call()
	c := cs.find(d, delta.Index)
	if c == nil {
		if d == (llm.Call{}) && delta.Extra == nil {
			return
		}
		if cs.list == nil {
			cs.byIndex, cs.byID = map[wire.Count]*partialCall{}, map[string]*partialCall{}
		}
		c = &partialCall{index: delta.Index}
		cs.list = append(cs.list, c)
	}
	if delta.Index != nil {
		cs.byIndex[*delta.Index] = c
	}
	c.id = cmp.Or(c.id, d.ID)
	if c.id != "" {
		cs.byID[c.id] = c
	}
	if d.Name != c.name && len(c.name) < 1024 { // some repeat the name with every piece
		c.name += d.Name
	}
	c.args.Add(d.Args)
	if delta.Extra.Kind() == '{' {
		c.extra = delta.Extra
	}
}

// find returns the call that d goes on with, or nil if d starts one.
func (cs *callDeltas) find(d llm.Call, index *wire.Count) *partialCall {
	if len(cs.list) == 0 {
		return nil
	}
	c := cs.list[len(cs.list)-1]
	if index != nil {
		c = cs.byIndex[*index]
		if c == nil {
			return nil
		}
	}
	if d.ID != "" && c.id != "" && d.ID != c.id {
		c = cs.byID[d.ID]
		if c == nil {
			return nil
		}
	}
	if d.Name == "" || c.name == "" {
		return c
	}
	// A name again: either it is repeated, or nothing else marks the next call.
	renamed := d.Name != c.name
	if c.args.Empty() && renamed && index == nil {
		return nil
	}
	if (renamed || !wire.Blank(d.Args) || index == nil && d.ID == "") && c.args.Whole() {
		return nil
	}
	return c
}

// calls returns the calls. One that was sent again, name and all, is there once.
func (cs *callDeltas) calls() []ToolCall {
	var out []ToolCall
	for _, c := range cs.list {
		call := ToolCall{ID: wire.String(c.id), Index: c.index, Name: wire.String(c.name), Arguments: wire.String(c.args.String()), Extra: c.extra}
		if len(out) > 0 && resends(call, out[len(out)-1]) {
			out[len(out)-1].Arguments = call.Arguments
			continue
		}
		out = append(out, call)
	}
	return out
}

// resends reports whether c is the call before it once more, or gives the
// arguments for which that one had a placeholder. Calls without any id are taken
// as they come, since nothing else may set them apart.
func resends(c, before ToolCall) bool {
	if before.ID == "" || c.ID != "" && c.ID != before.ID || c.Name != before.Name {
		return false
	}
	if c.Index == nil || before.Index == nil {
		return c.ID != "" && wire.SameJSON(string(c.Arguments), string(before.Arguments))
	}
	var both wire.Pieces
	both.Add(string(before.Arguments))
	both.Add(string(c.Arguments))
	return *c.Index == *before.Index && both.String() == string(c.Arguments)
}
