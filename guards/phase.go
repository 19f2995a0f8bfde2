package guards

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/states"
)

// maxMoves bounds the phases that one prompt can enter if there is no step budget.
// Phases that lead to one another would otherwise ask the model for ever.
const maxMoves = 100

// phase leads a run through the policy's [Workflow].
type phase struct{ *Policy }

func (phase) Name() string { return "phase" }

// Needs tells the machine what to keep in the run's history.
func (g phase) Needs() (needs history.Needs) {
	for _, when := range g.Workflow.conditions() {
		needs = needs.With(when.Needs())
	}
	return needs
}

// current returns the name of the run's phase. A run that has entered none yet is
// held to the first.
func (g phase) current(v *View) string { return cmp.Or(v.Phase, g.Workflow.Start) }

// spent reports whether p, which is the run's phase, has no step left.
func (p Phase) spent(v *View) bool { return p.Steps > 0 && v.Totals.PhaseSteps >= p.Steps }

// OnRequest starts the workflow, and ends a phase whose steps are spent.
func (g phase) OnRequest(v *View) Verdict {
	p := g.Workflow.Phases[v.Phase]
	switch {
	case v.Entering != "":
		return Verdict{}
	case v.Phase == "":
		return g.enter(g.Workflow.Start, "the workflow starts")
	case g.Budget.Steps <= 0 && v.Totals.PromptPhases > maxMoves:
		return Verdict{Action: Halt, Reason: states.Loop, Cause: fmt.Sprintf("the run has changed its phase %d times for one prompt", maxMoves)}
	case !p.spent(v):
		return Verdict{}
	}
	cause := fmt.Sprintf("%s.steps is spent: %d", phaseKey(v.Phase), p.Steps)
	if p.OnFail == "" {
		return Verdict{Action: Halt, Reason: states.Budget, Cause: cause}
	}
	return g.enter(p.OnFail, cause)
}

// OnCall denies a call that the phase does not allow. It does the same for a call
// that would run after an earlier one of its reply has left the phase.
func (g phase) OnCall(v *View, c *Call) Verdict {
	name := g.current(v)
	p := g.Workflow.Phases[name]
	if !p.allows(c.Name) {
		return Verdict{
			Action: Deny,
			Text:   g.text("phase.denied", "{tool}", text.Name(c.Name), "{phase}", name, "{tools}", strings.Join(p.Tools, ", ")),
			Cause:  fmt.Sprintf("%s is not among the tools of the phase %q", text.Name(c.Name), name),
		}
	}
	for _, later := range g.Workflow.mayEnter(name, v.Step.Calls[:c.Index-1]) {
		if p := g.Workflow.Phases[later]; !p.allows(c.Name) || on(p.Approval) {
			return Verdict{
				Action: Deny,
				Text:   g.text("phase.leaving"),
				Cause:  fmt.Sprintf("an earlier call of the reply may lead to the phase %q", later),
			}
		}
	}
	return Verdict{}
}

// mayEnter returns the phases to which calls can lead from a phase, if they succeed.
func (w Workflow) mayEnter(from string, calls []Call) []string {
	reached := []string{from}
	for _, call := range calls {
		for _, name := range reached {
			for _, exit := range w.Phases[name].after(call.Name) {
				if !call.Result.IsError && !slices.Contains(reached, exit.To) {
					reached = append(reached, exit.To)
				}
			}
		}
	}
	return reached[1:]
}

// OnResult moves on after a call that succeeded, unless a guard distrusts the step.
func (g phase) OnResult(v *View, c *Call) Verdict {
	p := g.Workflow.Phases[g.current(v)]
	if c.Result.IsError || c.Unsure || !p.allows(c.Name) || v.Entering != "" || v.Step.haltedByGuard() {
		return Verdict{}
	}
	return g.take(choose(p.after(c.Name), v, c), g.current(v), text.Name(c.Name)+" succeeded")
}

// OnStop ends the phase at an answer to which no earlier guard has objected.
func (g phase) OnStop(v *View) Verdict {
	if !v.Step.Finishing() {
		return Verdict{}
	}
	name := g.current(v)
	return g.take(g.Workflow.Phases[name].next(v), name, fmt.Sprintf("the phase %q has ended", name))
}

// take returns the verdict on a choice of the way out of a phase. One that failed changes
// nothing, and is recorded for its cause.
func (g phase) take(c choice, from, cause string) (verdict Verdict) {
	switch {
	case c.Err != nil:
		verdict = Verdict{Action: Remember, Cause: fmt.Sprintf("the phase stays, because %s.%s.when failed (%v)", phaseKey(from), c.key, c.Err)}
	case !c.Must:
		return Verdict{}
	case c.When != "":
		verdict = g.enter(c.To, fmt.Sprintf("%s, and %s.when holds", cause, c.key))
	default:
		verdict = g.enter(c.To, cause)
	}
	verdict.Values = valuesOf(c.Outcome)
	return verdict
}

// OnHalt leads a run whose check keeps failing to the phase for that.
func (g phase) OnHalt(v *View, halt Ruling) Verdict {
	name := g.current(v)
	onFail := g.Workflow.Phases[name].OnFail
	if halt.Reason != states.CheckFailed || onFail == "" {
		return Verdict{}
	}
	check := v.Step.Checks[slices.IndexFunc(v.Step.Checks, func(c Check) bool { return !c.Passed })]
	verdict := g.enter(onFail, halt.Cause)
	verdict.Text += "\n\n" + g.text("phase.failed", "{phase}", name, "{output}", strings.TrimSpace(check.Output))
	return verdict
}

// enter returns the verdict that enters a phase, or that asks for approval to.
func (g phase) enter(name, cause string) Verdict {
	p := g.Workflow.Phases[name]
	parts := []string{g.text("nudge.automatic"), g.text("phase.begins", "{phase}", name)}
	if p.Prompt != "" {
		parts = append(parts, p.Prompt)
	}
	if len(p.Tools) > 0 {
		parts = append(parts, g.text("phase.tools", "{tools}", strings.Join(p.Tools, ", ")))
	}
	v := Verdict{Action: Enter, Phase: name, Text: strings.Join(parts, "\n\n"), Cause: cause}
	if on(p.Approval) {
		v.Action = Ask
	}
	return v
}
