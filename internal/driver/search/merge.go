package search

import (
	"cmp"
	"encoding/json"
	"math"
	"regexp"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/internal/base/history"
)

// This file says when two positions are one state. A state is all that the machine and the
// properties know, but for what is named here as something that nobody can see. So
// whatever the machine comes to know in future keeps states apart without a change here.

// A lens is how closely a search looks.
type lens struct {
	detail history.Detail
	// lifts takes away the loop guard, the step budget, restarts and plain nudges, whose
	// memory would keep nearly all runs apart. They only cut a run short, send it on or
	// keep a call from running, and the user or the model can do each of those anyway. So
	// nothing that a property can see is lost. Some runs are gained, and therefore the
	// search plays what it finds once more, under the real policy.
	lifts bool
	// clocked says that some phase leads to another once its steps are spent.
	clocked bool
	// pauses is the most answers and later prompts of a run, or 0 if states come round
	// again without a limit, as they do unless somebody counts the steps.
	pauses int
}

// newLens returns the coarsest lens through which nothing is lost.
func newLens(c fsm.Config, conditions []string, hasFuncs bool) lens {
	p := c.Policy
	l := lens{lifts: true}
	for _, phase := range p.Workflow.Phases {
		if isClocked(phase) {
			l.clocked = true
			// Only a halt lets a run stay in a phase of one step.
			l.lifts = l.lifts && phase.Steps > 1 && canSpend(phase, p.Budget)
		}
	}
	for _, source := range conditions {
		l.detail = max(l.detail, detailOf(source))
	}
	if len(c.Guards) > 0 {
		l.detail = history.Numbers // A user's guard may look at anything.
	}
	// The calls that these two hold back show in a phase's steps, an index or an approval.
	if (*p.Restart.Enable || p.NudgesPlainly()) && (l.clocked || l.detail > history.Contents || hasFuncs) {
		l.lifts = false
	}
	if l.detail == history.Numbers {
		l.lifts = false
		l.pauses = max(p.Nudge.Max, 0) + 1 + max(len(p.Workflow.Phases), 1)
	}
	return l
}

func isClocked(p guards.Phase) bool { return p.Steps > 0 && p.OnFail != "" }

// canSpend is false if the budget halts a run before the phase's steps are spent.
func canSpend(p guards.Phase, b guards.Budget) bool { return b.Steps <= 0 || b.Steps > p.Steps }

const stepOfCall = `(?:[\w.]|\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\])+\.step`

var (
	stepWord  = regexp.MustCompile(`\bstep\b`)
	indexWord = regexp.MustCompile(`\bindex\b`)
	// stepOrder matches a comparison that has the step of a call, and no more, on each side.
	stepOrder = regexp.MustCompile(`(?:^|[(,|&?:])\s*` + stepOfCall + `\s*[<>=!]=?\s*` + stepOfCall + `\s*(?:$|[),|&?:])`)
)

// detailOf says how much a condition can tell of when calls were made. It errs toward more.
func detailOf(source string) history.Detail {
	steps := len(stepWord.FindAllString(source, -1))
	switch {
	case steps > 2*len(stepOrder.FindAllString(source, -1)):
		return history.Numbers
	case steps > 0 || indexWord.MatchString(source):
		return history.Order
	}
	return history.Contents
}

// config returns the config that is searched in place of c.
func (l lens) config(c fsm.Config) fsm.Config {
	if !l.lifts {
		return c
	}
	c.Policy.Budget.Steps = math.MaxInt32
	c.Policy.Loop.Enable = new(false)
	c.Policy.Restart.Enable = new(false)
	c.Policy.Nudge.OnFinish = new(false)
	c.Tools = slices.Clone(c.Tools)
	for i := range c.Tools {
		c.Tools[i].Polling = true // The machine then counts no repeats.
	}
	return c
}

// key is equal for positions from which the same things can happen.
func (l lens) key(p *position) uint64 {
	state := struct {
		Machine, Believed, Real uint64
		Earlier                 []Call
		Answer                  string
	}{Real: p.history.Digest(l.detail), Earlier: p.earlier}
	if !l.lifts {
		state.Answer = p.answer // After a plain nudge it may yet end the run.
	}
	state.Machine = p.machine.Digest(func(v *guards.View) {
		state.Believed = v.History.Digest(l.detail)
		v.History = history.History{}
		if l.detail != history.Numbers {
			l.blur(v, p.machine.Policy())
		}
	})
	data, _ := json.Marshal(state) // It is plain data.
	return digest.Bytes(data)
}

// blur takes out of a view what no built-in guard acts on.
func (l lens) blur(v *guards.View, p guards.Policy) {
	was := v.Totals
	v.Totals = guards.Totals{}
	if p.Workflow.Phases[v.Phase].Steps > 0 {
		v.Totals.PhaseSteps = was.PhaseSteps
	}
	if !l.lifts {
		v.Totals.PromptPhases = was.PromptPhases
	}
	if !l.lifts && p.Budget.Steps > 0 {
		v.Totals.PromptSteps = was.PromptSteps
	}
	// No token is spent here, so nothing is compacted.
	v.Bulk = nil
	v.ArgBulk = nil

	// How many nudges are left is no difference either, since the model can use them up and
	// the user can renew them, unless that also moves a clock that matters.
	if l.lifts && !l.clocked {
		v.Recent = nil
		return
	}
	v.Totals.PromptNudges = was.PromptNudges
	v.Recent = succeeded(v.Recent)
}

// succeeded returns the set of the calls that would not renew the nudges.
func succeeded(recent []guards.Summary) (set []guards.Summary) {
	for _, call := range recent {
		if !call.IsError {
			set = append(set, guards.Summary{Digest: call.Digest})
		}
	}
	slices.SortFunc(set, func(a, b guards.Summary) int { return cmp.Compare(a.Digest, b.Digest) })
	return slices.Compact(set)
}
