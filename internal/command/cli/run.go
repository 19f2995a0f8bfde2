package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

func runCommand() *cobra.Command {
	var flags liveFlags
	var attach attachFlag
	var path string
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
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd, &flags, attach, path, args) },
	}
	flags.bind(cmd)
	attach.bind(cmd)
	cmd.Flags().StringVar(&path, "journal", "", "a new `file` for the journal (default: one in your state folder)")
	return cmd
}

func run(cmd *cobra.Command, flags *liveFlags, attach attachFlag, path string, args []string) error {
	prompt, attachments, err := attach.withPrompt(cmd, args)
	if err != nil {
		return err
	}
	setup, err := flags.Setup(cmd)
	if err != nil {
		return err
	}
	if len(setup.Checks) > 0 && setup.Config.Files.Writable != "read" {
		Warn(cmd, "files.writable is created, so the file tools cannot change existing files to make a check pass; to let them, add --preset coding or --set files.writable=read")
	}
	live := &liveRun{cmd: cmd, flags: flags, path: path}
	defer live.close()
	if err := live.open(setup); err != nil {
		return err
	}
	return live.report(live.turn(cmd.Context(), prompt, attachments))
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

// newJournal makes a run's journal at path or, without one, in the state folder.
func newJournal(path, id string) (*journal.File, error) {
	if path != "" {
		return createJournal(path)
	}
	folder, err := journalfile.StateFolder()
	if err != nil {
		return nil, &Failure{Code: ExitUsage, Err: err, Hint: "name a file with --journal"}
	}
	return createJournal(filepath.Join(folder, time.Now().Format("20060102-150405")+"-"+id+".jsonl"))
}

func createJournal(path string) (*journal.File, error) {
	j, err := journal.Create(path)
	if errors.Is(err, fs.ErrExist) {
		return nil, &Failure{
			Code: ExitUsage, Err: fmt.Errorf("%s already exists", path),
			Hint: "name a new file, or go on with that run: agentfsm resume " + ShellQuote(path),
		}
	}
	return j, err
}

// openJournal prints the journal's warnings.
func openJournal(cmd *cobra.Command, path string, open func(string) (*journal.File, error)) (*journal.File, error) {
	j, err := open(path)
	if errors.Is(err, journal.ErrLocked) {
		return nil, &Failure{Code: ExitUsage, Err: err, Hint: "wait for it to end, or work on a copy made by agentfsm fork"}
	} else if err != nil {
		return nil, err
	}
	for _, w := range j.Warnings() {
		Warn(cmd, "%s: %s", path, w)
	}
	return j, nil
}

func closeJournal(cmd *cobra.Command, j *journal.File) {
	if err := j.Close(); err != nil && !errors.Is(err, os.ErrClosed) {
		Warn(cmd, "%v", err)
	}
}
