// Package parting finds where two runs part.
package parting

import (
	"cmp"
	"fmt"
	"maps"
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
	x, errA := outlineOf(a, journals)
	y, errB := outlineOf(b, journals)
	if err := cmp.Or(errA, errB); err != nil {
		return Parting{}, err
	}
	p := Parting{Setup: []Difference{}, Differences: []Difference{}, A: x.end, B: y.end}
	for _, key := range differing(x.parts, y.parts, masks) {
		d := Difference{key.what, x.masked(key, masks), y.masked(key, masks)}
		switch {
		case key.kind == setup:
			// Many transcripts lack the system prompt.
			if journals || d.A != nil && d.B != nil {
				p.Setup = append(p.Setup, d)
			}
		case key.step > 0 && (p.Step == 0 || p.Step == key.step):
			p.Step = key.step
			p.Differences = append(p.Differences, d)
		}
	}
	sameEnd := !journals || p.A.State == p.B.State && p.A.Reason == p.B.Reason
	p.Same = len(p.Setup) == 0 && p.Step == 0 && sameEnd
	return p, nil
}

// part names one thing in a run. A prompt belongs to the step that it leads to.
type part struct {
	step, kind, index int
	what              string
}

// The kinds of part, in the order in which they happen.
const (
	setup = iota
	prompt
	failure
	reply
	call
	result
	notice
	nudge
)

// differing returns the parts that are not the same in both runs, in their order.
func differing(a, b map[part]string, masks contrast.Masks) []part {
	all := maps.Clone(a)
	maps.Copy(all, b)
	maps.DeleteFunc(all, func(key part, _ string) bool {
		x, inA := a[key]
		y, inB := b[key]
		return inA && inB && masks.Same(x, y)
	})
	return slices.SortedFunc(maps.Keys(all), func(p, q part) int {
		return cmp.Or(p.step-q.step, p.kind-q.kind, p.index-q.index, cmp.Compare(p.what, q.what))
	})
}

// outline is a run as it is compared.
type outline struct {
	parts map[part]string
	end   End
	whole bool // it also has what only a journal records
	step  int
}

func (o *outline) masked(key part, masks contrast.Masks) *string {
	value, has := o.parts[key]
	if !has {
		return nil
	}
	return new(masks.Apply(value))
}

func outlineOf(run replay.Run, whole bool) (*outline, error) {
	report, unplayed := run.Replay(guards.Policy{})
	records, err := run.Records(guards.Policy{})
	o := &outline{parts: map[part]string{}, whole: whole}
	o.end = End{Source: run.Source, Index: run.Index, State: report.State, Reason: report.Reason, Steps: report.Steps, Calls: report.Calls}
	for i := range records {
		rec := &records[i]
		o.event(rec)
		for _, v := range rec.Verdicts {
			o.verdict(v)
		}
		if rec.Reason != "" && rec.Reason == report.Reason {
			o.end.Cause = rec.Cause
		}
	}
	return o, cmp.Or(unplayed, err)
}

func (o *outline) configure(c *fsm.Config) {
	maps.DeleteFunc(o.parts, func(key part, _ string) bool { return key.kind == setup })
	o.add(part{what: "system prompt"}, c.System)
	if !o.whole {
		return
	}
	o.add(part{index: 1, what: "completion rules"}, c.Rules)
	for _, spec := range c.Tools {
		o.add(part{index: 2, what: "tool " + spec.Name}, spec.Description+"\n"+contrast.JSON(string(spec.Schema)))
	}
}

func (o *outline) event(rec *fsm.Record) {
	next := o.step + 1
	switch {
	case rec.Kind == fsm.EventConfigure && o.step == 0:
		o.configure(rec.Config)
	case rec.Kind == fsm.EventPrompt || rec.Kind == fsm.EventSteer:
		o.add(part{next, prompt, 0, "prompt"}, rec.Text)
		if o.whole {
			o.add(part{next, prompt, -1, "history"}, history(rec.History))
			o.add(part{next, prompt, 2, "attachments of the prompt"}, attachments(rec.Attachments))
		}
	case rec.Kind == fsm.EventError && o.whole && rec.Reason != "":
		o.parts[part{next, failure, 0, "failed request"}] = rec.Err.Message
	case rec.Kind == fsm.EventSummary:
		o.parts[part{next, prompt, 1, "summary of earlier turns"}] = rec.Text
	case rec.Kind == fsm.EventReply:
		o.step = next
		o.reply(rec.Reply)
	case rec.Kind == fsm.EventResult && !rec.Missing:
		o.result(rec.Index, rec.Result.Text, rec.Result.IsError)
		if o.whole {
			o.add(part{o.step, result, rec.Index, fmt.Sprintf("attachments of result %d", rec.Index)}, attachments(rec.Result.Attachments()))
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

func (o *outline) reply(r *llm.Reply) {
	if r.Text != "" || len(r.Calls) == 0 {
		o.parts[part{o.step, reply, 0, "reply"}] = r.Text
	}
	if r.Stop == llm.CutOff || r.Stop == llm.Refusal {
		o.parts[part{o.step, reply, 1, "stop"}] = string(r.Stop)
	}
	for i, c := range r.Calls {
		o.parts[part{o.step, call, i, fmt.Sprintf("call %d", i+1)}] = callText(c)
	}
}

func (o *outline) result(index int, text string, failed bool) {
	if failed {
		text = "[error] " + text
	}
	o.parts[part{o.step, result, index, fmt.Sprintf("result of call %d", index)}] = text
}

func (o *outline) verdict(v guards.Ruling) {
	switch {
	case v.Ignored:
	case v.Action == guards.Deny, v.Action == guards.Supply, v.Action == guards.Replace && o.whole:
		o.result(v.Index, v.Text, v.Action == guards.Deny)
	case !o.whole:
	case v.Action == guards.Rewrite:
		o.parts[part{o.step, call, v.Index - 1, fmt.Sprintf("rewritten arguments of call %d", v.Index)}] = contrast.JSON(v.Args)
	case v.Action == guards.Notice:
		o.parts[part{o.step, notice, v.Index, fmt.Sprintf("%s notice on call %d", v.Guard, v.Index)}] = v.Text
	case v.Action == guards.Enter:
		o.parts[part{max(o.step, 1), nudge, 1, "phase entered"}] = v.Phase
	case v.Action == guards.Nudge:
		o.parts[part{max(o.step, 1), nudge, 0, "nudge"}] = v.Text
	}
}

// add puts a value after any that the run has for that key. An empty one adds nothing.
func (o *outline) add(key part, value string) {
	if earlier, has := o.parts[key]; has && value != "" {
		o.parts[key] = earlier + "\n\n" + value
	} else if value != "" {
		o.parts[key] = value
	}
}
