package fsm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// A move is the machine's answer to one event, up to the taking of its edges.
// Deciding and applying share it, and so cannot drift apart: they differ only in
// whether verdicts come from the guards or from the record.
type move struct {
	*memory // the machine's own, or a copy
	setup   *setup
	at      states.State
	rec     *Record
	mode    mode
	err     error

	obeyed    int              // how many of rec's verdicts
	veto      transitions.Edge // what a stop guard wants in place of finish or fail
	summaries []guards.Summary // of the step's calls, once their results are in
	// spare is room for the edges of the next records, which share one allocation.
	spare []transitions.Transition
}

type mode uint8

const (
	deciding mode = 1 << iota // ask the guards
	onCopy                    // leave the machine's memory as it is
)

// plan works out m.move, and fills in rec as it goes. Deciding cannot fail once
// the event is known to fit, so it needs no copy to be safe.
func (m *Machine) plan(rec *Record, mode mode) error {
	at := m.State()
	misfit := func(err error) error { return &MisfitError{rec.Kind, at, err.Error()} }
	if mode&deciding != 0 {
		clean(&rec.Event)
	} else if rec.Seq != m.mem.Seq+1 {
		return misfit(fmt.Errorf("it is record %d, and record %d is due", rec.Seq, m.mem.Seq+1))
	}
	if err := m.fit(&rec.Event, at); err != nil {
		return misfit(err)
	}
	setup := m.setup
	if rec.Kind == EventConfigure {
		var err error
		if setup, err = m.setUp(rec.Config); err != nil {
			return err
		}
	}
	if mode&deciding != 0 && setup.missing != "" {
		return fmt.Errorf("the run needs the guard %q, which is missing", setup.missing)
	}

	mv := &m.move
	*mv = move{memory: &m.mem, setup: setup, at: at, rec: rec, mode: mode, summaries: mv.summaries[:0], spare: mv.spare}
	if mode&onCopy != 0 {
		mv.memory = m.mem.clone()
	}
	recorded := rec.Edges
	mv.Seq++
	rec.Seq, rec.Edges, rec.Reason, rec.Cause = mv.Seq, nil, "", ""
	mv.absorb(&rec.Event)
	mv.advance()
	rec.Edges, mv.spare = slices.Clip(rec.Edges), mv.spare[len(rec.Edges):]
	if mode&deciding == 0 && mv.err == nil && (mv.obeyed != len(rec.Verdicts) || !slices.Equal(rec.Edges, recorded)) {
		mv.err = errors.New("its edges do not follow from its verdicts")
	}
	if mv.err != nil {
		return misfit(mv.err)
	}
	return nil
}

// absorb takes in what the event says.
func (mv *move) absorb(ev *Event) {
	mv.tick(ev)
	totals := &mv.View.Totals
	switch ev.Kind {
	case EventConfigure:
		ev.Config = &mv.setup.Config
		mv.configure(ev.Config)
		mv.consult(transitions.CallHook, mv.judgeReconfigured)
	case EventPrompt:
		mv.prompt(ev)
	case EventReply:
		mv.reply(ev)
	case EventError:
		mv.View.Step, mv.Delay = guards.Step{Err: ev.Err}, 0
		mv.View.Streaks.Failures++
		mv.stop()
	case EventApproval:
		mv.Status[ev.Index-1] = cleared
		mv.consult(transitions.CallHook, mv.judgeApproval)
	case EventStart:
		mv.Status[ev.Index-1] = started
	case EventResult:
		c := &mv.View.Step.Calls[ev.Index-1]
		c.Result.Text, c.Result.IsError, c.Missing = ev.Result.Text, ev.Result.IsError, ev.Missing
		mv.Status[ev.Index-1] = answered
		totals.Usage = totals.Usage.Add(ev.Usage)
	case EventLost:
		mv.consult(transitions.CallHook, mv.judgeLost)
	case EventCancel:
		totals.Usage = totals.Usage.Add(mv.setup.priced(ev.Usage, mv.View.Model))
		mv.end(states.Cancelled, "the run was cancelled")
	case EventForget:
		mv.forget(totals.Steps + 1)
	}
	if ev.Step = totals.Steps; ev.Kind == EventError {
		ev.Step++
	}
}

// advance takes every edge that has become possible.
func (mv *move) advance() {
	if mv.at == states.TPre && !mv.halted() && !slices.Contains(mv.Status, waiting) {
		mv.take(transitions.Run)
	}
	if mv.at == states.Tool && (mv.halted() || mv.firstOpen() < 0) {
		// A cancelled step's results pass the guards too: the model will read
		// them if the run is resumed.
		mv.summarise()
		mv.consult(transitions.ResultHook, mv.judgeResults)
		mv.weigh()
		if !mv.halted() {
			mv.take(transitions.Return)
		}
	}
	if mv.at == states.Wait && len(mv.rec.Edges) > 0 {
		mv.consult(transitions.RequestHook, mv.judgeRequest)
	}
	if mv.halted() {
		mv.consult(transitions.CallHook, mv.judgeOpenCalls)
		mv.take(transitions.Halt)
	}
}

func (mv *move) take(edge transitions.Edge) {
	to := targets[edge]
	const mostEdges = 4 // call, run, return, halt
	if mv.rec.Edges == nil {
		if len(mv.spare) < mostEdges {
			mv.spare = make([]transitions.Transition, 32)
		}
		mv.rec.Edges = mv.spare[:0]
	}
	mv.rec.Edges = append(mv.rec.Edges, transitions.Transition{Edge: edge, From: mv.at, To: to})
	mv.at = to
}

// end sets why the run ends. The first reason stands.
func (mv *move) end(reason states.Reason, cause string) {
	if mv.rec.Reason == "" {
		mv.rec.Reason, mv.rec.Cause = reason, cause
	}
}

// halted reports whether the halt edge is still to be taken.
func (mv *move) halted() bool { return mv.rec.Reason != "" && !mv.at.Ended() }

// tick counts the time since the last event, unless the run was at rest.
func (mv *move) tick(ev *Event) {
	rested := ev.Resumed || ev.Kind == EventConfigure || ev.Kind == EventPrompt || mv.at == states.TPre
	if ev.Elapsed > 0 {
		mv.View.Totals.Elapsed += ev.Elapsed
	} else if !rested && !mv.Time.IsZero() && ev.Time.After(mv.Time) {
		mv.View.Totals.Elapsed += ev.Time.Sub(mv.Time)
	}
	mv.Time = ev.Time
}

func (mv *move) configure(c *Config) {
	v := &mv.View
	if mv.Config != nil && !slices.Equal(mv.Config.Models, c.Models) {
		v.Model, v.Streaks.Retries, mv.Delay = 0, 0, 0
	}
	mv.Config = c
	v.Meta, v.HasTools, v.Models = c.Meta, len(c.Tools) > 0 || c.Shadow, max(len(c.Models), 1)
}

func (mv *move) prompt(ev *Event) {
	mv.Prompted = true
	v := &mv.View
	for _, msg := range ev.History {
		for _, r := range msg.Results {
			v.Bulk = addBulk(v.Bulk, 0, r)
		}
	}
	if ev.Text != "" {
		v.Prompt, v.Model, v.Streaks, v.Recent = ev.Text, 0, guards.Streaks{}, nil
		v.Totals.PromptSteps, v.Totals.PromptNudges = 0, 0
		mv.Latest, mv.Delay = latestCall{}, 0
	}
	mv.take(transitions.Prompt)
}

func (mv *move) reply(ev *Event) {
	r, v := ev.Reply, &mv.View
	v.Step, mv.Delay = guards.Step{Text: r.Text, Stop: r.Stop, Checks: ev.Checks}, 0
	v.Totals.Steps++
	v.Totals.PromptSteps++
	v.Totals.Usage = v.Totals.Usage.Add(mv.setup.priced(r.Usage, v.Model))
	v.Totals.Context = r.Usage.Tokens()
	v.Streaks.Failures, v.Streaks.Retries = 0, 0
	if v.Streaks.Pauses++; r.Stop != llm.Paused {
		v.Streaks.Pauses = 0
	}
	if len(r.Calls) == 0 || r.Stop == llm.Refusal {
		mv.stop()
		return
	}
	v.Totals.Calls += len(r.Calls)
	v.Streaks.Nudges = 0
	v.Step.Calls, mv.Status = make([]guards.Call, len(r.Calls)), make([]status, len(r.Calls))
	for i, c := range r.Calls {
		v.Step.Calls[i] = mv.count(i+1, c)
	}
	mv.take(transitions.Call)
	mv.consult(transitions.CallHook, mv.judgeCalls)
}

// count compares a call with the one before it.
func (mv *move) count(index int, c llm.Call) guards.Call {
	spec, before := mv.setup.spec(c.Name), mv.Latest
	sum := digest.Call(c.Name, c.Args, spec.IgnoreArgs)
	mv.Latest = latestCall{}
	if !spec.Polling {
		mv.Latest = latestCall{Name: c.Name, Digest: sum, SameCall: 1, SameTool: 1}
		if before.Digest == sum {
			mv.Latest.SameCall += before.SameCall
		}
		if before.Name == c.Name {
			mv.Latest.SameTool += before.SameTool
		}
	}
	return guards.Call{
		Index: index, Name: c.Name, Args: c.Args, Digest: sum, SameCall: mv.Latest.SameCall, SameTool: mv.Latest.SameTool,
		ReadOnly: spec.ReadOnly, Polling: spec.Polling, Approval: spec.Approval,
	}
}

// stop handles a request that ended without calls.
func (mv *move) stop() {
	mv.consult(transitions.StopHook, mv.judgeStop)
	switch s := &mv.View.Step; {
	case mv.halted():
	case mv.veto != "":
		mv.take(mv.veto)
	case s.Finishing():
		mv.end(states.Completed, "")
		mv.take(transitions.Finish)
	default:
		mv.end(failure(s))
		mv.take(transitions.Fail)
	}
}

func failure(s *guards.Step) (states.Reason, string) {
	switch {
	case s.Err != nil:
		return states.ModelError, s.Err.Message
	case s.Stop == llm.Refusal:
		return states.Refused, "the model refused"
	case s.Stop == llm.CutOff:
		return states.ModelError, "the reply was cut off at the token limit"
	case s.Stop == llm.Paused:
		return states.ModelError, "the provider kept pausing the reply"
	}
	return states.ModelError, "the reply was empty"
}
