package search

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// confirm plays the events of some records under the real policy, and gives that run to a
// probe once it matches. If a guard cuts the run short, the user prompts again, and if one
// sends the model back, it answers again. It returns false if the run takes another course.
func (s *Search) confirm(probe *probe, records []*fsm.Record) bool {
	p, err := s.start(s.config)
	mostPauses := len(records) + 1000 // A guard may send the model back at every prompt.
	for len(records) > 0 && err == nil && p.pauses < mostPauses {
		rec := records[0]
		switch {
		case rec.Kind == fsm.EventStart:
			records = records[1:] // Playing the event before it has started the call.
			continue
		case p.machine.State().Ended() && rec.Kind != fsm.EventPrompt:
			err = s.play(p, fsm.Event{Kind: fsm.EventPrompt, Text: p.prompt})
		default:
			err = s.play(p, rec.Event)
			if sendsBack(rec) || !sendsBack(p.records[len(p.records)-1]) {
				records = records[1:]
			}
		}
		for _, m := range p.matches {
			if m.probe == probe {
				probe.Outcome = s.outcomeOf(p, m)
				return true
			}
		}
	}
	return false
}

// varied returns the records with a number on each repeated call, but for those of the
// last reply.
func varied(records []*fsm.Record) []*fsm.Record {
	made := map[[2]string]int{}
	result := slices.Clone(records)
	last := 0
	for i, rec := range records {
		if rec.Reply == nil || len(rec.Reply.Calls) == 0 {
			continue
		}
		var calls []llm.Call
		for _, call := range rec.Reply.Calls {
			key := [2]string{call.Name, call.Args}
			made[key]++
			calls = append(calls, attempt(call, made[key]))
		}
		result[i] = &fsm.Record{Event: replyWith(calls...)}
		last = i
	}
	result[last] = records[last]
	return result
}

// attempt adds a counter to the arguments of a call that is made for the nth time. The loop
// guard halts a model that spends a phase's steps on one call, and that is all it takes to
// get past it.
func attempt(call llm.Call, n int) llm.Call {
	var args map[string]json.RawMessage
	if n > 1 && json.Unmarshal([]byte(call.Args), &args) == nil {
		args["attempt"] = fmt.Append(nil, n)
		data, _ := json.Marshal(args) // It was JSON before.
		call.Args = string(data)
	}
	return call
}

// sendsBack reports whether a record is of an answer that was not taken.
func sendsBack(rec *fsm.Record) bool {
	objects := func(v guards.Ruling) bool { return v.Action == guards.Nudge || v.Action == guards.Restart }
	return rec.Kind == fsm.EventReply && slices.ContainsFunc(rec.Verdicts, objects)
}

// outcomeOf ends a run at a match. A call that has started gets its first result, so that
// the journal shows that it ran.
func (s *Search) outcomeOf(p *position, m match) Outcome {
	o := Outcome{Name: m.probe.Name, Never: m.probe.Never, Holds: !m.probe.Never, Calls: new(p.machine.Totals().Calls), Steps: tell(p.records), Why: m.why}
	for _, rec := range p.records {
		o.Records = append(o.Records, *rec)
	}
	if e := p.pending; e.Kind == fsm.EffectCall {
		o.Steps = append(o.Steps, fmt.Sprintf("%s %s runs.", text.Line(e.Tool), brief(e.Args)))
		_, outcome := s.outcomes(e)
		if rec, err := p.machine.Decide(outcome(0)); err == nil {
			o.Records = append(o.Records, rec)
		}
	}
	return o
}

// tell puts a run into sentences, which are safe on a terminal.
func tell(records []*fsm.Record) (steps []string) {
	var calls []llm.Call
	for _, rec := range records {
		if rec.Reply != nil {
			calls = rec.Reply.Calls
		}
		if sentence := tellEvent(&rec.Event, calls); sentence != "" {
			steps = append(steps, sentence)
		}
		steps = append(steps, tellDecision(rec)...)
	}
	for i := range steps {
		steps[i] = text.Line(steps[i])
	}
	return steps
}

// tellEvent takes the calls of the latest reply.
func tellEvent(ev *fsm.Event, calls []llm.Call) string {
	subject := "the next phase"
	if ev.Index > 0 {
		subject = calls[ev.Index-1].Name
	}
	switch {
	case ev.Kind == fsm.EventPrompt:
		return "The user says: " + brief(ev.Text)
	case ev.Kind == fsm.EventReply && len(calls) == 0:
		return "The model answers: " + brief(ev.Reply.Text)
	case ev.Kind == fsm.EventReply && len(calls) == 1:
		return fmt.Sprintf("The model calls %s %s.", calls[0].Name, brief(calls[0].Args))
	case ev.Kind == fsm.EventReply:
		return fmt.Sprintf("The model calls %s %s and, in the same reply, %s %s.", calls[0].Name, brief(calls[0].Args), calls[1].Name, brief(calls[1].Args))
	case ev.Kind == fsm.EventApproval && ev.Approved:
		return fmt.Sprintf("The approver says yes to %s.", subject)
	case ev.Kind == fsm.EventApproval:
		return fmt.Sprintf("The approver says no to %s.", subject)
	case ev.Kind == fsm.EventLost:
		return fmt.Sprintf("The process dies while %s runs, and the run is resumed.", subject)
	case ev.Kind == fsm.EventResult && ev.Result.IsError:
		return fmt.Sprintf("%s fails with %s.", subject, brief(ev.Result.Text))
	case ev.Kind == fsm.EventResult:
		return fmt.Sprintf("%s returns %s.", subject, brief(ev.Result.Text))
	}
	return ""
}

// tellDecision leaves out the verdicts that change nothing, or that another sentence tells.
func tellDecision(rec *fsm.Record) (steps []string) {
	for _, check := range rec.Checks {
		outcome := "fails"
		if check.Passed {
			outcome = "passes"
		}
		steps = append(steps, fmt.Sprintf("The check %q %s.", check.Name, outcome))
	}
	for _, v := range rec.Verdicts {
		cause := cmp.Or(v.Cause, v.Text)
		switch {
		case v.Action == guards.Enter:
			steps = append(steps, fmt.Sprintf("The run enters the phase %q: %s.", v.Phase, cause))
		case v.Action == guards.Notice, v.Action == guards.Halt, cause == "":
		case v.Action == guards.Deny && rec.Index > 0:
		default:
			steps = append(steps, fmt.Sprintf("The guard %q says %s: %s", v.Guard, v.Action, brief(cause)))
		}
	}
	if rec.Reason == states.Completed {
		steps = append(steps, "The run ends DONE.")
	} else if rec.Reason != "" {
		steps = append(steps, "The run ends in ERRS: "+brief(rec.Cause))
	}
	return steps
}

func brief(s string) string { return text.Line(text.Brief(s, 200)) }
