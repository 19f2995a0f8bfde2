package fsm

import (
	"cmp"
	"fmt"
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
	// it. Report with [EventReply] or [EventError]. If there is a Timeout, give up
	// that long after the Delay began, and report with [EventTimeout].
	EffectRequest EffectKind = "request"
	// EffectSummary is like EffectRequest, for [Conversation.SummaryRequest]. Report
	// a reply with [Conversation.SummaryEvent]. Only a host that sets
	// [Event.Summarisable] meets it.
	EffectSummary EffectKind = "summary"
	// EffectApproval: ask someone about the call, or about entering Phase, and report with [EventApproval].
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

	// EffectPrompt: record the user's prompt. Only [Machine.Next] gives it.
	EffectPrompt EffectKind = "prompt"
	// EffectCancel: cancel the run. Only [Machine.Next] gives it.
	EffectCancel EffectKind = "cancel"
)

// Effect is one thing that a host has to do.
type Effect struct {
	Kind EffectKind `json:"kind"`
	Step int        `json:"step,omitempty"`

	Model  int           `json:"model,omitempty"`
	Delay  time.Duration `json:"delay_ns,omitempty"`
	Checks []string      `json:"checks,omitempty"`
	// Halvings makes a summary cover fewer turns, since more did not fit in its request.
	Halvings int `json:"halvings,omitempty"`

	Index    int           `json:"index,omitempty"`
	Tool     string        `json:"tool,omitempty"`
	Args     string        `json:"args,omitempty"` // a JSON object that fits the tool's schema
	ReadOnly bool          `json:"read_only,omitempty"`
	Rerun    bool          `json:"rerun,omitempty"`      // it has started before
	Recheck  bool          `json:"recheck,omitempty"`    // as in the tool's invocation
	Timeout  time.Duration `json:"timeout_ns,omitempty"` // none unless above zero

	Phase string `json:"phase,omitempty"`
	// Cause says why approval is needed, or why the run ended in ERRS.
	Cause  string        `json:"cause,omitempty"`
	Reason states.Reason `json:"reason,omitempty"`
}

const (
	maxParallel    = 8
	defaultTimeout = 120 * time.Second
	noTimeout      = -1
)

// Next is the one rule for what a host does next, when its user has a prompt that
// is yet to be recorded, or has cancelled the run. A prompt waits until no call is
// open and no phase waits, and is never dropped. Without either, Next is [Machine.Pending].
func (m *Machine) Next(hasPrompt, cancelled bool) []Effect {
	at := m.State()
	switch {
	case hasPrompt && at != states.TPre && at != states.Tool && !m.entering():
		return []Effect{{Kind: EffectPrompt}}
	case cancelled && m.mem.Prompted && !at.Ended():
		return []Effect{{Kind: EffectCancel}}
	}
	return m.Pending()
}

// Pending returns what the host must do now, from the machine's state alone. The
// effects are all of one kind. There are none before the first prompt.
func (m *Machine) Pending() []Effect {
	at := m.State()
	switch {
	case !m.mem.Prompted:
		return nil
	case at.Ended():
		return []Effect{{Kind: EffectFinished, Reason: m.mem.Reason, Cause: m.mem.Cause}}
	case m.entering():
		phase := m.mem.View.Entering
		return []Effect{{Kind: EffectApproval, Step: m.Totals().Steps, Phase: phase, Cause: fmt.Sprintf("the phase %q needs approval", phase)}}
	case at == states.Wait:
		return []Effect{m.requestEffect()}
	case slices.ContainsFunc(m.mem.Status, status.waits):
		return m.approvalEffects()
	}
	return m.callEffects()
}

func (m *Machine) requestEffect() Effect {
	view := &m.mem.View
	e := Effect{Kind: EffectRequest, Step: view.Totals.Steps + 1, Model: view.Model, Delay: m.mem.Delay, Checks: m.checksDue()}
	if view.Summarising {
		e.Kind = EffectSummary
		e.Checks = nil
		e.Halvings = m.mem.Halvings
	}
	if limit := m.setup.Policy.Budget.Time; limit > 0 {
		e.Timeout = max(limit-view.Totals.Elapsed, time.Nanosecond)
		e.Delay = min(e.Delay, e.Timeout)
	}
	return e
}

func (m *Machine) approvalEffects() []Effect {
	var effects []Effect
	for i, status := range m.mem.Status {
		if !status.waits() {
			continue
		}
		e := m.callEffect(EffectApproval, i)
		if asked := m.verdictOn(e.Index, guards.Ask); asked != nil {
			e.Cause = asked.Cause
		}
		effects = append(effects, e)
	}
	return effects
}

// verdictOn returns the first verdict with that action on a call of the step, or nil.
func (m *Machine) verdictOn(index int, action guards.Action) *guards.Ruling {
	verdicts := m.mem.View.Step.Verdicts
	for i := range verdicts {
		if verdicts[i].Index == index && verdicts[i].Action == action {
			return &verdicts[i]
		}
	}
	return nil
}

// callEffects releases one call with side effects, or the read-only calls that
// come before the next such call.
func (m *Machine) callEffects() []Effect {
	var effects []Effect
	for i, status := range m.mem.Status {
		if status == answered {
			continue
		}
		e := m.callEffect(EffectCall, i)
		if status == started {
			e.Rerun = m.setup.repeatable(&m.mem.View.Step.Calls[i])
			if !e.Rerun {
				e.Kind = EffectLost
			}
		}
		if !e.ReadOnly && len(effects) == 0 {
			return []Effect{e}
		}
		if !e.ReadOnly || len(effects) == maxParallel {
			break
		}
		effects = append(effects, e)
	}
	return effects
}

func (m *Machine) callEffect(kind EffectKind, i int) Effect {
	c := &m.mem.View.Step.Calls[i]
	return Effect{
		Kind: kind, Step: m.mem.View.Totals.Steps, Index: c.Index, Tool: c.Name, Args: objectOrEmpty(c.Args),
		ReadOnly: c.ReadOnly, Recheck: m.verdictOn(c.Index, guards.Recheck) != nil, Timeout: cmp.Or(m.setup.spec(c.Name).Timeout, defaultTimeout),
	}
}

// handsOff reports whether a pending effect is a call to a sub-agent.
func (m *Machine) handsOff(e *Effect) bool {
	return e.Kind == EffectCall && slices.Contains(m.setup.SubAgents, e.Tool)
}
