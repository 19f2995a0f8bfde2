// Package track finds the run that a request belongs to, and feeds its machine.
//
// A run serves only the caller that began it, and only a request that proves to be of
// it: see find.go. The journal's last record for each of the client's turns carries a
// note, which says how to know that turn again and what the proxy added to it. So the
// store is all the state that there is, and any proxy can take the next request.
//
// A run only goes forward. If the client takes turns back, the model no longer sees
// them, but what they spent and what their calls did still count.
package track

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// Caller is what a request's headers say of its sender.
type Caller struct {
	// Credential is never kept, except as part of a keyed hash.
	Credential string
	// Name is the name of the run, or "". ByClient is set if a coding agent chose it,
	// and not the program's author.
	Name     string
	ByClient bool
	// Parent is the name of the run whose sub-agent this is, or "".
	Parent string
}

// history is a request's turns, with the keys by which they are known again.
type history struct {
	*dialect.Request
	caller  Caller
	watched string // whether the run is only watched, as a field of hashes
	// owner is a keyed hash of the credential and the end user. A run that was only
	// watched has another, since it is no place to go on from.
	owner string
	// scope keeps the marks of two APIs apart. seed stands for what comes before the first turn.
	scope, seed string
	turns       []dialect.Turn
	// A turn's mark is a hash of the history up to it. Journals hold marks, so the
	// way in which they are made must never change.
	marks []string
	// framings[n] is a hash of the owner and the first n texts of the request's Framing.
	framings []string
	// lastReply is a place in turns, or -1 if there is no reply.
	lastReply int
}

// newHistory takes a session only for a run whose marks hold one: see [identity].
func (t *Tracker) newHistory(req *dialect.Request, caller Caller, session string) *history {
	h := &history{Request: req, caller: caller, watched: strconv.FormatBool(t.Host.Watch), lastReply: -1}
	mac := hmac.New(sha256.New, t.Key)
	mac.Write(joined(caller.Credential, req.User, h.watched))
	h.owner = hex.EncodeToString(mac.Sum(nil)[:16])
	h.scope = hash(req.API.Name(), session, h.watched)
	h.seed = h.responseMark(req.Previous)
	h.framings = []string{h.owner}
	for i, text := range req.Framing {
		h.framings = append(h.framings, hash(h.framings[i], text))
	}
	h.turns = make([]dialect.Turn, 0, len(req.Turns))
	h.marks = make([]string, 0, len(req.Turns))
	for _, turn := range req.Turns {
		h.add(turn)
	}
	return h
}

func (h *history) add(turn dialect.Turn) {
	if turn.Kind == dialect.Reply {
		h.lastReply = len(h.turns)
	}
	h.marks = append(h.marks, hash(append([]string{h.end(), string(turn.Kind)}, contentOf(turn, true)...)...))
	h.turns = append(h.turns, turn)
}

// contentOf returns what stays the same of a turn, however a client writes it again.
func contentOf(turn dialect.Turn, withIDs bool) (fields []string) {
	for _, r := range turn.Results {
		fields = append(fields, r.ID, strconv.FormatUint(xxhash.Sum64(r.Spelling()), 16))
	}
	// Clients drop the text beside calls, and space arguments in their own way.
	for _, c := range turn.Calls {
		if withIDs {
			fields = append(fields, c.ID)
		}
		fields = append(fields, strconv.FormatUint(digest.Call(c.Name, c.Args, nil), 16))
	}
	switch {
	case fields != nil:
		return fields
	case turn.Kind == dialect.Reply:
		return []string{hash(strings.Join(strings.Fields(turn.Text), ""))}
	}
	return []string{hash(turn.Text)}
}

// dropLast leaves the last turn out, which must be a prompt.
func (h *history) dropLast() {
	h.turns = h.turns[:len(h.turns)-1]
	h.marks = h.marks[:len(h.marks)-1]
}

// markBefore returns the mark of the history before turn i.
func (h *history) markBefore(i int) string {
	if i == 0 {
		return h.seed
	}
	return h.marks[i-1]
}

// end returns the mark of the whole history.
func (h *history) end() string { return h.markBefore(len(h.turns)) }

// tail returns h without its turns and its body, which is enough to add a reply. A request
// would otherwise keep them in memory for as long as its stream is open.
func (h *history) tail() *history {
	tail := *h
	tail.Request = &dialect.Request{Options: h.Options, User: h.User, System: h.System}
	tail.seed = h.end()
	tail.turns = nil
	tail.marks = nil
	return &tail
}

// with returns the history that has only this reply, and follows h.
func (h *history) with(reply dialect.Turn) *history {
	next := h.tail()
	reply.Framed = len(h.framings) - 1
	next.add(reply)
	return next
}

func (h *history) responseMark(id string) string { return hash(h.scope, "response", id) }

// anchor returns a hash of turn i without what came before it. That finds the turn
// again after the client has trimmed or edited its history.
func (h *history) anchor(i int) string {
	turn := h.turns[i]
	fields := []string{h.scope, string(turn.Kind)}
	if turn.Kind != dialect.Results {
		return hash(append(fields, contentOf(turn, false)...)...)
	}
	// Clients clear old results, so those are known by the calls that they answer.
	if ids := lastingIDs(turn); len(ids) > 0 || i == 0 {
		return hash(append(fields, ids...)...)
	}
	return hash(append(fields, h.anchor(i-1))...)
}

// wholeKey stands for the caller and the whole history up to the reply at i, with its
// system prompt. That reply's own ids are left out, since some clients make up others.
func (h *history) wholeKey(i int) string {
	return hash(append([]string{h.framings[h.turns[i].Framed], h.markBefore(i)}, contentOf(h.turns[i], false)...)...)
}

// requestKey stands for the caller and the whole request, and so for its retries too.
func (h *history) requestKey() string { return hash(h.framings[len(h.framings)-1], h.end(), "request") }

// nameKey stands for the caller's run with that name.
func (h *history) nameKey(name string) string { return hash(h.owner, "name", name) }

// idKey returns the key for an id. One that cannot recur is the same for every owner, so
// that a stranger who holds it is found out.
func (h *history) idKey(id string) string {
	if dialect.Unique(id) {
		return hash("id", h.watched, id)
	}
	return hash("id", h.owner, id)
}

func (h *history) toolNames() []string { return slices.Compact(slices.Sorted(slices.Values(h.Tools))) }

// lastingIDs returns those ids of a turn that cannot recur.
func lastingIDs(turn dialect.Turn) []string {
	if turn.Referred {
		return turn.IDs // the server itself tells its items apart by them
	}
	return slices.DeleteFunc(slices.Clone(turn.IDs), func(id string) bool { return !dialect.Unique(id) })
}

func joined(fields ...string) []byte {
	data := make([]byte, 0, 256)
	for _, field := range fields {
		data = binary.AppendUvarint(data, uint64(len(field)))
		data = append(data, field...)
	}
	return data
}

func hash(fields ...string) string {
	sum := sha256.Sum256(joined(fields...))
	return hex.EncodeToString(sum[:10])
}
