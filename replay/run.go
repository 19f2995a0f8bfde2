package replay

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/finding"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/internal/transcript"
)

// Run is one recorded conversation. It can be replayed any number of times, also
// at once.
type Run struct {
	Source string
	Index  int // its place in the source, from 0
	Format string
	// Meta holds the scalar fields that stood beside the messages, and those one
	// level down under dotted names, such as "reward_info.reward".
	Meta map[string]json.RawMessage
	// Warnings name the damage that was mended in reading, each with its line.
	Warnings []string

	foreign  transcript.Run
	journal  []fsm.Record   // nil for a foreign transcript
	recorded *finding.Tally // of the journal
}

// Replay reports what the guards make of the run, under p and with the user's own
// guards.
//
// For another agent's transcript p lies over the defaults, but a finish is only
// nudged if p sets [guards.NudgePolicy.OnFinish]: else nearly every run would have
// that finding.
//
// A journal reports the verdicts that it holds. If p changes a setting, or a guard is
// given that the run did not have, it is a what-if instead: a shadow run of its
// replies and results, with p over the recorded policy.
func (r Run) Replay(p guards.Policy, own ...guards.Guard) (Report, error) {
	t := newTally(&r)
	if err := r.play(p, own, t.add); err != nil {
		return Report{}, err
	}
	if r.journal != nil {
		t.State = r.recorded.State // A what-if may end otherwise.
		t.Reason = r.recorded.Reason
		t.Warnings = append(t.Warnings, r.leftOut(p, own)...)
	} else {
		t.spend(t.run.Priced(r.foreign.Usage), false)
		t.Warnings = append(t.Warnings, r.blindLimits(p.Budget)...)
	}
	return t.Report, nil
}

// Time returns the latest time that the run records, or the zero time.
func (r Run) Time() time.Time {
	if r.journal != nil {
		return r.journal[len(r.journal)-1].Time
	}
	return r.foreign.Time()
}

// Records returns the records behind [Run.Replay]'s report, which must not be
// changed. In a shadow run, verdicts that could not be obeyed are marked Ignored.
func (r Run) Records(p guards.Policy, own ...guards.Guard) ([]fsm.Record, error) {
	records := make([]fsm.Record, 0, len(r.journal)+2*len(r.foreign.Turns)) // Most turns have one result.
	if err := r.play(p, own, func(rec *fsm.Record) { records = append(records, *rec) }); err != nil {
		return nil, err
	}
	return records, nil
}

// Journal returns the run's records as a journal in memory, without those of its
// sub-agents. The package llmtest can play that back.
func (r Run) Journal() (fsm.Journal, error) {
	records, err := r.Records(guards.Policy{})
	if err != nil {
		return nil, err
	}
	j := new(fsm.MemoryJournal)
	return j, journalfile.AppendAll(context.Background(), j, records, false)
}

// play gives each record to see, which must not keep the pointer.
func (r *Run) play(p guards.Policy, own []guards.Guard, see func(*fsm.Record)) error {
	if r.journal != nil && !r.isWhatIf(p, own) {
		for i := range r.journal {
			see(&r.journal[i])
		}
		return nil
	}
	// Most runs call no wait tool, and are spared the cost of a larger policy.
	run := follow.Host{Past: true, Journal: r.journal != nil, CodingAgent: slices.ContainsFunc(r.foreign.Turns, waits)}.NewRun(own...)
	run.OnRecord = func(rec *fsm.Record) error {
		see(rec)
		return nil
	}
	feed := r.shadow
	if r.journal != nil {
		feed = r.whatIf
	}
	if err := feed(run, p); err != nil {
		return fmt.Errorf("%s, run %d: %w", text.Line(r.Source), r.Index, err)
	}
	return nil
}

// plainMeta is Meta as guards see it: text without its quotes, the rest as JSON.
func (r *Run) plainMeta() map[string]string {
	plain := make(map[string]string, len(r.Meta))
	for key, raw := range r.Meta {
		if v := scan.Of(raw); v.Kind() == '"' {
			plain[key] = v.Text()
		} else {
			plain[key] = string(raw)
		}
	}
	return plain
}
