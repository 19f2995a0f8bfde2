package fsm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// Session is one run without a loop: its machine, its conversation and its
// journal, kept in step. [Agent.Run] is a loop around one, and so is any other
// host. It is not safe for concurrent use. A host must:
//
//  1. [Session.Load] the records that the journal already holds;
//  2. [Session.Open] the session, if it has an agent;
//  3. ask [Machine.Next] what comes next, and do that with [Session.Prompt],
//     [Session.Perform] or [Session.Cancel], until the run ends or calls wait.
//
// A host that talks to the model and runs the tools itself needs no agent. It
// hands each thing that happens to [Session.Record], and obeys the verdicts.
type Session struct {
	machine *Machine
	conv    Conversation
	resumed bool // the time before the next record does not count
	secrets environ.Mask

	agent *Agent // nil for a host that only records
	options
	kit        *kit   // nil until the session is opened
	config     Config // what it was opened with
	configured bool   // the journal is known to hold that config
	warnings   []guards.Warning

	// path is empty for a top run. For a sub-agent it holds the id of each call that
	// leads to it, followed by a slash.
	path string
	// inheritedHistory is what the runs above a sub-agent have done before it starts.
	inheritedHistory *history.News
	// unseen is a record that the observers are shown when they next begin to watch.
	unseen *Record

	streamed strings.Builder // the latest request's text, as far as it has come
	waiting  []Waiting       // why the run pauses
	failure  error           // what lies behind the latest record, if that ended the run
}

// NewSession returns a session without an agent, whose first event is
// [EventConfigure]. If j is nil, it keeps no records.
func NewSession(j Journal, own ...guards.Guard) *Session {
	return &Session{machine: NewMachine(own...), secrets: environ.Secrets(), options: options{journal: cmp.Or[Journal](j, noJournal{}), guards: own}}
}

// Session returns a session with the agent's models, tools, guards and checks. If
// j is nil, it keeps no records.
func (a *Agent) Session(j Journal) *Session {
	s := a.newSession(nil)
	s.journal = cmp.Or[Journal](j, noJournal{})
	return s
}

func (a *Agent) newSession(opts []Option) *Session {
	s := &Session{machine: NewMachine(), secrets: environ.Secrets(), agent: a, options: a.options}
	s.addOptions(opts)
	return s
}

func (s *Session) addOptions(opts []Option) {
	for _, opt := range opts {
		opt(&s.options)
		s.customised = true
	}
	s.machine.own = s.guards
}

// Machine returns the session's machine. Read it, or load a saved state into it,
// but give events to the session.
func (s *Session) Machine() *Machine { return s.machine }

// Load applies records that are in the journal, and that the session has yet to see.
// If they change the run's config, the session must be opened again.
func (s *Session) Load(records []Record) error {
	for _, rec := range records {
		if err := s.machine.Apply(rec); err != nil {
			return fmt.Errorf("record %d: %w", s.machine.mem.Seq+1, err)
		}
		s.conv.apply(&rec)
		if rec.Kind == EventConfigure {
			s.close()
		}
	}
	s.dropSettled()
	return nil
}

// loadJournal loads all that the journal holds.
func (s *Session) loadJournal(ctx context.Context) error {
	records, err := despiteCancel(ctx, s.journal.Records)
	if err != nil {
		return err
	}
	s.resumed = len(records) > 0
	return s.Load(records)
}

// empty reports whether the run has no record yet.
func (s *Session) empty() bool { return s.machine.mem.Config == nil }

// SetResumed says whether the time before the next record is left out of the
// budget, as it should be if no process had the run.
func (s *Session) SetResumed(resumed bool) { s.resumed = resumed }

// Record has the machine decide on an event, writes the record down, and applies
// it. An event without a time happened now. After an error the session is as it was.
func (s *Session) Record(ctx context.Context, ev Event) (Record, error) {
	if err := s.write(ctx, &ev); err != nil {
		return Record{}, err
	}
	rec := s.machine.planned.rec
	s.observeRecord(ctx, &rec)
	return rec, nil
}

// record is Record for the session's own events, which come after any messages that
// have been sent to the run.
func (s *Session) record(ctx context.Context, ev Event) error {
	err := s.afterMessages(ctx, func() error { return s.write(ctx, &ev) })
	if err == nil {
		s.observeRecord(ctx, &s.machine.planned.rec)
	}
	return err
}

func (s *Session) write(ctx context.Context, ev *Event) error {
	if ev.Time.IsZero() {
		ev.Time = time.Now()
	}
	ev.Resumed = ev.Resumed || s.resumed
	s.redact(ev)
	s.look(ev)
	if s.kit != nil && s.machine.mayCompact(ev) {
		ev.Summarisable = s.conv.offersSummary(&s.machine.mem)
	}
	rec, err := s.machine.decide(ev)
	if err != nil {
		return err
	}
	if err := s.append(ctx, rec); err != nil {
		return err
	}
	if err := s.machine.commit(); err != nil {
		return err
	}
	s.conv.apply(rec)
	s.dropSettled()
	s.resumed = false
	s.failure = nil
	return nil
}

// Prompt adds a user turn. Without text or attachments it lets a stopped run go
// on, unless that ended in a way that only text can undo. While calls wait for
// approval, the error for a new turn wraps [ErrCallsWait].
func (s *Session) Prompt(ctx context.Context, text string, attachments ...llm.Attachment) error {
	text = captioned(text, attachments)
	if strings.TrimSpace(text) == "" {
		return s.goOn(ctx)
	}
	if s.machine.suspended() {
		if err := s.dropSuspended(ctx); err != nil {
			return err
		}
	}
	if err := s.configure(ctx); err != nil {
		return err
	}
	waiting, err := s.waitingCalls(ctx)
	if err != nil {
		return err
	}
	if len(waiting) > 0 {
		return errPromptNotSent
	}
	return s.recordPrompt(ctx, text, attachments...)
}

func (s *Session) goOn(ctx context.Context) error {
	mem := &s.machine.mem
	// A sub-agent's end is its result, on which its parent is free to act.
	answered := s.path != "" && mem.Reason != "" && mem.Reason != states.Cancelled
	if answered || mem.Reason.NeedsPrompt() {
		return nil
	}
	if s.machine.suspended() {
		if err := s.recordPrompt(ctx, ""); err != nil {
			return err
		}
	}
	// This is settled first, because a halt by the new config must stand.
	stopped := !mem.Prompted || s.machine.State().Ended()
	if err := s.configure(ctx); err != nil || !stopped {
		return err
	}
	return s.recordPrompt(ctx, "")
}

func (s *Session) recordPrompt(ctx context.Context, text string, attachments ...llm.Attachment) error {
	ev := Event{Kind: EventPrompt, Text: text, Attachments: attachments}
	if !s.machine.mem.Prompted {
		ev.History = s.history
	}
	return s.record(ctx, ev)
}

// Perform carries out the pending effects once, and records what came of them. It
// does not wait for a request's Delay. Decisions settle waiting calls by their ids,
// and [Session.Result] then has those that still wait. Any other id is passed over.
//
// It drives no sub-agent. It starts one, and leaves the call open for the host to
// drive [Session.Child]; performed again after that has ended, it records the result.
func (s *Session) Perform(ctx context.Context, decisions map[string]Decision) error {
	before := s.machine.Pending()
	if len(before) == 0 {
		return errNoPrompt
	}
	if err := s.configure(ctx); err != nil {
		return err
	}
	effects := s.machine.Pending()
	if effects[0].Kind != before[0].Kind || effects[0].Index != before[0].Index {
		return nil // A new config has changed what comes next, which the host must see.
	}
	s.decisions = decisions
	s.waiting = nil
	return s.perform(ctx, effects, nil)
}

var errNoPrompt = errors.New("the run has no prompt yet")

// perform carries out effects. If it meets a sub-agent, it hands that to drive.
func (s *Session) perform(ctx context.Context, effects []Effect, drive driver) error {
	switch e := &effects[0]; {
	case e.Kind == EffectFinished:
		return nil
	case e.Kind == EffectRequest, e.Kind == EffectSummary:
		return s.requestAfterMessages(ctx, e)
	case e.Kind == EffectApproval:
		return s.approve(ctx, effects)
	case e.Kind == EffectLost:
		return s.recordLost(ctx, e)
	case s.machine.handsOff(e):
		return s.handOff(ctx, e, drive)
	case e.ReadOnly:
		return s.read(ctx, effects)
	default:
		return s.act(ctx, e)
	}
}

// Cancel ends the run, and before it any sub-agent that is at work. If the run goes
// on without new text, so does that sub-agent. The session need not be open.
func (s *Session) Cancel(ctx context.Context) error {
	effects := s.machine.Pending()
	if len(effects) == 0 {
		return errNoPrompt
	}
	e := &effects[0]
	if e.Kind == EffectFinished {
		return nil
	}
	ev := Event{Kind: EventCancel}
	if s.machine.handsOff(e) && e.Rerun {
		found, err := s.cancelChild(ctx, e)
		if err != nil {
			return err
		}
		if found {
			ev.Step = e.Step
			ev.Index = e.Index
		}
	}
	return s.recordCancel(ctx, ev)
}

func (s *Session) recordCancel(ctx context.Context, ev Event) error {
	err := s.record(ctx, ev)
	s.failure = cancellation(ctx)
	return err
}

// cancellation returns the context's error, with its cause if that says more.
func cancellation(ctx context.Context) error {
	if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
		return errors.Join(ctx.Err(), cause)
	}
	return ctx.Err()
}
