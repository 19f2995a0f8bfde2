package fsm

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/states"
)

// EffectKind says what a host has to do.
type EffectKind string

// The kinds of effect.
const (
	// EffectRequest: wait for Delay, then send the [Conversation]'s request to
	// the model with the index Model. If the reply is final, run the Checks on
	// it. Report with [EventReply] or [EventError].
	EffectRequest EffectKind = "request"
	// EffectApproval: ask someone about the call, and report with [EventApproval].
	EffectApproval EffectKind = "approval"
	// EffectCall: run the call, and report with [EventResult]. Unless it is
	// ReadOnly, write down an [EventStart] first. Calls that are pending together
	// are read-only and may run in parallel.
	EffectCall EffectKind = "call"
	// EffectLost: the call has started and must not run again. Report its result
	// if it is still running, and else [EventLost].
	EffectLost EffectKind = "lost"
	// EffectFinished: nothing, until there is a new prompt.
	EffectFinished EffectKind = "finished"
)

// Effect is one thing that a host has to do.
type Effect struct {
	Kind EffectKind `json:"kind"`
	Step int        `json:"step,omitempty"`

	Model  int           `json:"model,omitempty"`
	Delay  time.Duration `json:"delay_ns,omitempty"`
	Checks []string      `json:"checks,omitempty"`

	Index    int           `json:"index,omitempty"`
	Tool     string        `json:"tool,omitempty"`
	Args     string        `json:"args,omitempty"` // a JSON object that fits the tool's schema
	ReadOnly bool          `json:"read_only,omitempty"`
	Rerun    bool          `json:"rerun,omitempty"`      // it has started before
	Timeout  time.Duration `json:"timeout_ns,omitempty"` // none if below zero

	// Cause says why approval is needed, or why the run ended in ERRS.
	Cause  string        `json:"cause,omitempty"`
	Reason states.Reason `json:"reason,omitempty"`
}

const (
	maxParallel    = 8
	defaultTimeout = 120 * time.Second
)

// Pending returns what the host must do now, from the machine's state alone. The
// effects are all of one kind. There are none before the first prompt.
func (m *Machine) Pending() []Effect { return m.appendPending(nil) }

func (m *Machine) appendPending(effects []Effect) []Effect {
	switch at := m.State(); {
	case !m.mem.Prompted:
		return effects
	case at.Ended():
		return append(effects, Effect{Kind: EffectFinished, Reason: m.mem.Reason, Cause: m.mem.Cause})
	case at == states.Wait:
		v := &m.mem.View
		return append(effects, Effect{
			Kind: EffectRequest, Step: v.Totals.Steps + 1, Model: v.Model, Delay: m.mem.Delay, Checks: m.mem.Config.Checks,
		})
	case at == states.TPre:
		return m.appendApprovals(effects)
	default:
		return m.appendCalls(effects)
	}
}

func (m *Machine) appendApprovals(effects []Effect) []Effect {
	verdicts := m.mem.View.Step.Verdicts
	for i, status := range m.mem.Status {
		if status != waiting {
			continue
		}
		e := m.callEffect(EffectApproval, i)
		if j := slices.IndexFunc(verdicts, func(v guards.Verdict) bool { return v.Index == e.Index && v.Action == guards.Ask }); j >= 0 {
			e.Cause = verdicts[j].Cause
		}
		effects = append(effects, e)
	}
	return effects
}

// appendCalls releases one call with side effects, or the read-only calls that
// come before the next such call.
func (m *Machine) appendCalls(effects []Effect) []Effect {
	for i, status := range m.mem.Status {
		if status == answered {
			continue
		}
		e := m.callEffect(EffectCall, i)
		if len(effects) > 0 && !e.ReadOnly || len(effects) == maxParallel {
			break
		}
		if status == started {
			if e.Rerun = m.repeatable(i); !e.Rerun {
				e.Kind = EffectLost
			}
		}
		if effects = append(effects, e); !e.ReadOnly {
			break
		}
	}
	return effects
}

func (m *Machine) callEffect(kind EffectKind, i int) Effect {
	c := &m.mem.View.Step.Calls[i]
	return Effect{
		Kind: kind, Step: m.mem.View.Totals.Steps, Index: c.Index, Tool: c.Name, Args: objectOrEmpty(c.Args),
		ReadOnly: c.ReadOnly, Timeout: cmp.Or(m.setup.spec(c.Name).Timeout, defaultTimeout),
	}
}

// repeatable reports whether the call at i may run again after a crash.
func (m *Machine) repeatable(i int) bool {
	c := &m.mem.View.Step.Calls[i]
	return c.ReadOnly || m.setup.spec(c.Name).Idempotent
}
