package guards

import (
	"fmt"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/states"
)

// budget halts a run in place of a request that it cannot afford.
type budget struct{ *Policy }

func (budget) Name() string { return "budget" }

// IsBudget lets the machine find this guard, which it also asks whether a veto can
// be afforded.
func (budget) IsBudget() {}

func (g budget) OnRequest(v *View) Verdict {
	// Failed requests are no steps, so a user's guard that answers each with
	// another would have no bound but this one, which ours never reach.
	maxFailures := 100 + (max(g.Retry.Max, 0)+1)*v.Models + max(g.Nudge.Max, 0)

	var cause string
	switch b, t := &g.Budget, &v.Totals; {
	case b.Steps > 0 && t.PromptSteps >= b.Steps:
		cause = fmt.Sprintf("budget.steps is spent: %s for this prompt", text.Count(t.PromptSteps, "step"))
	case b.Tokens > 0 && t.Usage.Tokens() >= b.Tokens:
		cause = fmt.Sprintf("budget.tokens is spent: %d of %d", t.Usage.Tokens(), b.Tokens)
	case b.Cost > 0 && t.Usage.Cost >= b.Cost:
		cause = fmt.Sprintf("budget.cost is spent: %.4g of %.4g", t.Usage.Cost, b.Cost)
	case b.Time > 0 && t.Elapsed >= b.Time:
		cause = fmt.Sprintf("budget.time is spent: %v of %v", t.Elapsed.Round(time.Millisecond), b.Time)
	case v.Streaks.Failures >= maxFailures:
		cause = fmt.Sprintf("%d requests in a row have failed", v.Streaks.Failures)
	default:
		return Verdict{}
	}
	return Verdict{Action: Halt, Reason: states.Budget, Cause: cause}
}

func (g budget) OnCall(_ *View, c *Call) Verdict {
	limit := g.Budget.CallsPerStep
	if limit < 0 || c.Index <= limit {
		return Verdict{}
	}
	return Verdict{
		Action: Deny,
		Text:   fmt.Sprintf("This call was not run: one reply may hold at most %s. Make it again in a later reply.", text.Count(limit, "call")),
		Cause:  fmt.Sprintf("the call is past budget.calls_per_step (%d)", limit),
	}
}
