package temporal

import (
	"errors"
	"fmt"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/testkit/devserver"
	"github.com/agentfsm/agentfsm/internal/testkit/scenario"
)

func eachScenario(t *testing.T, test func(*testing.T, *scenario.Scenario)) {
	scenarios, err := scenario.Load("../fixtures/scenarios")
	must(t, err)
	for _, s := range scenarios {
		t.Run(s.Name, func(t *testing.T) { test(t, s) })
	}
}

func playLocally(t *testing.T, s *scenario.Scenario) (fsm.Result, []fsm.Record) {
	result, err := s.Play(t.Context())
	must(t, err)
	records, err := result.Journal.Records(t.Context())
	must(t, err)
	return result, records
}

func summary(r fsm.Result) string {
	return fmt.Sprintln(r.State, r.Reason, r.Cause, r.Answer, r.Final, r.Steps, r.Calls, r.Nudges, r.Notices, r.Usage, r.Waiting)
}

func TestScenarios(t *testing.T) {
	devserver.Temporal(t)
	t.Parallel()
	eachScenario(t, func(t *testing.T, s *scenario.Scenario) {
		r := newRig(t)
		agent, err := s.Agent()
		must(t, err)
		r.serve(agent)
		id := r.start(s.Prompts[0])
		status := r.rest(id)
		for prompts := s.Prompts[1:]; len(status.Waiting)+len(prompts) > 0; status = r.rest(id) {
			switch {
			case len(status.Waiting) == 0:
				err, prompts = r.Prompt(r.ctx, id, prompts[0]), prompts[1:]
			case s.Approve:
				err = r.Approve(r.ctx, id, ids(status.Waiting)...)
			default:
				err = r.Deny(r.ctx, id, "", ids(status.Waiting)...)
			}
			must(t, err)
		}
		records := r.records(id)
		local, localRecords := playLocally(t, s)
		equal(t, "trace", scenario.Trace(records), s.Want)
		equal(t, "records", kinds(records), kinds(localRecords))
		equal(t, "result", summary(status.Result), summary(local))
		must(t, fsm.Verify(records, guards.Policy{}))
	})
}

// The workflow's machine has only outlines, and must stand where the real one does.
func TestOutlinesMoveTheMachineAlike(t *testing.T) {
	standing := func(m *fsm.Machine) string {
		effects := m.Pending()
		for i := range effects {
			if effects[i].Args = ""; effects[i].Kind == fsm.EffectApproval {
				effects[i].Cause = ""
			}
		}
		return fmt.Sprint(m.State(), m.Totals(), effects)
	}
	eachScenario(t, func(t *testing.T, s *scenario.Scenario) {
		_, records := playLocally(t, s)
		whole, outlined := fsm.NewMachine(), fsm.NewMachine()
		for _, rec := range records {
			must(t, errors.Join(whole.Apply(rec), outlined.Apply(outline(rec))))
			equal(t, fmt.Sprint("after record ", rec.Seq), standing(outlined), standing(whole))
		}
	})
}
