// Package cli is the command line. What it exports, agentfsm-temporal shares.
package cli

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	_ "github.com/agentfsm/agentfsm/guards/when" // Configs may have conditions.
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Main runs agentfsm and returns its exit code.
func Main() int {
	root := &cobra.Command{
		Use:   "agentfsm",
		Short: "Run an LLM agent as an explicit state machine",
		Long: `See what your LLM agent does, say what must not happen, check that against all
that a model could do, and enforce it on any agent. Start with "agentfsm demo".

Exit codes: 0 done, 1 the run or a gate failed, 2 bad usage or input,
3 waiting for approval, 130 interrupted.`,
		Example: `  agentfsm demo
  agentfsm replay ~/.claude/projects
  agentfsm learn logs --good reward=1 -o rules.yaml
  agentfsm explore --config rules.yaml world.yaml
  agentfsm wrap --config rules.yaml -- python agent.py`,
	}
	addGroup(root, "See what your agent does:", replayCommand(), viewCommand(), diagramCommand(), diffCommand(), runsCommand())
	addGroup(root, "Say what must not happen, and check it:", learnCommand(), exploreCommand(), configCommand())
	addGroup(root, "Enforce it on the agent that you have:", wrapCommand(), proxyCommand(), hookCommand())
	addGroup(root, "Or run an agent here:", demoCommand(), runCommand(), chatCommand(), resumeCommand(), forkCommand())
	root.AddCommand(&cobra.Command{
		Use:    "version",
		Hidden: true, // The help names --version. This is for those who guess.
		Args:   Args(0, 0),
		Run:    func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "agentfsm version", version()) },
	})
	return Execute(root)
}

// addGroup adds commands that the help lists under one title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// Exit codes.
const (
	ExitFailed      = 1
	ExitUsage       = 2
	ExitWaiting     = 3
	ExitInterrupted = 130
)

// Failure is an error with an exit code and a next step. Any other error of a
// command exits with [ExitUsage].
type Failure struct {
	Code int
	Err  error // nil if all has been said already
	Hint string
}

func (f *Failure) Error() string { return fmt.Sprint(f.Err) }

// Unwrap returns the underlying error.
func (f *Failure) Unwrap() error { return f.Err }

// withHint returns a failure of usage or input that has a next step.
func withHint(err error, hint string) error { return &Failure{Code: ExitUsage, Err: err, Hint: hint} }

// badUsage points to the command's help.
func badUsage(cmd *cobra.Command, err error) error {
	return withHint(err, "see "+cmd.CommandPath()+" --help")
}

// Execute runs a root command, reports its error and returns the exit code. The
// first Ctrl-C cancels the command's context, and a second ends the process.
func Execute(root *cobra.Command) int {
	ctx, stop := untilSignal()
	defer stop()

	root.Version = version()
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.SetFlagErrorFunc(badUsage)
	addCompletion(root)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	failure, ok := errors.AsType[*Failure](err)
	if !ok {
		failure = &Failure{Code: ExitUsage, Err: err}
		if ctx.Err() != nil {
			failure = &Failure{Code: ExitInterrupted}
		}
	}
	if failure.Err != nil {
		fmt.Fprintf(root.ErrOrStderr(), "%s: %s\n", root.Name(), text.Block(failure.Err.Error()))
	}
	if failure.Hint != "" {
		fmt.Fprintf(root.ErrOrStderr(), "hint: %s\n", text.Line(failure.Hint))
	}
	return failure.Code
}

// addCompletion adds cobra's own command, with the examples that it lacks.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = fmt.Sprintf("  source <(%s completion bash)", root.Name())
		for _, shell := range completion.Commands() {
			shell.Example = fmt.Sprintf("  %s > %s.%s", shell.CommandPath(), root.Name(), shell.Name())
		}
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Args checks that a command has from least to most arguments; most may be -1.
func Args(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		usage := fmt.Errorf("usage: %s", cmd.UseLine())
		switch {
		case len(args) > most && most > 0:
			return withHint(usage, "put text of several words in quotes")
		case len(args) > most && most == 0, len(args) < least:
			return badUsage(cmd, usage)
		}
		return nil
	}
}
