package perform

import (
	"context"
	"fmt"
	"os"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/proc"
	"github.com/agentfsm/agentfsm/llm"
)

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
		outcome := Check(ctx, command, proc.Check(dir, command), reply.Text)
		outcome.Output = environ.Secrets().Hide(outcome.Output) // A nudge shows it to the model.
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}
