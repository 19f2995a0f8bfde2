package replay

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/finding"
	"github.com/agentfsm/agentfsm/llm"
)

// whatIf follows a journal under another policy. It obeys a verdict where the recorded
// run obeyed a like one, so it finds what that run did until the change makes a difference.
func (r *Run) whatIf(run *follow.Run, p guards.Policy) error {
	rested := false // The time since the last event was spent waiting for a person.
	for i := range r.journal {
		was := &r.journal[i]
		ev := was.Event
		ev.Precedents = was.Verdicts
		ev.Resumed = ev.Resumed || rested
		if ev.Config != nil {
			ev.Config = new(*ev.Config)
			var err error
			if ev.Config.Policy, err = overlaid(ev.Config.Policy, p); err != nil {
				return err
			}
		}
		if fits(run, ev) {
			run.Record(ev)
			rested = false
		} else {
			rested = ev.Resumed || ev.Kind == fsm.EventApproval
		}
		answerAsRecorded(run, was)
	}
	return run.Fault()
}

// fits reports whether an event has a place in the what-if. An approval has none, for
// example, if no guard has asked for it this time. The follower makes room for the rest.
func fits(run *follow.Run, ev fsm.Event) bool {
	if ev.Config != nil || ev.Reply != nil || ev.Err != nil || ev.Result != nil || ev.Kind == fsm.EventPrompt && ev.Text != "" {
		return true
	}
	_, err := run.Machine().Decide(ev)
	return err == nil
}

// answerAsRecorded gives the calls that the recorded run withheld the results that they had.
func answerAsRecorded(run *follow.Run, was *fsm.Record) {
	for i := range was.Verdicts {
		if v := &was.Verdicts[i]; (v.Action == guards.Deny || v.Action == guards.Supply) && !v.Ignored {
			run.Record(fsm.Event{
				Kind: fsm.EventResult, Time: was.Time, Index: v.Index, Summarisable: was.Summarisable, Precedents: was.Verdicts,
				Result: &llm.Result{Text: v.Text, IsError: v.Action == guards.Deny},
				NotRun: true, Missing: was.Reason != "" && finding.StandsIn(v),
			})
		}
	}
}

// overlaid returns a recorded policy with p on top. Rules in p take the place of its own.
func overlaid(recorded, p guards.Policy) (guards.Policy, error) {
	if p.Rules != nil {
		recorded = recorded.WithoutRules()
	}
	policy, _, err := guards.Resolve(recorded, p)
	return policy, err
}

// changesPolicy reports whether p sets anything otherwise than a journal had it. If not,
// the journal's own findings stand, even if an older release's guards gave them.
func changesPolicy(records []fsm.Record, p guards.Policy) bool {
	return slices.ContainsFunc(records, func(rec fsm.Record) bool {
		if rec.Config == nil {
			return false
		}
		was, _ := overlaid(rec.Config.Policy, guards.Policy{})
		now, err := overlaid(rec.Config.Policy, p)
		wasJSON, _ := json.Marshal(was) // a policy is plain data
		nowJSON, _ := json.Marshal(now)
		return err != nil || !bytes.Equal(wasJSON, nowJSON)
	})
}
