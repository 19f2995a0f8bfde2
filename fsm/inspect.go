package fsm

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/states"
)

// Inspect returns where the run in j stands, with the calls that wait for
// approval. It runs nothing and needs no agent.
func Inspect(ctx context.Context, j Journal) (Result, error) {
	s, _, err := readRun(ctx, j)
	if err != nil {
		return Result{}, err
	}
	s.waiting, err = s.waitingCalls(ctx)
	return s.Result(), err
}

func readRun(ctx context.Context, j Journal) (*Session, []Record, error) {
	records, err := j.Records(ctx)
	if err != nil {
		return nil, nil, err
	}
	if len(records) == 0 {
		return nil, nil, errEmptyJournal
	}
	s := NewSession(j)
	return s, records, s.Load(records)
}

// waitingCalls lists the calls that wait here, or in the sub-agent that is running.
func (s *Session) waitingCalls(ctx context.Context) (calls []Waiting, err error) {
	for _, e := range s.machine.Pending() {
		if e.Kind == EffectApproval {
			calls = append(calls, waitingFor(s.path, e))
		} else if e.Rerun && s.machine.handsOff(&e) {
			err = s.withChild(ctx, &e, func(child *Session) error {
				calls, err = child.waitingCalls(ctx)
				return err
			})
		}
	}
	return calls, err
}

// Fork copies the run in from to the empty journal to, up to just before the
// request for step, under a new run id. Resume the copy to try another policy,
// model or prompt from there. What the run's tools did is not undone.
func Fork(ctx context.Context, from Journal, step int, to Journal) error {
	s, records, err := readRun(ctx, from)
	if err != nil {
		return err
	}
	end := slices.IndexFunc(records, func(r Record) bool {
		return r.Step == step && (r.Kind == EventReply || r.Kind == EventError)
	})
	steps := s.machine.Totals().Steps
	if end < 0 && (step != steps+1 || s.machine.State() != states.Wait) {
		return fmt.Errorf("there is no step %d: the run has %s", step, text.Count(steps, "step"))
	}
	if end >= 0 {
		records = records[:end]
	}
	id := runid.New()
	for _, rec := range records {
		if rec.Config != nil {
			rec.Config = new(*rec.Config)
			rec.Config.RunID = id
		}
		if err := to.Append(ctx, rec); err != nil {
			return err
		}
	}
	return nil
}
