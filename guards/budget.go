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

func (g budget) OnRequest(v *View) Verdict {
	if cause := g.spent(v); cause != "" {
		return Verdict{Action: Halt, Reason: states.Budget, Cause: cause}
	}
	return Verdict{}
}

// spent says why the run cannot afford another request, or is "" if it can.
func (p *Policy) spent(v *View) string {
	// Failed requests are no steps, so a user's guard that answers each with
	// another would have no bound but this one, which ours never reach.
	mostFailures := 100 + (max(p.Retry.Max, 0)+1)*v.Models + max(p.Nudge.Max, 0)

	switch b, t := &p.Budget, &v.Totals; {
	case b.Steps > 0 && t.PromptSteps >= b.Steps:
		return fmt.Sprintf("budget.steps is spent: %s for this prompt", text.Count(t.PromptSteps, "step"))
	case b.Tokens > 0 && t.Usage.Tokens() >= b.Tokens:
		return fmt.Sprintf("budget.tokens is spent: %d of %d", t.Usage.Tokens(), b.Tokens)
	case b.Cost > 0 && t.Usage.Cost >= b.Cost:
		return fmt.Sprintf("budget.cost is spent: %.4g of %.4g", t.Usage.Cost, b.Cost)
	case b.Time > 0 && t.Elapsed >= b.Time:
		return fmt.Sprintf("budget.time is spent: %v of %v", t.Elapsed.Round(time.Millisecond), b.Time)
	case v.Streaks.Failures >= mostFailures:
		return fmt.Sprintf("%d requests in a row have failed", v.Streaks.Failures)
	}
	return ""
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
