package temporal

import (
	"context"
	"sync"

	"go.temporal.io/sdk/activity"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
)

// staleWarning goes into the history. The cause does not: it may quote a secret.
const staleWarning = "the config cannot be read or is refused, so the run has the last good policy; the worker's log has the cause"

// policySource gives each new run its policy.
type policySource struct {
	read func() (guards.Policy, error)

	mu       sync.Mutex
	lastGood *fsm.Config // nil for the agent's own
}

// current returns the policy with its rules, or nil for the agent's own.
func (p *policySource) current(ctx context.Context, agent *fsm.Agent) (base *fsm.Config, warnings []string) {
	if p.read == nil {
		return nil, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var config fsm.Config
	var repairs []guards.Warning
	policy, err := p.read()
	if err == nil {
		config, repairs, err = agent.Session(nil).Open(fsm.WithPolicyOf(fsm.Config{Policy: policy}))
	}
	if err != nil {
		activity.GetLogger(ctx).Warn("the config cannot be read or is refused; using the last good policy", "Error", err)
		return p.lastGood, []string{staleWarning}
	}
	p.lastGood = &fsm.Config{RunID: config.RunID, Policy: config.Policy, Rules: config.Rules}
	return p.lastGood, fitWarnings(repairs)
}

func fitWarnings(warnings []guards.Warning) (texts []string) {
	for _, w := range warnings {
		texts = append(texts, fit(w.String(), maxCause))
	}
	return texts
}
