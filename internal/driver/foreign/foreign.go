// Package foreign holds what the proxy and the hooks share. Both drive the machine
// for an agent whose loop and tools are someone else's.
package foreign

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/proc"
	"github.com/agentfsm/agentfsm/internal/driver/perform"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/llm"
)

// Policy returns the user's policy, which must not be resolved yet, with the
// defaults for a foreign agent in place of what it does not set.
func Policy(p guards.Policy) guards.Policy {
	// Such an agent has long sessions.
	p.Budget.Steps = cmp.Or(p.Budget.Steps, guards.NoLimit)
	p.Budget.CallsPerStep = cmp.Or(p.Budget.CallsPerStep, guards.NoLimit)
	// The history is the client's, so nothing may be taken out of it.
	p.Compaction.Enable = new(false)
	return envelope.WithWaitTools(p)
}

// HasSafetyRule reports whether p forbids some calls. A driver that cannot judge a
// call under such a policy must not let it through.
func HasSafetyRule(p guards.Policy) bool {
	for _, tool := range p.Tools {
		if tool.Approval != nil && *tool.Approval {
			return true
		}
	}
	return len(p.Rules) > 0 || p.Workflow.Start != "" || len(p.Workflow.Phases) > 0
}

// CheckConfig refuses what a machine with these guards would, before any run begins.
func CheckConfig(c fsm.Config, own ...guards.Guard) error {
	if _, err := fsm.NewMachine(own...).Step(fsm.Event{Kind: fsm.EventConfigure, Config: &c}); err != nil {
		return fmt.Errorf("the policy is refused: %w", err)
	}
	return nil
}

// CheckDir refuses a folder in which no check could start, since the model would be
// blamed for that. An empty dir stands for a default.
func CheckDir(dir string) error {
	if info, err := os.Stat(dir); dir != "" && (err != nil || !info.IsDir()) {
		return fmt.Errorf("checks cannot run: %s is not a folder", dir)
	}
	return nil
}

// RunChecks runs shell commands in dir, and returns their outcomes for the reply's
// event. Each check is named by its command. Only a final reply is checked.
func RunChecks(ctx context.Context, dir string, commands []string, reply llm.Reply) []guards.Check {
	if !reply.Final() {
		return nil
	}
	var outcomes []guards.Check
	for _, command := range commands {
		outcomes = append(outcomes, perform.Check(ctx, command, proc.Check(dir, command), reply.Text))
	}
	return outcomes
}
