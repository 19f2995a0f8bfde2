package main

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/llm"
)

// chats drives each chat's turns, one at a time. A chat is one journal in dir.
type chats struct {
	agent *fsm.Agent
	dir   string

	mu     sync.Mutex
	atWork map[string]*turn
}

// turn is one request's hold on a chat.
type turn struct {
	inbox *fsm.Inbox
	over  context.Context
	end   func()
}

type message struct {
	text        string
	attachments []llm.Attachment
}

// begin returns a new turn, which the caller must end, or else the one that is at work.
func (c *chats) begin(id string) (t *turn, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.atWork[id]; t != nil {
		return t, false
	}
	over, markOver := context.WithCancel(context.Background())
	c.atWork[id] = &turn{inbox: fsm.NewInbox(), over: over, end: func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.atWork, id)
		markOver()
	}}
	return c.atWork[id], true
}

// say gives a chat a message. The result is nil if that joined an earlier turn.
func (c *chats) say(ctx context.Context, id string, m message, stream fsm.Option) (*fsm.Result, error) {
	for ctx.Err() == nil {
		t, isNew := c.begin(id)
		if isNew {
			defer t.end()
			return c.takeTurn(ctx, id, m, stream, fsm.WithInbox(t.inbox))
		}
		// If that turn fails before its run begins, only its end releases the message.
		err := t.inbox.Send(t.over, m.text, m.attachments...)
		if !errors.Is(err, fsm.ErrNotRunning) && !errors.Is(err, context.Canceled) {
			return nil, err
		}
		<-t.over.Done()
	}
	return nil, ctx.Err()
}

func (c *chats) takeTurn(ctx context.Context, id string, m message, opts ...fsm.Option) (_ *fsm.Result, err error) {
	j, err := journal.Open(c.path(id))
	if errors.Is(err, fs.ErrNotExist) {
		j, err = journal.Create(c.path(id))
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, j.Close()) }()

	// A crash can leave a journal that was made, and holds nothing yet.
	records, err := j.Records(ctx)
	if err != nil {
		return nil, err
	}
	opts = append(opts, fsm.WithAttachments(m.attachments...))
	if len(records) == 0 {
		result, err := c.agent.Run(ctx, m.text, append(opts, fsm.WithJournal(j))...)
		return &result, err
	}
	result, err := c.agent.Resume(ctx, j, append(opts, fsm.WithPrompt(m.text))...)
	if errors.Is(err, fsm.ErrCallsWait) {
		return nil, fsm.Steer(ctx, j, m.text, m.attachments...)
	}
	return &result, err
}

// approve lets a waiting call run, and drives the rest of its turn.
func (c *chats) approve(ctx context.Context, id, call string, stream fsm.Option) (_ *fsm.Result, err error) {
	t, isNew := c.begin(id)
	if !isNew {
		return nil, journal.ErrLocked
	}
	defer t.end()
	j, err := journal.Open(c.path(id))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	result, err := c.agent.Resume(ctx, j, fsm.WithDecision(call, fsm.Approve()), fsm.WithInbox(t.inbox), stream)
	if errors.As(err, new(*fsm.NotWaitingError)) {
		return nil, err
	}
	return &result, err
}

func (c *chats) path(id string) string { return filepath.Join(c.dir, id+".jsonl") }
