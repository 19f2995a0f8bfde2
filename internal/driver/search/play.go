package search

import (
	"regexp"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/condition"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
	"github.com/agentfsm/agentfsm/transitions"
)

// This file drives a machine as a live agent would, and lets the caller choose whatever
// a model, a tool, a check or a person would.

// A position is a machine, with what has really happened in its run. Properties are held
// to that, and not to what the machine believes.
type position struct {
	machine *fsm.Machine
	pending fsm.Effect // the first thing that the machine waits for

	history        history.History // for rules
	earlier        []Call          // for functions
	prompt, answer string
	approved       [mostCalls + 1]bool // by the index of the step's calls
	pauses         int                 // the answers and the later prompts

	matches []match // of the latest event
	records []*fsm.Record
}

// mostCalls is how many calls a reply may have.
const mostCalls = 2

// A match says that a property is true of a moment, and why.
type match struct {
	probe *probe
	why   string
}

func (p *position) clone() *position {
	clone := *p
	clone.machine = p.machine.Clone()
	return &clone
}

// rests reports whether a turn is over, so that the model or the user has the next move.
func (p *position) rests() bool {
	return p.pending.Kind != fsm.EffectApproval && p.pending.Kind != fsm.EffectCall
}

// choices returns how many things can happen next, and the event of each. At rest, those
// are the replies with so many calls, and for none also the user's prompts.
func (s *Search) choices(p *position, calls int) (int, func(choice int) fsm.Event) {
	e := p.pending
	switch {
	case e.Kind == fsm.EffectApproval:
		return 2, func(choice int) fsm.Event {
			return fsm.Event{Kind: fsm.EventApproval, Step: e.Step, Index: e.Index, Approved: choice == 0}
		}
	case e.Kind == fsm.EffectCall:
		return s.outcomes(e)
	case calls == 0:
		return s.sayings(e)
	case e.Kind != fsm.EffectRequest:
		return 0, nil
	}
	n := len(s.calls)
	if calls == 1 {
		return n, func(choice int) fsm.Event { return replyWith(s.calls[choice]) }
	}
	return n * n, func(choice int) fsm.Event { return replyWith(s.calls[choice/n], s.calls[choice%n]) }
}

func replyWith(calls ...llm.Call) fsm.Event {
	return fsm.Event{Kind: fsm.EventReply, Reply: &llm.Reply{Calls: calls}}
}

// outcomes are a call's results, its errors, and the death of the process. A call that is
// safe to repeat would only run again after that, and so has no such outcome.
func (s *Search) outcomes(e fsm.Effect) (int, func(int) fsm.Event) {
	tool := s.world.Tools[e.Tool]
	results := len(tool.Results) + len(tool.Errors)
	count := results
	isIdempotent := func(spec tools.Spec) bool { return spec.Name == e.Tool && spec.Idempotent }
	if !e.ReadOnly && !slices.ContainsFunc(s.config.Tools, isIdempotent) {
		count++
	}
	return count, func(choice int) fsm.Event {
		if choice == results {
			return fsm.Event{Kind: fsm.EventLost, Step: e.Step, Index: e.Index}
		}
		return fsm.Event{Kind: fsm.EventResult, Step: e.Step, Index: e.Index, Result: tool.result(choice)}
	}
}

// sayings are each answer with each outcome of its checks, and then each prompt. The user
// need not wait for the run to end.
func (s *Search) sayings(e fsm.Effect) (int, func(int) fsm.Event) {
	answers := 0
	if e.Kind == fsm.EffectRequest {
		answers = len(s.world.Answers) << len(e.Checks)
	}
	return answers + len(s.world.Prompts), func(choice int) fsm.Event {
		if choice >= answers {
			return fsm.Event{Kind: fsm.EventPrompt, Text: s.world.Prompts[choice-answers]}
		}
		ev := fsm.Event{Kind: fsm.EventReply, Reply: &llm.Reply{Text: s.world.Answers[choice>>len(e.Checks)]}}
		if !ev.Reply.Final() {
			return ev
		}
		for i, name := range e.Checks {
			fails := choice&(1<<i) != 0
			ev.Checks = append(ev.Checks, guards.Check{Name: name, Passed: !fails})
		}
		return ev
	}
}

// play lets an event happen. If a call is then free to run, it starts.
func (s *Search) play(p *position, ev fsm.Event) error {
	p.matches = nil
	s.remember(p, &ev)
	if err := s.record(p, ev); err != nil {
		return err
	}
	e := p.machine.Pending()[0]
	p.pending = e
	if p.machine.State() == states.Done {
		s.watch(p, Run{Done: true, Answer: p.answer})
	}
	if e.Kind != fsm.EffectCall {
		return nil
	}
	s.watch(p, Run{Call: p.running()})
	if e.ReadOnly {
		return nil
	}
	return s.record(p, fsm.Event{Kind: fsm.EventStart, Step: e.Step, Index: e.Index})
}

func (p *position) running() Call {
	return Call{Tool: p.pending.Tool, Args: p.pending.Args, Approved: p.approved[p.pending.Index]}
}

// remember notes what really happens in an event.
func (s *Search) remember(p *position, ev *fsm.Event) {
	switch ev.Kind {
	case fsm.EventPrompt:
		if p.prompt != "" {
			p.pauses++
		}
		p.prompt = ev.Text
		p.history = p.history.WithText(ev.Text)
	case fsm.EventReply:
		clear(p.approved[:])
		if len(ev.Reply.Calls) == 0 {
			p.pauses++
		}
		if ev.Reply.Final() {
			p.answer = ev.Reply.Text
		}
	case fsm.EventApproval:
		p.approved[ev.Index] = ev.Approved
	case fsm.EventResult, fsm.EventLost:
		call := p.running()
		call.Lost = ev.Kind == fsm.EventLost
		if !call.Lost {
			call.Result = ev.Result.Text
			call.Failed = ev.Result.IsError
		}
		if s.hasFuncs {
			p.earlier = append(slices.Clip(p.earlier), call)
		}
		if !call.Failed {
			p.history = p.history.WithCall(history.Call{Tool: call.Tool, Args: call.Args, Result: call.Result, Step: ev.Step, Index: ev.Index, InDoubt: call.Lost})
		}
	}
}

// ruleKey finds in a verdict's cause which rule has decided.
var ruleKey = regexp.MustCompile(`rules\.\d+`)

// record gives the machine an event, and ticks off the rules and phases that come into play.
func (s *Search) record(p *position, ev fsm.Event) error {
	phase := p.machine.Phase()
	rec, err := p.machine.Step(ev)
	if err != nil {
		return err
	}
	p.records = append(slices.Clip(p.records), &rec)
	for _, v := range rec.Verdicts {
		if v.Hook == transitions.RequestHook && v.Phase != "" {
			s.spent[phase] = true
		}
		if v.Action == guards.Enter {
			s.reached[v.Phase] = true
		} else if v.Guard == ruleGuard {
			s.matched[titled(ruleKey.FindString(v.Cause), v.Rule)] = true
		}
	}
	return nil
}

// watch shows a moment to the probes that have yet to find their run.
func (s *Search) watch(p *position, run Run) {
	run.Earlier = slices.Clip(p.earlier)
	run.Prompt = p.prompt
	run.Phase = p.machine.Phase()
	facts := &condition.Facts{Tool: run.Call.Tool, Answer: run.Answer, Prompt: run.Prompt, Phase: run.Phase, Meta: s.config.Meta, History: p.history}
	for _, probe := range s.probes {
		if probe.Calls != nil {
			continue
		}
		if why, matched := probe.matches(run, facts); matched {
			p.matches = append(p.matches, match{probe, why})
		}
	}
	for _, allow := range s.allows {
		if !s.matched[allow.Name] {
			_, s.matched[allow.Name] = allow.matches(run, facts)
		}
	}
}
