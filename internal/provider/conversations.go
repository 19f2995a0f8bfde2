package provider

import (
	"bytes"
	"slices"
	"sync"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// These bound what a client remembers. The newest conversation is kept whatever
// its size, and one that has dropped out is encoded anew.
const (
	maxConversations = 256
	maxRemembered    = 64 << 20 // encoded bytes
)

// A conversation is the latest request of a run, with its encoding. The next
// request usually only adds to it, and then only the addition is encoded.
type conversation struct {
	// These are copies, so that a caller who edits a request in place is noticed.
	tools    []llm.ToolSpec
	messages []llm.Message
	history  *wire.History
	size     int
}

// begins reports whether req is the conversation, or goes on from it.
func (conv *conversation) begins(req *llm.Request) bool {
	if len(conv.messages) > len(req.Messages) {
		return false
	}
	// Conversations differ sooner at their ends.
	for i := len(conv.messages) - 1; i >= 0; i-- {
		if !sameMessage(&conv.messages[i], &req.Messages[i]) {
			return false
		}
	}
	return conv.history.System == req.System && slices.EqualFunc(conv.tools, req.Tools, func(a, b llm.ToolSpec) bool {
		return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Schema, b.Schema)
	})
}

// copyMessage shares only strings and raw bytes, which are never changed.
func copyMessage(m llm.Message) llm.Message {
	m.Payload = copyPayload(m.Payload)
	m.Attachments = slices.Clone(m.Attachments)
	m.Calls = slices.Clone(m.Calls)
	for i := range m.Calls {
		m.Calls[i].Payload = copyPayload(m.Calls[i].Payload)
	}
	m.Results = slices.Clone(m.Results)
	for i, r := range m.Results {
		m.Results[i] = r.WithAttachments(r.Attachments()...)
	}
	return m
}

func copyPayload(p *llm.Payload) *llm.Payload {
	if p == nil {
		return nil
	}
	return new(*p)
}

// sameMessage reads no text that the two share, since Go compares its address first.
func sameMessage(a, b *llm.Message) bool {
	return a.Role == b.Role && a.Text == b.Text && samePayload(a.Payload, b.Payload) && sameAttachments(a.Attachments, b.Attachments) &&
		slices.EqualFunc(a.Calls, b.Calls, sameCall) && slices.EqualFunc(a.Results, b.Results, sameResult)
}

func sameCall(a, b llm.Call) bool {
	return a.ID == b.ID && a.Name == b.Name && a.Args == b.Args && samePayload(a.Payload, b.Payload)
}

func sameResult(a, b llm.Result) bool {
	return a.Text == b.Text && a.IsError == b.IsError && a.Notice == b.Notice && sameAttachments(a.Attachments(), b.Attachments())
}

func samePayload(a, b *llm.Payload) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.API == b.API && a.Origin == b.Origin && a.Stale == b.Stale && bytes.Equal(a.Data, b.Data)
}

func sameAttachments(a, b []llm.Attachment) bool {
	return slices.EqualFunc(a, b, func(x, y llm.Attachment) bool {
		return x.Name == y.Name && x.MediaType == y.MediaType && bytes.Equal(x.Data, y.Data)
	})
}

// conversations are those that a client has lately encoded.
type conversations struct {
	mu   sync.Mutex
	kept []*conversation // oldest first
	size int
}

// take removes and returns the newest conversation that begins req, or else an empty one.
func (cs *conversations) take(req *llm.Request) *conversation {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for i, conv := range slices.Backward(cs.kept) {
		if conv.begins(req) {
			cs.remove(i)
			return conv
		}
	}
	return &conversation{tools: slices.Clone(req.Tools)}
}

// put keeps a conversation that has grown to these messages, and to a request of this size.
func (cs *conversations) put(conv *conversation, messages []llm.Message, size int) {
	for _, m := range messages[len(conv.messages):] {
		conv.messages = append(conv.messages, copyMessage(m))
	}
	conv.size = size
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for len(cs.kept) == maxConversations || len(cs.kept) > 0 && cs.size+size > maxRemembered {
		cs.remove(0)
	}
	cs.kept = append(cs.kept, conv)
	cs.size += size
}

func (cs *conversations) remove(i int) {
	cs.size -= cs.kept[i].size
	cs.kept = slices.Delete(cs.kept, i, i+1)
}
