package follow

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
)

// Host declares what the program that follows a run can obey, and what it is not
// told. The zero Host is a loop like the one in the package's example.
type Host struct {
	// Obeys lists the verdicts that the host carries out, and must hold Deny, Halt, Nudge and Enter.
	// Nil stands for those that reach a loop through [Run.Reply], [Run.Owed] and
	// [Run.Next]. Without Ask, a call that needs approval is denied. Any other verdict
	// that is not listed is recorded as ignored.
	Obeys []guards.Action
	// Pauses is set if a phase that needs approval can wait for it. Otherwise it is denied.
	Pauses bool
	// Watch is set if the host obeys nothing, and only reports what the guards say.
	Watch bool
	// Past is set if the run is a recording. It is watched, and its events have only
	// the times that they bring.
	Past bool
	// Journal is set if that recording is a journal of ours. Its configs and replies
	// are then taken as they are.
	Journal bool

	// CodingAgent is set if the agent may have the tools with which Claude Code, Codex
	// and Gemini CLI wait for a command. To call those again and again is no loop.
	CodingAgent bool
	// These say that the host is not told when things happen, how many tokens they
	// take, or which calls share a reply.
	NoTimes, NoTokens, SingleCalls bool
}

// loopActions are the verdicts that a plain loop obeys without knowing of them.
var loopActions = []guards.Action{
	guards.Nudge, guards.Notice, guards.Rewrite, guards.Deny, guards.Supply, guards.Replace, guards.Enter, guards.Finish, guards.Halt,
}

// pastActions let a recording show where an agent of ours would have started afresh.
var pastActions = append([]guards.Action{guards.Restart, guards.Ask}, loopActions...)

func (h *Host) watches() bool { return h.Watch || h.Past }

// actions returns the verdicts that the host obeys, or would if it did not only watch.
func (h *Host) actions() []guards.Action {
	switch {
	case h.Past:
		return pastActions
	case h.Obeys == nil:
		return loopActions
	}
	return h.Obeys
}

func (h *Host) obeys(action guards.Action) bool { return slices.Contains(h.actions(), action) }

// uncut is so large that no result is cut, since results are the agent's own. It
// cannot be 0, because the machine would then leave the outputs of checks uncut too.
const uncut = 1 << 30

// complete returns the config with the defaults for a run that is not ours in place
// of what it does not set.
func (h *Host) complete(c fsm.Config, own []guards.Guard) fsm.Config {
	c.Shadow = h.watches()
	c.Guards = nil
	for _, g := range own {
		if g != nil { // The machine refuses one that is nil.
			c.Guards = append(c.Guards, g.Name())
		}
	}
	if h.Journal {
		return c
	}
	c.Foreign = true
	c.Obeys = h.actions()
	if !h.obeys(guards.Ask) {
		// To ignore it would let the call run, so the run denies the approval itself.
		c.Obeys = append(slices.Clip(c.Obeys), guards.Ask)
	}
	c.MaxResult = cmp.Or(c.MaxResult, uncut)
	p := &c.Policy
	// The sessions of such an agent are long.
	p.Budget.Steps = cmp.Or(p.Budget.Steps, guards.NoLimit)
	if p.Budget.CallsPerStep == 0 || h.SingleCalls {
		p.Budget.CallsPerStep = guards.NoLimit
	}
	// The history is the agent's, so nothing may be taken out of it.
	p.Compaction.Enable = new(false)
	if h.CodingAgent {
		*p = envelope.WithWaitTools(*p)
	}
	if c.Parent != "" {
		// Whether the job is done is asked of the agent that was given it.
		c.Checks = nil
		*p = p.ForSubAgent()
		p.Nudge.OnFinish = new(false)
	}
	return c
}

// Check refuses a config under which no run could start, or that the host could not keep.
func (h Host) Check(c fsm.Config, own ...guards.Guard) error {
	run := h.NewRun(own...)
	run.Configure(c)
	return run.Fault()
}

// checkObeys refuses a host under which a safety setting would fail open.
func (h *Host) checkObeys() error {
	for _, action := range []guards.Action{guards.Deny, guards.Halt, guards.Nudge, guards.Enter} {
		if !h.watches() && !h.obeys(action) {
			return fmt.Errorf("a host that cannot obey the verdict %q can only watch", action)
		}
	}
	return nil
}

// Warnings names each setting of c that cannot act under this host, since a limit
// that never acts would look like one that was kept.
func (h Host) Warnings(c fsm.Config) []string {
	var warnings []string
	warn := func(applies bool, warning string) {
		if applies {
			warnings = append(warnings, warning)
		}
	}
	p, b := &c.Policy, &c.Policy.Budget
	warn(h.NoTimes && b.Time > 0, "budget.time cannot act: no times are recorded for the replies")
	warn(h.NoTokens && (b.Tokens > 0 || b.Cost > 0), "budget.tokens and budget.cost cannot act: no tokens are recorded for the replies")
	warn(h.SingleCalls && b.CallsPerStep > 0, "budget.calls_per_step cannot act: calls are judged one at a time")
	warn(!h.Past && p.Nudge.RulesFile != "", "nudge.rules_file is ignored, since the system prompt is the client's")
	warn(!h.Past && p.Restart.Enable != nil && *p.Restart.Enable, "restart cannot act, since the history is the client's")
	for _, model := range c.Models {
		if _, priced := b.Prices[model.Name]; b.Cost > 0 && !priced && !h.NoTokens {
			warnings = append(warnings, fmt.Sprintf("budget.cost cannot act: budget.prices has no price for the model %q", model.Name))
		}
	}
	return warnings
}
