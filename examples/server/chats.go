package main

import (
	"context"
	"errors"
	"log"
	"sync"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/llm"
)

// chats drives each chat's turns, one at a time. A chat is one journal in the store.
type chats struct {
	agent *fsm.Agent
	store journal.Store

	mu     sync.Mutex
	atWork map[string]*turn
}

func newChats(agent *fsm.Agent, store journal.Store) *chats {
	return &chats{agent: agent, store: store, atWork: map[string]*turn{}}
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

func (c *chats) takeTurn(ctx context.Context, id string, m message, opts ...fsm.Option) (*fsm.Result, error) {
	j := c.store.Journal(id)
	opts = append(opts, fsm.WithAttachments(m.attachments...))
	if _, err := c.standing(ctx, id); errors.Is(err, errNoChat) {
		result, err := c.agent.Run(ctx, m.text, append(opts, fsm.WithJournal(j))...)
		return &result, err
	}
	result, err := c.agent.Resume(ctx, j, append(opts, fsm.WithPrompt(m.text))...)
	if errors.Is(err, fsm.ErrCallsWait) {
		return nil, fsm.Steer(ctx, j, m.text, m.attachments...)
	}
	return &result, err
}

// resume drives a chat's turn on, unless one is at work.
func (c *chats) resume(ctx context.Context, id string, opts ...fsm.Option) (*fsm.Result, error) {
	t, isNew := c.begin(id)
	if !isNew {
		return nil, journal.ErrLocked
	}
	defer t.end()
	if _, err := c.standing(ctx, id); err != nil {
		return nil, err
	}
	result, err := c.agent.Resume(ctx, c.store.Journal(id), append(opts, fsm.WithInbox(t.inbox))...)
	return &result, err
}

var errNoChat = errors.New("there is no such chat")

// standing returns where a chat stands, whichever process has it.
func (c *chats) standing(ctx context.Context, id string) (*fsm.Result, error) {
	j := c.store.Journal(id)
	if records, err := j.Records(ctx); err == nil && len(records) == 0 {
		return nil, errNoChat
	}
	result, err := fsm.Inspect(ctx, j)
	return &result, err
}

// finishStopped takes up the turns that a drain or a crash has left, until running ends.
// All processes may try the same turn, since only one can own it.
func (c *chats) finishStopped(running context.Context, every time.Duration) {
	var turns sync.WaitGroup
	defer turns.Wait()
	for running.Err() == nil {
		stopped, err := c.store.List(running, journal.Query{Status: "stopped"})
		if err != nil && running.Err() == nil {
			log.Print(err)
		}
		for _, run := range stopped {
			turns.Go(func() {
				_, err := c.resume(context.WithoutCancel(running), run.ID)
				if err != nil && !errors.Is(err, journal.ErrLocked) && !errors.Is(err, fsm.ErrDrained) {
					log.Printf("chat %s: %v", run.ID, err)
				}
			})
		}
		select {
		case <-running.Done():
		case <-time.After(every):
		}
	}
}
