package chat

import (
	"cmp"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// callDeltas puts streamed calls together. Their index can be missing or always
// 0, and their id empty or the same for all, so neither is enough alone.
type callDeltas struct {
	list    []*partialCall
	byIndex map[int]*partialCall
	byID    map[string]*partialCall
}

// noIndex is the index of a piece that has none.
const noIndex = -1

type partialCall struct {
	llm.Call
	index  int
	pieces wire.Pieces
	others wire.Object // its further members
}

func (cs *callDeltas) add(delta *part.Part) {
	d, raw, index := wire.CallOf(delta), scan.Of(delta.Raw), noIndex
	if raw.Get("index").Given() {
		index = raw.Get("index").Count()
	}
	c := cs.find(d, index)
	if c == nil {
		if d == (llm.Call{}) && !raw.Has("extra_content") {
			return
		}
		if cs.list == nil {
			cs.byIndex, cs.byID = map[int]*partialCall{}, map[string]*partialCall{}
		}
		c = &partialCall{index: index}
		cs.list = append(cs.list, c)
	}
	cs.byIndex[index] = c
	c.ID = cmp.Or(c.ID, d.ID)
	cs.byID[c.ID] = c
	if d.Name != c.Name && len(c.Name) < 1024 { // some repeat the name with every piece
		c.Name += d.Name
	}
	c.pieces.Add(d.Args)
	c.others.GrowAll(raw, callMembers...)
}

// find returns the call that d goes on with, or nil if d starts one.
func (cs *callDeltas) find(d llm.Call, index int) *partialCall {
	if len(cs.list) == 0 {
		return nil
	}
	c := cs.list[len(cs.list)-1]
	if index != noIndex {
		c = cs.byIndex[index]
	}
	if c != nil && d.ID != "" && c.ID != "" && d.ID != c.ID {
		c = cs.byID[d.ID]
	}
	if c == nil || d.Name == "" || c.Name == "" {
		return c
	}
	// A name again: either it is repeated, or nothing else marks the next call.
	renamed := d.Name != c.Name
	if c.pieces.Empty() && renamed && index == noIndex {
		return nil
	}
	if (renamed || !wire.Blank(d.Args) || index == noIndex && d.ID == "") && c.pieces.Whole() {
		return nil
	}
	return c
}

// calls returns the calls. One that was sent again, name and all, is there once.
func (cs *callDeltas) calls() (calls []wire.JSON) {
	var whole []*partialCall
	for _, c := range cs.list {
		c.Args = c.pieces.String()
		if len(whole) > 0 && c.resends(whole[len(whole)-1]) {
			whole[len(whole)-1].Args = c.Args
		} else {
			whole = append(whole, c)
		}
	}
	for _, c := range whole {
		calls = append(calls, callJSON(c.Call, c.others))
	}
	return calls
}

// resends reports whether c is the call before it once more, or gives the
// arguments for which that one had a placeholder. Calls without any id are taken
// as they come, since nothing else may set them apart.
func (c *partialCall) resends(before *partialCall) bool {
	if before.ID == "" || c.ID != "" && c.ID != before.ID || c.Name != before.Name {
		return false
	}
	if c.index == noIndex || before.index == noIndex {
		return c.ID != "" && wire.SameJSON(c.Args, before.Args)
	}
	var both wire.Pieces
	both.Add(before.Args)
	both.Add(c.Args)
	return c.index == before.index && both.String() == c.Args
}
