package viewer

import (
	"cmp"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/condition"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/finding"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// timeline is one run as people read it. It holds no provider's payload, tool's
// note or host's setup, and its control characters are spelt out.
type timeline struct {
	Shadow  bool     `json:"shadow,omitempty"`
	System  string   `json:"system,omitempty"`
	Entries []*entry `json:"entries"`
}

// entry is a prompt, a reply or a failed request, with all that followed from it.
type entry struct {
	Kind        fsm.EventKind            `json:"kind"`
	Step        int                      `json:"step"`
	Phase       string                   `json:"phase,omitempty"` // in which it began
	Text        string                   `json:"text,omitempty"`
	Attachments []attachment             `json:"attachments,omitempty"`
	Stop        llm.Stop                 `json:"stop,omitempty"`
	Tokens      int                      `json:"tokens,omitempty"`
	Calls       []call                   `json:"calls,omitempty"`
	Checks      []guards.Check           `json:"checks,omitempty"`
	Edges       []transitions.Transition `json:"edges"`
	Verdicts    []verdict                `json:"verdicts,omitempty"`
	Asides      []aside                  `json:"asides,omitempty"`
	Remarks     []string                 `json:"remarks,omitempty"`
	Reason      states.Reason            `json:"reason,omitempty"`
	Cause       string                   `json:"cause,omitempty"`
}

// aside is a text that came after an entry's own: a user's message, a summary, or
// a reply that broke off.
type aside struct {
	Title       string       `json:"title"`
	Text        string       `json:"text"`
	Attachments []attachment `json:"attachments,omitempty"`
}

// verdict is what people need of a [guards.Ruling]. A guard's state is left out.
type verdict struct {
	Guard  string        `json:"guard"`
	Action guards.Action `json:"action"`
	Index  int           `json:"index,omitempty"`
	Level  int           `json:"level,omitempty"`
	Phase  string        `json:"phase,omitempty"`
	Text   string        `json:"text,omitempty"`
	Cause  string        `json:"cause,omitempty"`
	// When is a rule's condition, and Values are those that decided it or a branch's.
	When    string            `json:"when,omitempty"`
	Values  []condition.Value `json:"values,omitempty"`
	Delay   time.Duration     `json:"delay_ns,omitempty"`
	Ignored bool              `json:"ignored,omitempty"`
	// Args are those that a rewrite gives the call.
	Args []argument `json:"args,omitempty"`
	Edge int        `json:"edge"` // its place among the entry's edges
	// Mark is its place, from 1, among the run's findings and then its denials.
	Mark int `json:"mark,omitempty"`
}

func narrate(run replay.Run, p guards.Policy) (*timeline, error) {
	report, unplayed := run.Replay(p)
	records, err := run.Records(p)
	n := narrator{timeline: timeline{Entries: []*entry{}}, run: finding.NewTally(), findings: len(report.Findings)}
	for i := range records {
		n.add(&records[i])
	}
	return &n.timeline, cmp.Or(unplayed, err)
}

// narrator folds records into a timeline.
type narrator struct {
	timeline
	run     *finding.Tally
	repeats repeats
	album   album
	// calls are those of the latest reply. After a cancelled sub-agent has been taken
	// up again, a prompt stands between them and their results.
	calls []call
	// findings counts those of the whole run, and the others what has come so far.
	findings, found, denied int
}

func (n *narrator) add(rec *fsm.Record) {
	if rec.Config != nil {
		n.repeats.config = rec.Config
		n.Shadow = rec.Config.Shadow
		n.System = text.Block(strings.TrimSpace(rec.Config.System + "\n\n" + rec.Config.Rules))
	}
	if e := n.begin(rec); e != nil {
		n.Entries = append(n.Entries, e)
	}
	n.run.Add(rec)
	if len(n.Entries) == 0 {
		return
	}
	e := n.Entries[len(n.Entries)-1]
	n.amend(e, rec)
	first := len(e.Edges)
	e.Edges = append(e.Edges, rec.Edges...)
	for _, v := range rec.Verdicts {
		if v.Index > len(e.Calls) {
			v.Index = 0 // its call is shown in an earlier entry
		}
		if v.Action != guards.Remember {
			e.Verdicts = append(e.Verdicts, n.verdict(v, max(first+finding.EdgeOf(&v, rec.Edges), 0)))
		}
	}
	if rec.Reason != "" {
		e.Reason = rec.Reason
		e.Cause = text.Block(rec.Cause)
	}
}

func (n *narrator) verdict(v guards.Ruling, edge int) verdict {
	var values []condition.Value
	for _, value := range *cmp.Or(v.Values, new([]condition.Value)) {
		values = append(values, condition.Value{Expr: text.Line(value.Expr), Value: text.Line(value.Value), Calls: value.Calls})
	}
	return verdict{
		Guard: text.Line(v.Guard), Action: v.Action, Index: v.Index, Level: v.Level, Phase: text.Line(v.Phase),
		Text: text.Block(v.Text), Cause: text.Block(v.Cause), Args: arguments(v.Args), Delay: v.Delay, Ignored: v.Ignored,
		When: text.Block(v.When), Values: values, Edge: edge, Mark: n.mark(v),
	}
}

// begin returns the entry that rec begins, or nil.
func (n *narrator) begin(rec *fsm.Record) *entry {
	e := &entry{Kind: rec.Kind, Step: rec.Step, Phase: text.Line(n.run.Phase), Edges: []transitions.Transition{}}
	switch rec.Kind {
	case fsm.EventPrompt:
		e.Text = text.Block(rec.Text)
		if rec.Text != "" {
			n.repeats.last = call{}
		}
		for _, message := range rec.History {
			e.Attachments = append(e.Attachments, n.album.add(message.Attachments)...)
		}
		e.Attachments = append(e.Attachments, n.album.add(rec.Attachments)...)
		if len(rec.History) > 0 {
			e.Remarks = []string{"The run began with a history of " + text.Count(len(rec.History), "message") + "."}
		}
	case fsm.EventError:
		e.Text = text.Block(strings.TrimSpace(rec.Err.Message + "\n" + rec.Err.Hint))
	case fsm.EventTimeout:
		e.Kind = fsm.EventError
		e.Text = "No reply had come after " + rec.Elapsed.Round(time.Millisecond).String() + "."
	case fsm.EventReply:
		e.Text = text.Block(rec.Reply.Text)
		e.Stop = rec.Reply.Stop
		e.Tokens = rec.Reply.Usage.Tokens()
		for i, c := range finding.Calls(rec) {
			shown := n.repeats.call(rec.Step, c)
			shown.SubAgent = text.Line(subAgentID(n.repeats.config, c.Name, rec.Step, i+1))
			e.Calls = append(e.Calls, shown)
		}
		n.calls = e.Calls
		for _, c := range rec.Checks {
			e.Checks = append(e.Checks, guards.Check{Name: text.Line(c.Name), Passed: c.Passed, Output: text.Block(c.Output)})
		}
	default:
		return nil
	}
	return e
}

func (n *narrator) amend(e *entry, rec *fsm.Record) {
	switch rec.Kind {
	case fsm.EventResult:
		if !rec.Missing {
			n.repeats.answer(&n.calls[rec.Index-1], rec.Result)
			n.calls[rec.Index-1].Attachments = n.album.add(rec.Result.Attachments())
		}
	case fsm.EventApproval:
		n.settle(e, rec)
	case fsm.EventSteer:
		e.Asides = append(e.Asides, aside{"The user steered the run", text.Block(rec.Text), n.album.add(rec.Attachments)})
	case fsm.EventSummary:
		e.Asides = append(e.Asides, aside{Title: "A summary replaced the oldest turns", Text: text.Block(rec.Text)})
	case fsm.EventCancel:
		if rec.Text != "" {
			e.Asides = append(e.Asides, aside{Title: "The next reply broke off", Text: text.Block(rec.Text)})
		}
	case fsm.EventForget:
		e.Remarks = append(e.Remarks, "The agent compacted its context here.")
	case fsm.EventConfigure:
		e.Remarks = append(e.Remarks, "The run's setup changed here.")
	}
}

// settle notes an approval or a denial. That of a phase is told by its verdict.
func (n *narrator) settle(e *entry, rec *fsm.Record) {
	if rec.Index == 0 {
		if rec.By != "" {
			e.Remarks = append(e.Remarks, "The change of phase was decided by "+text.Line(rec.By)+".")
		}
		return
	}
	c := &n.calls[rec.Index-1]
	c.Approved = rec.Approved
	c.By = text.Line(rec.By)
	c.Edited = arguments(rec.Args)
}

// mark returns the number of the finding or denial that v is, or 0. Verdicts come
// in the order of the run, as those do.
func (n *narrator) mark(v guards.Ruling) int {
	switch {
	case finding.IsDenial(&v):
		n.denied++
		return n.findings + n.denied
	case n.run.Note(&v) != "":
		n.found++
		return n.found
	}
	return 0
}
