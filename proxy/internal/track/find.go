package track

import (
	"context"
	"errors"
	"slices"
	"time"
)

// maxBranches bounds the conversations in memory, each of which may hold a file open.
const maxBranches = 4096

// afterSummary stands for the first new turn of a history that was just compacted.
const afterSummary = -1

// spot is a place in a branch.
type spot struct {
	branch *branch
	count  int
	// aside is set for a reply that follows the branch's records up to count, and is
	// not written down yet.
	aside *Cursor
}

func (s spot) atTip() bool {
	return s.branch != nil && s.aside == nil && s.count == s.branch.tip().count
}

// find returns the spot that h goes on from, which has no branch if there is none,
// and the first of h's turns that is new there.
func (t *Tracker) find(ctx context.Context, h *history, chained bool) (at spot, next int, err error) {
	at, next, sure := t.recall(h, chained)
	if !sure {
		err = t.load(ctx, h, chained)
		at, next, _ = t.recall(h, chained)
	}
	return at, next, err
}

// recall is find among the branches in memory. It is sure if no other branch could be better.
func (t *Tracker) recall(h *history, chained bool) (at spot, next int, sure bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer func() {
		if at.branch != nil {
			t.touch(at.branch)
		}
	}()
	// The usual request goes on from the reply that it was just given.
	reply := h.seed
	if h.lastReply >= 0 {
		reply = h.marks[h.lastReply]
	}
	if s := t.index[reply]; s.atTip() {
		return s, h.lastReply + 1, true
	}
	at, next = t.latestMark(h, chained)
	if at.branch != nil && next > h.lastReply {
		return at, next, true
	}
	if s := t.index[h.sessionKey()]; s.atTip() && len(h.turns) > 0 {
		return s, afterSummary, true
	}
	if h.lastReply < 0 {
		return at, next, !h.named && !chained
	}
	// The client may have trimmed or edited what came before the reply. Strangers can
	// get equal replies, so a session, an earlier turn or a call's id has to agree too.
	anchor := h.anchors[h.lastReply]
	s := t.index[anchor]
	related := h.named || s.branch == at.branch || identified(h.turns[h.lastReply])
	if related && s.atTip() && h.unique(h.lastReply) && s.branch.tip().unique(anchor) {
		return s, h.lastReply + 1, true
	}
	return at, next, false
}

// latestMark finds the longest start of h that is known. That start has to hold a reply
// or follow a summary, since many conversations begin with the same prompt.
func (t *Tracker) latestMark(h *history, chained bool) (at spot, next int) {
	for i, mark := range slices.Backward(h.marks) {
		s, found := t.index[mark]
		if found && (chained || h.firstReply >= 0 && i >= h.firstReply || s.branch.tip().followsSummary(s.count)) {
			return s, i + 1
		}
	}
	return t.index[h.seed], 0
}

// load reads the journals that h may go on from. Even those that are in memory are
// read again, since another proxy may have added to them.
func (t *Tracker) load(ctx context.Context, h *history, chained bool) error {
	var err error
	if h.named {
		err = t.loadLinked(ctx, h.sessionKey())
	}
	if chained {
		err = errors.Join(err, t.loadLinked(ctx, h.seed))
	}
	if h.firstReply < 0 {
		return err
	}
	for _, mark := range slices.Backward(h.marks[h.firstReply:]) {
		found, unread := t.loadNamed(ctx, mark)
		if unread != nil {
			return errors.Join(err, unread)
		}
		if !found {
			continue
		}
		if _, _, sure := t.recall(h, chained); sure {
			break
		}
	}
	return err
}

// register makes a branch's places from the one at first on findable. If the branch
// is not in memory, all of them are. Of two branches with one mark, the later wins.
func (t *Tracker) register(b *branch, first int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if b.element == nil {
		first = 0
		b.element = t.recent.PushFront(b)
	}
	t.touch(b)
	tip := b.tip()
	for _, p := range tip.places[first:] {
		t.put(p.Mark, spot{branch: b, count: p.count})
		t.put(p.Alias, spot{branch: b, count: p.count})
	}
	// An anchor only counts at a branch's end.
	if t.index[b.anchor].branch == b {
		delete(t.index, b.anchor)
	}
	b.anchor = tip.latest().Anchor
	if b.anchor != "" {
		t.index[b.anchor] = spot{branch: b, count: tip.latest().count}
	}
	if t.janitor == nil {
		t.janitor = time.AfterFunc(t.Idle/2, t.sweep)
	}
	if t.recent.Len() > maxBranches {
		t.janitor.Reset(0)
	}
}

func (t *Tracker) put(key string, s spot) {
	if key == "" {
		return
	}
	if t.index[key].branch != s.branch {
		s.branch.keys = append(s.branch.keys, key)
	}
	t.index[key] = s
}

func (t *Tracker) touch(b *branch) {
	b.used = time.Now()
	t.recent.MoveToFront(b.element)
}

// putAside reports whether the reply in c needs no journal yet, because it answers a
// request that has a reply already. A retry therefore leaves no trace, unless the
// client goes on from it.
func (t *Tracker) putAside(c *Cursor, hasCalls bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	reply := c.state.latest()
	same, known := t.index[reply.Mark]
	b := c.branch
	switch {
	case b == nil:
		// It is the first reply. With calls, a run that has moved on is another one.
		if !known || same.branch.tip().setup != c.state.setup || hasCalls && !same.atTip() {
			return false
		}
	case b.element == nil || !b.answered(c.saved.count):
		return false
	case !known:
		if t.index[b.aside].aside != nil {
			delete(t.index, b.aside)
		}
		b.aside = reply.Mark
		t.index[reply.Mark] = spot{branch: b, count: c.saved.count, aside: c}
		return true
	}
	if same.aside == nil {
		t.put(reply.Alias, same)
	}
	return true
}

func (t *Tracker) sweep() {
	t.warn(t.evict(func(b *branch) bool { return time.Since(b.used) >= t.Idle || t.recent.Len() > maxBranches }))
	t.mu.Lock()
	defer t.mu.Unlock()
	t.janitor = nil
	if t.recent.Len() > 0 {
		t.janitor = time.AfterFunc(t.Idle/2, t.sweep)
	}
}

// forget takes a branch out of memory.
func (t *Tracker) forget(b *branch) error {
	t.mu.Lock()
	if b.element != nil {
		t.recent.MoveToBack(b.element)
	}
	t.mu.Unlock()
	return t.evict(func(last *branch) bool { return last == b })
}

// evict takes the least recently used branch out of memory for as long as should says.
func (t *Tracker) evict(should func(*branch) bool) (err error) {
	var evicted []*branch
	t.mu.Lock()
	for t.recent.Len() > 0 && should(t.recent.Back().Value.(*branch)) {
		b := t.recent.Remove(t.recent.Back()).(*branch)
		for _, key := range append(b.keys, b.anchor, b.aside) {
			if t.index[key].branch == b {
				delete(t.index, key)
			}
		}
		b.element = nil
		b.keys = nil
		evicted = append(evicted, b)
	}
	t.mu.Unlock()
	for _, b := range evicted {
		b.mu.Lock()
		err = errors.Join(err, b.release())
		b.mu.Unlock()
	}
	return err
}

// Len returns the number of conversations in memory.
func (t *Tracker) Len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.recent.Len()
}

// Close closes every journal.
func (t *Tracker) Close() error {
	err := t.evict(func(*branch) bool { return true })
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.janitor != nil {
		t.janitor.Stop()
		t.janitor = nil
	}
	return err
}
