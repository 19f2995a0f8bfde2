// Package parting finds where two runs part.
package parting

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/contrast"
	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/states"
)

// Parting is how two runs differ. As JSON it is what "agentfsm diff --json" prints.
type Parting struct {
	Same bool `json:"same"`
	// Setup holds the differences in the system prompt and the tools.
	Setup []Difference `json:"setup"`
	// Step is the first that differs, or 0, and Differences are those in it.
	Step        int          `json:"step,omitempty"`
	Differences []Difference `json:"differences"`
	A           End          `json:"a"`
	B           End          `json:"b"`
}

// Difference is one thing in both runs. It is nil in a run that lacks it.
type Difference struct {
	What string  `json:"what"`
	A    *string `json:"a"`
	B    *string `json:"b"`
}

// End is how a run ended.
type End struct {
	Source string        `json:"source"`
	Index  int           `json:"index"`
	State  states.State  `json:"state"`
	Reason states.Reason `json:"reason,omitempty"`
	Cause  string        `json:"cause,omitempty"`
	Steps  int           `json:"steps"`
	Calls  int           `json:"calls"`
}

// Find compares two runs. Ids, times and token counts are no difference, and
// neither is what only a journal records, unless both runs are journals.
func Find(a, b replay.Run, masks contrast.Masks) (Parting, error) {
	journals := a.Format == replay.JournalFormat && b.Format == replay.JournalFormat
	x, err := outlineOf(a, journals)
	if err != nil {
		return Parting{}, err
	}
	y, err := outlineOf(b, journals)
	if err != nil {
		return Parting{}, err
	}
	p := Parting{Setup: []Difference{}, Differences: []Difference{}, A: x.end, B: y.end}
	if journals || len(x.setup) > 0 && len(y.setup) > 0 { // many transcripts lack the system prompt
		p.Setup = compare(x.setup, y.setup, masks)
	}
	for step := 1; step <= max(x.last, y.last) && p.Step == 0; step++ {
		p.Differences = compare(x.steps[step], y.steps[step], masks)
		if len(p.Differences) > 0 {
			p.Step = step
		}
	}
	sameEnd := !journals || p.A.State == p.B.State && p.A.Reason == p.B.Reason
	p.Same = len(p.Setup) == 0 && p.Step == 0 && sameEnd
	return p, nil
}

// part names one thing in a step. The kinds are in the order in which they happen.
type part struct {
	kind, index int
	what        string
}

const (
	prompt = iota
	failure
	reply
	call
	result
	notice
	nudge
)

type parts map[part]string

func compare(a, b parts, masks contrast.Masks) []Difference {
	var differing []part
	for key, inA := range a {
		if inB, has := b[key]; !has || !masks.Same(inA, inB) {
			differing = append(differing, key)
		}
	}
	for key := range b {
		if _, has := a[key]; !has {
			differing = append(differing, key)
		}
	}
	slices.SortFunc(differing, func(p, q part) int { return cmp.Or(p.kind-q.kind, p.index-q.index, cmp.Compare(p.what, q.what)) })
	differences := []Difference{}
	for _, key := range differing {
		differences = append(differences, Difference{key.what, a.masked(key, masks), b.masked(key, masks)})
	}
	return differences
}

func (p parts) masked(key part, masks contrast.Masks) *string {
	value, has := p[key]
	if !has {
		return nil
	}
	return new(masks.Apply(value))
}

// outline is a run as it is compared. A prompt belongs to the step that it leads to.
type outline struct {
	setup parts
	steps map[int]parts
	last  int
	end   End
}

func outlineOf(run replay.Run, whole bool) (*outline, error) {
	report, err := run.Replay(guards.Policy{})
	if err != nil {
		return nil, err
	}
	records, err := run.Records(guards.Policy{})
	if err != nil {
		return nil, err
	}
	o := &outline{setup: parts{}, steps: map[int]parts{}}
	o.end = End{Source: run.Source, Index: run.Index, State: report.State, Reason: report.Reason, Steps: report.Steps, Calls: report.Calls}
	step := 0
	for i := range records {
		rec := &records[i]
		if rec.Kind == fsm.EventReply {
			step++
		}
		if rec.Kind == fsm.EventConfigure && step == 0 {
			o.configure(rec.Config, whole)
		}
		o.event(step, rec, whole)
		for _, v := range rec.Verdicts {
			o.verdict(step, v, whole)
		}
		if rec.Reason != "" && rec.Reason == report.Reason {
			o.end.Cause = rec.Cause
		}
	}
	return o, nil
}

func (o *outline) configure(c *fsm.Config, whole bool) {
	clear(o.setup)
	if c.System != "" {
		o.setup[part{what: "system prompt"}] = c.System
	}
	if !whole {
		return
	}
	if c.Rules != "" {
		o.setup[part{index: 1, what: "completion rules"}] = c.Rules
	}
	for _, spec := range c.Tools {
		o.setup[part{index: 2, what: "tool " + spec.Name}] = spec.Description + "\n" + contrast.JSON(string(spec.Schema))
	}
}

func (o *outline) event(step int, rec *fsm.Record, whole bool) {
	switch {
	case rec.Kind == fsm.EventPrompt || rec.Kind == fsm.EventSteer:
		o.add(step+1, part{kind: prompt, what: "prompt"}, rec.Text)
		if whole {
			o.add(step+1, part{prompt, -1, "history"}, history(rec.History))
			o.add(step+1, part{prompt, 2, "attachments of the prompt"}, attachments(rec.Attachments))
		}
	case rec.Kind == fsm.EventError && whole && rec.Reason != "":
		o.set(step+1, part{kind: failure, what: "failed request"}, rec.Err.Message)
	case rec.Kind == fsm.EventSummary:
		o.set(step+1, part{prompt, 1, "summary of earlier turns"}, rec.Text)
	case rec.Kind == fsm.EventReply:
		o.reply(step, rec.Reply)
	case rec.Kind == fsm.EventResult && !rec.Missing:
		o.result(step, rec.Index, rec.Result.Text, rec.Result.IsError)
		if whole {
			o.add(step, part{result, rec.Index, fmt.Sprintf("attachments of result %d", rec.Index)}, attachments(rec.Result.Attachments()))
		}
	}
}

// history spells the messages that a run began with, one after the other.
func history(messages []llm.Message) string {
	var s strings.Builder
	for _, m := range messages {
		fmt.Fprintf(&s, "%s: %s%s\n", m.Role, m.Text, attachments(m.Attachments))
		for _, c := range m.Calls {
			fmt.Fprintln(&s, callText(c))
		}
		for _, r := range m.Results {
			fmt.Fprintln(&s, r.Text+attachments(r.Attachments()))
		}
	}
	return s.String()
}

// attachments tells files apart by their content, and not by their names.
func attachments(all []llm.Attachment) (s string) {
	for _, a := range all {
		s += fmt.Sprintf("[%s, %d bytes, hash %x]", a.MediaType, len(a.Data), digest.Bytes(a.Data))
	}
	return s
}

func callText(c llm.Call) string { return c.Name + "(" + contrast.JSON(cmp.Or(c.Args, "{}")) + ")" }

func (o *outline) reply(step int, r *llm.Reply) {
	if r.Text != "" || len(r.Calls) == 0 {
		o.set(step, part{kind: reply, what: "reply"}, r.Text)
	}
	if r.Stop == llm.CutOff || r.Stop == llm.Refusal {
		o.set(step, part{reply, 1, "stop"}, string(r.Stop))
	}
	for i, c := range r.Calls {
		o.set(step, part{call, i, fmt.Sprintf("call %d", i+1)}, callText(c))
	}
}

func (o *outline) result(step, index int, text string, failed bool) {
	if failed {
		text = "[error] " + text
	}
	o.set(step, part{result, index, fmt.Sprintf("result of call %d", index)}, text)
}

func (o *outline) verdict(step int, v guards.Ruling, whole bool) {
	switch {
	case v.Ignored:
	case v.Action == guards.Deny, v.Action == guards.Supply:
		o.result(step, v.Index, v.Text, v.Action == guards.Deny)
	case !whole:
	case v.Action == guards.Replace:
		o.result(step, v.Index, v.Text, false)
	case v.Action == guards.Rewrite:
		o.set(step, part{call, v.Index - 1, fmt.Sprintf("rewritten arguments of call %d", v.Index)}, contrast.JSON(v.Args))
	case v.Action == guards.Notice:
		o.set(step, part{notice, v.Index, fmt.Sprintf("%s notice on call %d", v.Guard, v.Index)}, v.Text)
	case v.Action == guards.Enter:
		o.set(max(step, 1), part{nudge, 1, "phase entered"}, v.Phase)
	case v.Action == guards.Nudge:
		o.set(max(step, 1), part{kind: nudge, what: "nudge"}, v.Text)
	}
}

// add puts a value after any that the step has for that key. An empty one adds nothing.
func (o *outline) add(step int, key part, value string) {
	if value == "" {
		return
	}
	if earlier, has := o.steps[step][key]; has {
		value = earlier + "\n\n" + value
	}
	o.set(step, key, value)
}

func (o *outline) set(step int, key part, value string) {
	if o.steps[step] == nil {
		o.steps[step] = parts{}
	}
	o.steps[step][key] = value
	o.last = max(o.last, step)
}
