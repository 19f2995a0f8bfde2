package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/condition"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/finding"
	"github.com/agentfsm/agentfsm/llm"
)

// progress shows a run's steps as they happen.
type progress struct {
	w         io.Writer
	colour    palette
	streams   bool // show text as it comes, and whole
	quotes    bool // show what nudges and notices tell the model
	converses bool // show the agent's replies whole, and without their numbers

	midLine     bool // streamed text has left the cursor there
	streamed    bool // the current reply's text has been shown
	answerShown bool
}

const progressWidth = 100

func newProgress(w io.Writer) *progress {
	return &progress{w: w, colour: paletteFor(w), streams: isTerminal(w)}
}

func (p *progress) observe(_ context.Context, o fsm.Observation) {
	indent := strings.Repeat("    ", o.Run.Depth)
	switch o.Kind {
	case fsm.ObserveText:
		p.stream(indent, o)
	case fsm.ObserveDiscard:
		if p.streamed {
			p.line(indent, "", p.colour.paint(dim, "(that reply is discarded)"))
		}
		p.streamed = false
	case fsm.ObserveRecord:
		p.record(indent, o)
	}
}

func (p *progress) stream(indent string, o fsm.Observation) {
	if !p.streams || o.Text == "" {
		return
	}
	if !p.streamed && !p.isSpeech(indent) {
		fmt.Fprint(p.w, indent, p.colour.paint(dim, fmt.Sprintf("%-6d", o.Step)))
	}
	fmt.Fprint(p.w, text.Block(o.Text))
	p.streamed = true
	p.midLine = !strings.HasSuffix(o.Text, "\n")
}

// isSpeech reports whether text at that indent is said to the person in a chat.
func (p *progress) isSpeech(indent string) bool { return p.converses && indent == "" }

func (p *progress) record(indent string, o fsm.Observation) {
	rec := o.Record
	id := func(index int) string { return fmt.Sprintf("%d.%d", rec.Step, index) }
	switch rec.Kind {
	case fsm.EventReply:
		p.reply(indent, rec.Step, rec.Reply)
		p.answerShown = p.streamed && o.Run.Depth == 0
		p.streamed = false
		for i, c := range rec.Reply.Calls {
			p.line(indent, id(i+1), p.colour.paint(bold, text.Brief(c.Name, 64))+" "+text.Brief(c.Args, progressWidth))
		}
	case fsm.EventCancel:
		p.streamed = false
	case fsm.EventSteer:
		if !p.isSpeech(indent) {
			p.line(indent, "", p.colour.paint(yellow, "message:")+" "+text.Brief(rec.Text, progressWidth))
		}
	case fsm.EventSummary:
		p.line(indent, "", p.colour.paint(dim, "(a summary replaces the oldest turns)"))
	case fsm.EventResult:
		if summary := text.Brief(rec.Result.Text, 3*progressWidth/2); rec.Result.IsError {
			p.line(indent, "", p.colour.paint(red, "error: ")+strings.TrimPrefix(summary, "Error: "))
		} else {
			p.line(indent, "", p.colour.paint(dim, "-> "+summary))
		}
	}
	for _, c := range rec.Checks {
		outcome := p.colour.paint(green, "passed")
		if !c.Passed {
			outcome = p.colour.paint(red, "failed: ") + text.Brief(c.Output, progressWidth)
		}
		p.line(indent, "", "check "+text.Brief(c.Name, 60)+" "+outcome)
	}
	for _, v := range rec.Verdicts {
		call := ""
		if v.Index > 0 && rec.Reply != nil && len(rec.Reply.Calls) > 1 {
			call = id(v.Index)
		}
		if !finding.AsksPlainly(&v) && (v.Action != guards.Remember || v.Cause != "") {
			p.line(indent, call, p.colour.paint(yellow, verdictLabel(v)+":")+" "+text.Brief(v.Cause, 2*progressWidth))
		}
		if v.Values != nil {
			p.line(indent, "", p.colour.paint(dim, "  "+text.Brief(condition.Describe(v.Values), 4*progressWidth)))
		}
		if p.quotes && (v.Action == guards.Nudge || v.Action == guards.Notice) {
			p.line(indent, "", p.colour.paint(dim, "  > "+text.Brief(v.Text, 4*progressWidth)))
		}
	}
}

func (p *progress) reply(indent string, step int, r *llm.Reply) {
	said := text.Brief(r.Text, progressWidth)
	switch {
	case p.streamed:
		p.endLine()
	case said != "" && p.isSpeech(indent):
		fmt.Fprintln(p.w, text.Block(strings.TrimSpace(r.Text)))
	case said != "":
		p.line(indent, fmt.Sprint(step), said)
	case len(r.Calls) == 0:
		p.line(indent, fmt.Sprint(step), p.colour.paint(dim, "(no text)"))
	}
}

func verdictLabel(v guards.Ruling) string {
	label := string(v.Action)
	switch {
	case v.Phase != "":
		return "phase " + text.Line(v.Phase)
	case finding.CountsRepeats(&v):
		return fmt.Sprintf("repeat notice, level %d", v.Level)
	case finding.StandsIn(&v):
		return "no result"
	case v.Fallback:
		label += " on the next model"
	case v.Delay > 0:
		label += " in " + v.Delay.String()
	}
	if v.Guard != string(v.Action) {
		label = text.Line(v.Guard) + " " + label
	}
	return label
}

func (p *progress) line(indent, label, content string) {
	p.endLine()
	fmt.Fprintf(p.w, "%s%s%s\n", indent, p.colour.paint(dim, fmt.Sprintf("%-5s ", label)), content)
}

func (p *progress) endLine() {
	if p.midLine {
		fmt.Fprintln(p.w)
	}
	p.midLine = false
}
