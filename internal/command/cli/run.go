package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
)

func runCommand() *cobra.Command {
	var l liveRun
	cmd := &cobra.Command{
		Use:   "run [flags] PROMPT",
		Short: "Run an agent with file, web, shell and MCP tools",
		Long: `Run an agent on a prompt, or on standard input if PROMPT is "-". The answer goes
to standard output and the steps to standard error. Every run has a journal.`,
		Example: `  agentfsm run --model responses:NAME "Write hello.txt with a greeting"
  agentfsm run --model anthropic:NAME --preset coding --instructions AGENTS.md \
      --allow shell --check "go test ./..." "Make the tests pass"
  agentfsm run --model openai:qwen3 --base-url http://localhost:11434/v1 "List the files"`,
		Args: Args(1, 1),
	}
	l.bind(cmd, l.run)
	l.bindTurn()
	l.bindJournal()
	return cmd
}

func (l *liveRun) run(args []string) error {
	prompt, err := l.readPrompt(args)
	if err != nil {
		return err
	}
	setup, err := l.Setup(l.cmd)
	if err != nil {
		return err
	}
	if len(setup.Checks) > 0 && setup.Config.Files.Writable != "read" {
		Warn(l.cmd, "files.writable is created, so the file tools cannot change existing files to make a check pass; to let them, add --preset coding or --set files.writable=read")
	}
	if err := l.open(setup); err != nil {
		return err
	}
	return l.report(l.turn(l.cmd.Context(), prompt, l.takeAttachments()))
}

// readPrompt reads the prompt, if args holds one, and attaches the files of --attach.
func (l *liveRun) readPrompt(args []string) (string, error) {
	for _, path := range l.attachFiles {
		if err := l.attach(path); err != nil {
			return "", fmt.Errorf("--attach %s: %w", path, err)
		}
	}
	switch {
	case len(args) > 0:
		return ReadPrompt(l.cmd, args[0])
	case len(l.attached) > 0:
		return "", errors.New("--attach needs a PROMPT to come with")
	}
	return "", nil
}

func (l *liveRun) attach(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	attachment, err := llm.ReadAttachment(filepath.Base(path), file)
	if err == nil {
		l.attached = append(l.attached, attachment)
	}
	return err
}

// takeAttachments returns the option that sends what was attached since the last turn.
func (l *liveRun) takeAttachments() fsm.Option {
	option := fsm.WithAttachments(l.attached...)
	l.attached = nil
	return option
}

// ReadPrompt returns arg, or standard input for "-".
func ReadPrompt(cmd *cobra.Command, arg string) (string, error) {
	if arg == "-" {
		data, err := unlessCancelled(cmd.Context(), func() ([]byte, error) { return io.ReadAll(text.NewReader(cmd.InOrStdin())) })
		if err != nil {
			return "", fmt.Errorf("reading the prompt: %w", err)
		}
		arg = string(data)
	}
	if strings.TrimSpace(arg) == "" {
		return "", errors.New("the prompt is empty")
	}
	return arg, nil
}
