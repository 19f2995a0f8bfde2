package guards

import (
	"fmt"
	"time"

	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// retry owns every repeated request and its delay. Delays have no jitter,
// because the machine has no randomness.
type retry struct{ *Policy }

func (retry) Name() string { return "retry" }

const (
	firstDelay = 500 * time.Millisecond
	lastDelay  = 30 * time.Second
	// A server that asks for a longer wait than this is as good as down.
	longestAsked = 10 * time.Minute
	maxPauses    = 10
)

func (g retry) OnStop(v *View) Verdict {
	switch err := v.Step.Err; {
	case v.Step.Stop == llm.Paused && v.Streaks.Pauses <= maxPauses:
		return Verdict{Action: Retry, Cause: "the provider paused the reply"}
	case err != nil && err.Class == llm.Transient:
		return g.transient(v, err)
	case err != nil && err.Class == llm.ContextFull:
		return g.contextFull(v, err)
	}
	return Verdict{}
}

func (g retry) transient(v *View, err *llm.Error) Verdict {
	if v.Streaks.Retries >= g.Retry.Max || err.RetryAfter > longestAsked {
		return fallback(v, err)
	}
	delay := err.RetryAfter
	if delay <= 0 {
		delay = min(firstDelay<<min(v.Streaks.Retries, 10), lastDelay)
	}
	return Verdict{Action: Retry, Delay: delay, Cause: err.Message}
}

func (g retry) contextFull(v *View, err *llm.Error) Verdict {
	why := "compaction is off"
	if on(g.Compaction.Enable) {
		if verdict, found := g.shortenAny(v); found {
			verdict.Action = Retry
			verdict.Cause = "the context is full; " + verdict.Cause
			return verdict
		}
		why = "no long result is left to stub, and nothing to summarise"
	}
	if next := fallback(v, err); next.Action != Allow {
		return next
	}
	return Verdict{Action: Halt, Reason: states.ModelError, Cause: fmt.Sprintf("the context is full and %s: %s", why, err.Message)}
}

// fallback allows the failure if no model is left.
func fallback(v *View, err *llm.Error) Verdict {
	if v.Model+1 >= v.Models {
		return Verdict{}
	}
	return Verdict{Action: Retry, Fallback: true, Cause: err.Message}
}
