// Package shell gives an agent the system shell.
//
// It is no sandbox: a command can do whatever the user who runs the agent can,
// in any folder, and none of the rules of the file tools apply to it.
package shell

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/proc"
	"github.com/agentfsm/agentfsm/tools"
)

type arguments struct {
	Command string `json:"command" jsonschema_description:"The command line to run."`
}

// New returns the tool named shell, which needs approval. Commands start in dir
// with no input, and without the adapters' keys, such as OPENAI_API_KEY. The result is
// the exit code and the output, and is an error unless the code is 0. A timeout
// or cancellation kills the command's process group.
func New(dir string) tools.Tool {
	const description = "Run a command with " + proc.ShellName + " and return its exit code and output. " +
		"Each call starts afresh in the working folder: cd and variables do not carry over. " +
		"The command gets no input, so do not start anything interactive."
	return tools.New("shell", description, func(ctx context.Context, in arguments) (tools.Output, error) {
		return run(ctx, dir, in.Command)
	}, tools.Approval())
}

func run(ctx context.Context, dir, command string) (tools.Output, error) {
	if strings.TrimSpace(command) == "" {
		return tools.Output{}, errors.New("command is empty: give the command line to run")
	}
	output, code, err := proc.Shell(ctx, dir, command)
	status := fmt.Sprintf("exit code %d", code)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		status = "The command timed out and was killed. Run something shorter, or run it in the background with its output in a file."
	case errors.Is(err, context.Canceled):
		status = "The command was cancelled and killed."
	case err != nil:
		return tools.Output{}, err
	}
	if output != "" {
		status += "\n" + output
	}
	return tools.Output{Text: status, IsError: code != 0}, nil
}
