// Package llmtest tests agents without a network or a key. [Script] and [Load]
// make a model that plays given turns, [Playback] one that plays a recorded run,
// and [NewServer] serves any model on loopback as the real APIs would.
package llmtest

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentfsm/agentfsm/llm"
)

// Turn is what a scripted model does with one request: it waits, streams the
// reply's text, and returns the error if there is one, or else the reply.
type Turn struct {
	Reply llm.Reply
	Err   error
	Delay time.Duration
}

// Say is a turn that answers with text.
func Say(text string) Turn { return Turn{Reply: llm.Reply{Text: text}} }

// Call is a turn that calls one tool. args is sent as it is, valid JSON or not.
func Call(name, args string) Turn { return Calls(llm.Call{Name: name, Args: args}) }

// Calls is a turn that makes several calls at once.
func Calls(calls ...llm.Call) Turn { return Turn{Reply: llm.Reply{Calls: calls}} }

// Fail is a turn that fails with an [*llm.Error].
func Fail(class llm.Class, message string) Turn {
	return Turn{Err: &llm.Error{Class: class, Message: message}}
}

// Model is a scripted [llm.Model]. When its turns run out the last one repeats,
// so that a nudged agent ends. It is safe for concurrent use.
type Model struct {
	info llm.ModelInfo
	// answer returns the turn for a request. It is called with mu held.
	answer   func(llm.Request) Turn
	playback *playback // nil for a script

	mu       sync.Mutex
	requests []llm.Request
}

// Script returns a model that answers its nth request with the nth turn. With no
// turns, every reply is empty.
func Script(turns ...Turn) *Model {
	if len(turns) == 0 {
		turns = []Turn{{}}
	}
	turns = slices.Clone(turns)
	m := &Model{info: llm.ModelInfo{API: "script", Name: "script"}}
	m.answer = func(llm.Request) Turn { return turns[min(len(m.requests), len(turns)-1)] }
	return m
}

// Complete plays one turn.
func (m *Model) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) {
	if err := ctx.Err(); err != nil {
		return llm.Reply{}, err
	}
	turn := m.next(req)
	if turn.Delay > 0 {
		select {
		case <-time.After(turn.Delay):
		case <-ctx.Done():
			return llm.Reply{}, ctx.Err()
		}
	}
	if req.OnText != nil {
		for word := range strings.SplitAfterSeq(turn.Reply.Text, " ") {
			if word != "" {
				req.OnText(word)
			}
		}
	}
	if turn.Err != nil {
		return llm.Reply{}, turn.Err
	}
	turn.Reply.Calls = slices.Clone(turn.Reply.Calls)
	return turn.Reply, nil
}

func (m *Model) next(req llm.Request) Turn {
	m.mu.Lock()
	defer m.mu.Unlock()
	turn := m.answer(req)
	req.OnText = nil
	m.requests = append(m.requests, req)
	return turn
}

// Requests returns the requests so far, in order, without their OnText.
func (m *Model) Requests() []llm.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Describe gives the API as "script" or "playback". A loaded script's name is the
// absolute path of its file, and a playback's the id of the recorded run.
func (m *Model) Describe() llm.ModelInfo { return m.info }
