package temporal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"go.temporal.io/sdk/activity"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
)

// activities is one worker's side of all runs.
type activities struct {
	agent    *fsm.Agent
	journal  func(runID string) fsm.Journal
	policy   policySource
	sessions sessions
}

// work is what an activity does to a run that stands where its workflow thinks.
type work func(ctx context.Context, s *session, t task, out *outcome) error

func (a *activities) all() map[string]func(context.Context, task) (outcome, error) {
	return map[string]func(context.Context, task) (outcome, error){
		openActivity:    a.open,
		promptActivity:  a.attempt(a.prompt),
		steerActivity:   a.attempt(evenIfUnfit(a.steer)),
		requestActivity: a.attempt(opened(request)),
		approveActivity: a.attempt(opened(approve)),
		readActivity:    a.attempt(opened(perform)),
		actActivity:     a.attempt(opened(perform)),
		lostActivity:    a.attempt(opened(perform)),
		handOffActivity: a.attempt(opened(handOff)),
		cancelActivity:  a.attempt(evenIfUnfit(cancel)),
		// sync only reports, from a worker that could go on with the run.
		syncActivity: a.attempt(func(_ context.Context, s *session, _ task, _ *outcome) error {
			_, _, err := s.Open()
			return err
		}),
	}
}

// attempt makes work safe to try any number of times, also at once. If the journal
// is ahead of the workflow, an earlier attempt has done some or all of the work,
// and this one only reports that. Otherwise it appends from the workflow's place
// on, and never looks at the journal again: of two attempts, the second to append
// fails there, before any side effect.
func (a *activities) attempt(w work) func(context.Context, task) (outcome, error) {
	return func(ctx context.Context, t task) (out outcome, err error) {
		info := activity.GetInfo(ctx)
		ctx, stop := keepAlive(ctx, info.ActivityType.Name == actActivity)
		defer stop()
		s, err := a.sessionAt(ctx, t.place)
		if err != nil {
			return outcome{}, err
		}
		if len(s.news) == 0 {
			s.SetResumed(t.Resumed || info.Attempt > 1)
			if err := w(ctx, s, t, &out); err != nil {
				return outcome{}, err
			}
		}
		result := s.Result()
		out.Records = fitReport(s.news)
		if result.State.Ended() || len(out.Waiting) > 0 || out.SubAgent {
			out.Words = fitWords(result)
			out.Words.Clipped = fitWaiting(out.Waiting) || out.Words.Clipped
		}
		if !result.State.Ended() {
			a.sessions.put(s)
		}
		return out, nil
	}
}

// open returns the state of a machine that has applied the journal's outlines.
// The task has a request if the run is meant to be new.
func (a *activities) open(ctx context.Context, t task) (out outcome, err error) {
	ctx, stop := keepAlive(ctx, false)
	defer stop()
	s, err := a.sessionAt(ctx, t.place)
	if err != nil {
		return outcome{}, err
	}
	result := s.Result()
	switch {
	case t.Request != nil && s.seq > 0:
		return outcome{}, refusal("the store already holds a run %q", t.Root)
	case t.Request == nil && s.seq == 0:
		return outcome{}, refusal("the store holds no run %q", t.Root)
	case result.Config.Parent != "" && len(t.Calls) == 0:
		return outcome{}, refusal("%s is a sub-agent; go on with its parent, %s", t.Root, result.Config.Parent)
	}
	machine := fsm.NewMachine()
	for _, rec := range s.news {
		if err := machine.Apply(rec); err != nil {
			return outcome{}, fmt.Errorf("record %d: %w", rec.Seq, err)
		}
	}
	out.Seq = s.seq
	out.Words = fitWords(result)
	out.Machine, err = json.Marshal(machine)
	a.sessions.put(s)
	return out, err
}

// opened is for work that needs the agent's models and tools.
func opened(w work) work {
	return func(ctx context.Context, s *session, t task, out *outcome) error {
		if _, _, err := s.Open(); err != nil {
			return err
		}
		return s.Observe(ctx, func() error { return w(ctx, s, t, out) })
	}
}

// evenIfUnfit is for work that any worker can do. A run that none can go on with must
// still take a message, and be ended.
func evenIfUnfit(w work) work {
	return func(ctx context.Context, s *session, t task, out *outcome) error {
		if _, _, err := s.Open(); err != nil {
			return w(ctx, s, t, out)
		}
		return s.Observe(ctx, func() error { return w(ctx, s, t, out) })
	}
}

func (a *activities) prompt(ctx context.Context, s *session, t task, out *outcome) error {
	open := openRecorded
	if s.seq == 0 {
		open = a.openNew
	}
	warnings, err := open(ctx, s, t)
	if err != nil && t.Stop && s.seq > 0 {
		return nil // The run is being cancelled, which must not wait for another worker.
	}
	if err != nil {
		return err
	}
	out.Warnings = warnings
	text, attachments, err := a.unpack(ctx, t.Request, s.seq > 0 && !s.Result().State.Ended(), out)
	if err != nil {
		return err
	}
	return s.Observe(ctx, func() error { return s.Prompt(ctx, text, attachments...) })
}

func openRecorded(_ context.Context, s *session, _ task) ([]string, error) {
	_, warnings, err := s.Open()
	return fitWarnings(warnings), err
}

func (a *activities) openNew(ctx context.Context, s *session, t task) ([]string, error) {
	if err := t.Request.check(); err != nil {
		return nil, refusal("%v", err)
	}
	var opts []fsm.Option
	base, warnings := a.policy.current(ctx, a.agent)
	if base != nil {
		opts = append(opts, fsm.WithPolicyOf(*base))
	}
	opts = append(opts, fsm.WithRunID(t.Root), fsm.WithPolicy(t.Request.Policy))
	for key, value := range t.Request.Meta {
		opts = append(opts, fsm.WithMeta(key, value))
	}
	_, repairs, err := s.Open(opts...)
	if err != nil {
		return nil, refusal("%v", err)
	}
	return append(warnings, fitWarnings(repairs)...), nil
}

func (a *activities) steer(ctx context.Context, s *session, t task, out *outcome) error {
	text, attachments, err := a.unpack(ctx, t.Request, true, out)
	if err == nil {
		_, err = s.Record(ctx, fsm.Event{Kind: fsm.EventSteer, Text: text, Attachments: attachments})
	}
	return err
}

func perform(ctx context.Context, s *session, _ task, _ *outcome) error { return s.Perform(ctx, nil) }

func request(ctx context.Context, s *session, _ task, _ *outcome) error {
	err := s.Perform(ctx, nil)
	if tooMany, ok := errors.AsType[*tooManyCalls](err); ok {
		_, err = s.Record(ctx, fsm.Event{Kind: fsm.EventError, Err: &llm.Error{Class: llm.RejectedCall, Message: tooMany.Error()}})
	}
	return err
}

func approve(ctx context.Context, s *session, t task, out *outcome) error {
	decisions := map[string]fsm.Decision{}
	for id, d := range t.Decisions {
		if d.Approved {
			decisions[id] = fsm.Approve()
		} else {
			decisions[id] = fsm.Deny(d.Reason)
		}
	}
	err := s.Perform(ctx, decisions)
	out.Waiting = s.Result().Waiting
	return err
}

// handOff makes a sub-agent ready for its workflow, or records how it has ended.
func handOff(ctx context.Context, s *session, t task, out *outcome) error {
	if t.Stop {
		return s.Abandon(ctx)
	}
	before := s.Machine().Pending()[0]
	err := s.Perform(ctx, nil)
	after := s.Machine().Pending()[0]
	out.SubAgent = after.Kind == fsm.EffectCall && after.Index == before.Index
	return err
}

func cancel(ctx context.Context, s *session, _ task, _ *outcome) error { return s.Cancel(ctx) }
