// Package learn finds rules in recorded runs, for a person to read and adopt.
//
// It tries a few plain kinds of rule on the runs of three prompts in four. The runs of
// the fourth are held out: they are replayed under the config as it is written, and
// give the only score that is shown.
package learn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/replay"
)

// Learner gathers runs. It keeps those that are held out whole, and a trace of the others.
type Learner struct {
	Good summary.Label
	// Task names the field of meta that tells tasks apart. Without it, first prompts do.
	Task string

	samples []Sample
}

// Sample is what a learner keeps of one run.
type Sample struct {
	*trace
	outcome summary.Outcome
	heldOut *replay.Run
}

// Place says where a run is.
type Place struct {
	Source string `json:"source"`
	Index  int    `json:"index"`
}

func (p Place) String() string { return fmt.Sprintf("%s, run %d", p.Source, p.Index) }

// Read may be called for many runs at once.
func (l *Learner) Read(run replay.Run) (Sample, error) {
	records, err := run.Records(guards.Policy{})
	if err != nil {
		return Sample{}, err
	}
	prompt := promptOf(records)
	if task := run.Meta[l.Task]; task != nil && l.Task != "" {
		prompt = xxhash.Sum64(task)
	}
	s := Sample{trace: &trace{}, outcome: l.Good.Of(run.Meta)}
	if prompt%4 == 0 {
		s.heldOut = &run
	}
	if s.heldOut == nil || l.Good.Key == "" { // Without outcomes, any run may be listed as an exception.
		s.trace = traceOf(records)
	}
	s.place = Place{run.Source, run.Index}
	s.prompt = prompt
	return s, nil
}

// promptOf returns a hash of a run's first prompt, whatever its case and spacing. So a
// prompt that is held out stays so, as runs are added.
func promptOf(records []fsm.Record) uint64 {
	prompt := ""
	if i := slices.IndexFunc(records, func(r fsm.Record) bool { return r.Kind == fsm.EventPrompt && r.Text != "" }); i >= 0 {
		prompt = records[i].Text
	}
	return xxhash.Sum64String(strings.ToLower(strings.Join(strings.Fields(prompt), " ")))
}

// Add keeps a run, unless outcomes count and its own is unknown.
func (l *Learner) Add(s Sample) {
	if s.outcome != summary.Unknown || l.Good.Key == "" {
		l.samples = append(l.samples, s)
	}
}

// Result is what was learned. As JSON it is the output of "agentfsm learn --json".
type Result struct {
	Rules   []Rule `json:"rules"`
	Learned Part   `json:"learned_from"`
	HeldOut Part   `json:"held_out"`
	// Flagged counts the runs that are held out and in which a rule speaks.
	Flagged     summary.Tally `json:"flagged"`
	HeldOutRuns []Place       `json:"held_out_runs"`
	// Dropped counts the rules that were found and did not hold up. Flagged is then theirs.
	Dropped int `json:"dropped,omitempty"`
	// Exceptions are all the runs that break a rule, if outcomes are unknown.
	Exceptions []Exception `json:"exceptions,omitempty"`

	hasOutcomes bool
}

// Part counts the runs of some prompts.
type Part struct {
	summary.Tally
	Prompts int `json:"prompts"`
}

// Exception is a run that does not do what nearly all do.
type Exception struct {
	Place
	Step int    `json:"step"`
	Rule string `json:"rule"`
}

// Learn finds the rules, and scores them.
func (l *Learner) Learn(ctx context.Context) (*Result, error) {
	r := &Result{Rules: []Rule{}, HeldOutRuns: []Place{}, hasOutcomes: l.Good.Key != ""}
	var good, failed, heldOut []*trace
	for _, s := range l.samples {
		part := &r.Learned
		switch {
		case s.heldOut != nil:
			part = &r.HeldOut
			heldOut = append(heldOut, s.trace)
			r.HeldOutRuns = append(r.HeldOutRuns, s.place)
		case s.outcome == summary.Failed:
			failed = append(failed, s.trace)
		default:
			good = append(good, s.trace)
		}
		part.Count(s.outcome)
	}
	r.Learned.Prompts = promptsOf(slices.Concat(good, failed))
	r.HeldOut.Prompts = promptsOf(heldOut)

	var found []*evidence
	if r.hasOutcomes {
		found = tellApart(good, failed)
	} else {
		found = usual(good)
		r.Exceptions = l.exceptions(found)
	}
	for _, e := range found {
		r.Rules = append(r.Rules, e.rule(r.hasOutcomes))
	}
	if len(found) == 0 {
		return r, nil
	}
	if err := l.score(ctx, r); err != nil {
		return nil, err
	}
	// Rules stand or fall together. To keep only those that did well would flatter the score.
	if r.hasOutcomes && !r.holdsUp() {
		r.Dropped = len(r.Rules)
		r.Rules = []Rule{}
	}
	return r, nil
}

func (l *Learner) exceptions(rules []*evidence) (all []Exception) {
	for _, s := range l.samples {
		for _, e := range rules {
			if m := e.brokenAt(s.trace); m != nil {
				all = append(all, Exception{s.place, m.step, e.fill(e.kind.name)})
				break
			}
		}
	}
	return all
}

// score replays the runs that are held out, under the config as it is written.
func (l *Learner) score(ctx context.Context, r *Result) error {
	policy, _, err := guards.ParsePolicy([]byte(rulesAsYAML(r.Rules)))
	if err != nil {
		return fmt.Errorf("the learned rules cannot be read back: %w", err)
	}
	var totals summary.Totals
	for _, s := range l.samples {
		if s.heldOut == nil {
			continue
		}
		report, err := s.heldOut.Replay(policy)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		totals.Add(&report, s.outcome)
	}
	r.Flagged = totals.Ruled
	return nil
}

// holdsUp wants failed runs to be flagged at least four times as often as good ones. One
// or two may be chance, unless they are a fifth of all that failed.
func (r *Result) holdsUp() bool {
	if r.Flagged.Runs == 0 || r.HeldOut.Good == 0 {
		return false
	}
	caught := share(r.Flagged.Failed, r.HeldOut.Failed)
	return (r.Flagged.Failed > 2 || caught >= 0.2) && caught >= 4*share(r.Flagged.Good, r.HeldOut.Good)
}
