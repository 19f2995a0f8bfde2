// Package track finds the run that a request belongs to, and feeds its machine.
//
// Most clients send no id, so a conversation is known by its history. Each turn has
// a mark, which is a hash of the history up to it, and the journal's last record
// for a turn carries that mark in a note. A request goes on from the latest of its
// marks that a journal holds. If that is not the journal's end, the conversation
// has parted from it, and gets a copy. The note also holds what the proxy added to
// the turn, so the journals are all the state that there is.
package track

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// history is a request's turns with their keys.
type history struct {
	// scope keeps apart what must never meet, such as two sessions or two APIs.
	scope string
	named bool // the client gave the conversation a name
	turns []dialect.Turn
	// seed stands for what comes before the first turn.
	seed  string
	marks []string
	// An anchor is a hash of a turn without what came before. It finds the turn
	// again after the client has trimmed or edited its history.
	anchors []string
	// These are places in turns, or -1 if there is no reply.
	firstReply, lastReply int
}

func newHistory(req *dialect.Request, session string, watch bool) *history {
	h := &history{scope: hash(req.API.Name(), session, strconv.FormatBool(watch)), named: session != "", firstReply: -1, lastReply: -1}
	h.seed = h.responseKey(req.Previous)
	for _, turn := range req.Turns {
		h.add(turn)
	}
	return h
}

func (h *history) add(turn dialect.Turn) {
	fields := []string{h.end(), string(turn.Kind)}
	anchor := []string{h.scope, string(turn.Kind)}
	switch {
	case turn.Kind == dialect.Results:
		for _, r := range turn.Results {
			fields = append(fields, r.ID, strconv.FormatUint(xxhash.Sum64(r.Spelling()), 16))
		}
		anchor = append(anchor, h.anchors[max(len(h.anchors)-1, 0):]...)
	case len(turn.Calls) > 0:
		// Clients drop the text beside calls, and write arguments again in their own way.
		for _, c := range turn.Calls {
			args := strconv.FormatUint(digest.Call(c.Name, c.Args, nil), 16)
			fields = append(fields, c.ID, args)
			if h.named {
				args = c.Name // Claude Code also adds defaults to them
			}
			anchor = append(anchor, c.ID, args)
		}
	default:
		text := turn.Text
		if turn.Kind == dialect.Reply {
			text = strings.Join(strings.Fields(text), "") // they join its parts in their own way too
		}
		text = hash(text)
		fields = append(fields, text)
		anchor = append(anchor, text)
	}
	if turn.Kind == dialect.Reply {
		h.lastReply = len(h.turns)
		if h.firstReply < 0 {
			h.firstReply = h.lastReply
		}
	}
	h.turns = append(h.turns, turn)
	h.marks = append(h.marks, hash(fields...))
	h.anchors = append(h.anchors, hash(anchor...))
}

// end returns the mark of the whole history.
func (h *history) end() string {
	if len(h.marks) == 0 {
		return h.seed
	}
	return h.marks[len(h.marks)-1]
}

// tail returns h without its turns, which is enough to add the next one.
func (h *history) tail() *history { return &history{scope: h.scope, named: h.named, seed: h.end()} }

func (h *history) responseKey(id string) string { return hash(h.scope, "response", id) }

func (h *history) sessionKey() string { return hash(h.scope, "session") }

// unique reports whether turn i is the only one with its anchor.
func (h *history) unique(i int) bool {
	return slices.Index(h.anchors, h.anchors[i]) == i && !slices.Contains(h.anchors[i+1:], h.anchors[i])
}

// identified reports whether a reply has a call with an id.
func identified(turn dialect.Turn) bool {
	return slices.ContainsFunc(turn.Calls, func(c llm.Call) bool { return c.ID != "" })
}

func hash(fields ...string) string {
	data := make([]byte, 0, 256)
	for _, field := range fields {
		data = binary.AppendUvarint(data, uint64(len(field)))
		data = append(data, field...)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:10])
}
