package replay

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/transcript"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/llm"
)

func fromTranscript(t transcript.Run) Run {
	run := Run{Source: t.Source, Index: t.Index, Format: t.Format, Meta: t.Meta, foreign: t}
	for _, w := range t.Warnings {
		run.Warnings = append(run.Warnings, w.String())
	}
	return run
}

// shadow drives a machine along a recording. After an error it does nothing.
type shadow struct {
	machine *fsm.Machine
	see     func(*fsm.Record)
	rec     fsm.Record // the latest, kept here so that it is not allocated anew
	err     error
}

// spares holds shadows to be used again. Most recorded runs are so short that to
// build a machine costs as much as several of their steps.
var spares = sync.Pool{New: func() any { return &shadow{machine: fsm.NewMachine()} }}

func newShadow(own []guards.Guard, see func(*fsm.Record)) *shadow {
	s := spares.Get().(*shadow)
	s.machine.Reset(own...)
	s.see, s.err = see, nil
	return s
}

func (s *shadow) release() { spares.Put(s) }

func (s *shadow) step(ev fsm.Event) {
	if s.err != nil {
		return
	}
	if s.rec, s.err = s.machine.Step(ev); s.err == nil {
		s.see(&s.rec)
	}
}

// follow feeds the machine another agent's transcript.
func (s *shadow) follow(r *Run, p guards.Policy, own []string) {
	if p.Nudge.OnFinish == nil {
		p.Nudge.OnFinish = new(false)
	}
	if slices.ContainsFunc(r.foreign.Turns, waits) { // most runs are spared the cost of a larger policy
		p = envelope.WithWaitTools(p)
	}
	config := &fsm.Config{Policy: p, Guards: own, System: r.foreign.System, Shadow: true}
	if len(own) > 0 { // no built-in guard reads it
		config.Meta = r.plainMeta()
	}
	if len(p.Budget.Prices) > 0 {
		config.Models = []llm.ModelInfo{{Name: r.model()}}
	}
	s.step(fsm.Event{Kind: fsm.EventConfigure, Config: config})

	step, prompted := 0, false
	for i := range r.foreign.Turns {
		switch t := &r.foreign.Turns[i]; {
		case t.Kind == transcript.Prompt:
			prompted = true
			s.step(fsm.Event{Kind: fsm.EventPrompt, Text: t.Text})
		case t.Kind == transcript.Reply:
			step++
			s.reply(step, t)
		case prompted:
			s.step(fsm.Event{Kind: fsm.EventForget})
		}
	}
}

// waits reports whether a turn calls one of a coding agent's own wait tools.
func waits(t transcript.Turn) bool {
	return slices.ContainsFunc(t.Reply.Calls, func(c llm.Call) bool { return envelope.Waits(envelope.Call(c).Name) })
}

func (s *shadow) reply(step int, t *transcript.Turn) {
	reply := &t.Reply
	if len(reply.Calls) > 0 && reply.Stop == llm.Refusal {
		// The machine drops a refusal's calls, but the recorded agent made them.
		reply = new(*reply)
		reply.Stop = ""
	}
	if waits(*t) {
		reply = new(*reply)
		reply.Calls = nil
		for _, call := range t.Reply.Calls {
			reply.Calls = append(reply.Calls, envelope.Call(call))
		}
	}
	s.step(fsm.Event{Kind: fsm.EventReply, Reply: reply})
	for i := range t.Results {
		r := &t.Results[i]
		if r.AtEnd {
			return
		}
		s.step(fsm.Event{Kind: fsm.EventResult, Step: step, Index: i + 1, Result: &r.Result, Missing: r.Missing})
	}
}

// model returns the name under which a transcript's replies are priced, or "".
func (r *Run) model() (name string) {
	for _, key := range []string{"model", "model_name", "agent.model_name", "response.model"} {
		if json.Unmarshal(r.Meta[key], &name) == nil && name != "" {
			break
		}
	}
	return name
}

// blindLimits warns of each limit that a transcript gives nothing to measure for,
// since no finding would look like a limit that was kept.
func (r *Run) blindLimits(b guards.Budget) (warnings []string) {
	if b.Time > 0 {
		warnings = append(warnings, "budget.time cannot act: only journals are replayed with their times")
	}
	if b.Tokens <= 0 && b.Cost <= 0 {
		return warnings
	}
	if !slices.ContainsFunc(r.foreign.Turns, func(t transcript.Turn) bool { return t.Reply.Usage.Tokens() > 0 }) {
		return append(warnings, "budget.tokens and budget.cost cannot act: no tokens are recorded for the replies")
	}
	if _, priced := b.Prices[r.model()]; b.Cost > 0 && !priced {
		warnings = append(warnings, fmt.Sprintf("budget.cost cannot act: budget.prices has no price for the model %q", r.model()))
	}
	return warnings
}
