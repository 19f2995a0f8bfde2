package viewer

import (
	"slices"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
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
	Text        string                   `json:"text,omitempty"`
	Attachments []attachment             `json:"attachments,omitempty"`
	Stop        llm.Stop                 `json:"stop,omitempty"`
	Tokens      int                      `json:"tokens,omitempty"`
	Calls       []call                   `json:"calls,omitempty"`
	Checks      []check                  `json:"checks,omitempty"`
	Edges       []transitions.Transition `json:"edges"`
	Verdicts    []verdict                `json:"verdicts,omitempty"`
	Remarks     []string                 `json:"remarks,omitempty"`
	Reason      states.Reason            `json:"reason,omitempty"`
	Cause       string                   `json:"cause,omitempty"`
}

type check struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	Output string `json:"output"`
}

type verdict struct {
	guards.Verdict
	// Args are those that a rewrite gives the call.
	Args []argument `json:"args,omitempty"`
	Edge int        `json:"edge"` // its place among the entry's edges
	// Mark is its place, from 1, among the run's findings and then its denials.
	Mark int `json:"mark,omitempty"`
}

func narrate(run replay.Run, p guards.Policy) (*timeline, error) {
	report, err := run.Replay(p)
	if err != nil {
		return nil, err
	}
	records, err := run.Records(p)
	n := narrator{timeline: timeline{Entries: []*entry{}}, findings: report.Findings}
	for i := range records {
		n.add(&records[i])
	}
	return &n.timeline, err
}

// narrator folds records into a timeline.
type narrator struct {
	timeline
	repeats  repeats
	album    album
	findings []replay.Finding
	found    int
	denied   int
}

func (n *narrator) add(rec *fsm.Record) {
	if rec.Config != nil {
		n.repeats.config, n.Shadow = rec.Config, rec.Config.Shadow
		n.System = text.Block(strings.TrimSpace(rec.Config.System + "\n\n" + rec.Config.Rules))
	}
	if e := n.begin(rec); e != nil {
		n.Entries = append(n.Entries, e)
	}
	if len(n.Entries) == 0 {
		return
	}
	e := n.Entries[len(n.Entries)-1]
	n.amend(e, rec)
	first := len(e.Edges)
	e.Edges = append(e.Edges, rec.Edges...)
	for _, v := range rec.Verdicts {
		shown := verdict{Verdict: v, Args: arguments(v.Args), Edge: max(first+edgeOf(v, rec.Edges), 0), Mark: n.mark(rec.Step, v)}
		shown.Guard, shown.Text, shown.Cause = text.Line(v.Guard), text.Block(v.Text), text.Block(v.Cause)
		e.Verdicts = append(e.Verdicts, shown)
	}
	if rec.Reason != "" {
		e.Reason, e.Cause = rec.Reason, text.Block(rec.Cause)
	}
}

// begin returns the entry that rec begins, or nil.
func (n *narrator) begin(rec *fsm.Record) *entry {
	e := &entry{Kind: rec.Kind, Step: rec.Step, Edges: []transitions.Transition{}}
	switch rec.Kind {
	case fsm.EventPrompt:
		if e.Text = text.Block(rec.Text); rec.Text != "" {
			n.repeats.reset()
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
		e.Text, e.Stop, e.Tokens = text.Block(rec.Reply.Text), rec.Reply.Stop, rec.Reply.Usage.Tokens()
		for i, c := range rec.Reply.Calls {
			shown := n.repeats.call(rec.Step, c)
			shown.SubAgent = text.Line(subAgentID(n.repeats.config, c.Name, rec.Step, i+1))
			e.Calls = append(e.Calls, shown)
		}
		for _, c := range rec.Checks {
			e.Checks = append(e.Checks, check{text.Line(c.Name), c.Passed, text.Block(c.Output)})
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
			n.repeats.answer(&e.Calls[rec.Index-1], rec.Result)
			e.Calls[rec.Index-1].Attachments = n.album.add(rec.Result.Attachments())
		}
	case fsm.EventApproval:
		e.Calls[rec.Index-1].Approved = rec.Approved
	case fsm.EventForget:
		e.Remarks = append(e.Remarks, "The agent compacted its context here.")
	case fsm.EventConfigure:
		e.Remarks = append(e.Remarks, "The run's setup changed here.")
	}
}

// mark returns the number of the finding or denial that v is, or 0. Verdicts come
// in the order of the run, as those do.
func (n *narrator) mark(step int, v guards.Verdict) int {
	if isDenial(v) {
		n.denied++
		return len(n.findings) + n.denied
	}
	if n.found < len(n.findings) {
		if f := n.findings[n.found]; f.Step == step && f.Guard == v.Guard && f.Action == v.Action {
			n.found++
			return n.found
		}
	}
	return 0
}

// edgeOf returns the place among a record's edges of the one that v bears on.
// That is -1 if there is none, which stands for the edge before the record.
func edgeOf(v guards.Verdict, edges []transitions.Transition) int {
	edge := transitions.Edge(v.Action)
	if v.Ignored || v.Action != guards.Halt {
		switch v.Hook {
		case transitions.StopHook:
			return min(0, len(edges)-1)
		case transitions.CallHook:
			edge = transitions.Run
		case transitions.ResultHook:
			edge = transitions.Return
		}
	}
	if i := slices.IndexFunc(edges, func(t transitions.Transition) bool { return t.Edge == edge }); i >= 0 {
		return i
	}
	return len(edges) - 1
}
