package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/internal/base/disk"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/internal/command/hook"
	"github.com/agentfsm/agentfsm/internal/driver/perform"
)

const defaultHookDir = "the top of the project"

func hookCommand() *cobra.Command {
	var flags guardFlags
	var failClosed, project bool
	// A client takes the exit code 2 as an order to block, so bad usage exits with 1 here.
	misused := func(cmd *cobra.Command, err error) error {
		return &Failure{Code: ExitFailed, Err: err, Hint: "see " + cmd.CommandPath() + " --help"}
	}
	cmd := &cobra.Command{
		Use:   "hook claude-code|codex|gemini-cli",
		Short: "Guard a coding agent through its hooks",
		Long: `Answer one event of a coding agent, which comes on standard input: with a notice,
a denial, a halt or a nudge. The agent runs this command once "hook install" has
put it into the agent's settings.`,
		Example: `  agentfsm hook install claude-code
  agentfsm hook install codex --project --check "go test ./..."`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return misused(cmd, fmt.Errorf("usage: %s", cmd.UseLine()))
			}
			client, err := hook.FindClient(args[0])
			if err != nil {
				return misused(cmd, err)
			}
			if isURL(flags.journals) {
				return misused(cmd, errHookStore)
			}
			if isTerminal(cmd.InOrStdin()) {
				return &Failure{
					Code: ExitFailed, Err: errors.New("a hook reads an event from standard input"),
					Hint: "to set it up, run agentfsm hook install " + client.Name,
				}
			}
			h := hook.Hook{
				Client: client, ConfigFile: flags.Path(), Sets: flags.Sets, Checks: flags.checks, Dir: flags.dir,
				Journals: flags.journals, Project: project, Notify: flags.notify, Watch: flags.watch, FailClosed: failClosed, Log: cmd.ErrOrStderr(),
			}
			input, _ := io.ReadAll(cmd.InOrStdin()) // an event that is cut short is reported as one that is not JSON
			if output := h.Answer(cmd.Context(), input); output != (hook.Output{}) {
				_ = WriteJSON(cmd.OutOrStdout(), output) // only a client that has gone cannot be written to
			}
			return nil
		},
	}
	flags.bind(cmd, defaultHookDir)
	flags.bindNotify(cmd)
	cmd.Flags().BoolVar(&failClosed, "fail-closed", false, "deny a call that cannot be judged; install sets it for a config with a safety rule")
	cmd.Flags().BoolVar(&project, "project", false, "start relative paths at the top of the project; install --project sets it")
	cmd.SetFlagErrorFunc(func(failed *cobra.Command, err error) error {
		if failed != cmd {
			return cmd.Root().FlagErrorFunc()(failed, err)
		}
		return misused(cmd, err)
	})
	for _, client := range hook.Clients() {
		cmd.ValidArgs = append(cmd.ValidArgs, client.Name)
	}
	cmd.AddCommand(hookInstallCommand(cmd.ValidArgs), hookUninstallCommand(cmd.ValidArgs))
	return cmd
}

func hookInstallCommand(clients []string) *cobra.Command {
	var flags guardFlags
	var project, onlyPrint bool
	cmd := &cobra.Command{
		Use:   "install claude-code|codex|gemini-cli",
		Short: "Put the hooks into a coding agent's settings",
		Example: `  agentfsm hook install claude-code
  agentfsm hook install gemini-cli --project --check "npm test" --config agentfsm.yaml`,
		Args: Args(1, 1), ValidArgs: clients,
		RunE: func(cmd *cobra.Command, args []string) error {
			in, path, err := findInstallation(args[0], project)
			if err != nil {
				return err
			}
			if len(flags.checks) > 0 && !onlyPrint && in.Client.IsUsers(path) {
				return &Failure{
					Code: ExitUsage, Err: errors.New("--check needs --project: in your own settings it would run in every folder"),
					Hint: "run this in the project's top folder, which is not your home, with --project",
				}
			}
			in.Checks = len(flags.checks)
			in.Flags, err = flags.hookWords(cmd, in.Client, project)
			if err != nil {
				return err
			}
			if project {
				// The file is shared, so each machine finds the program for itself.
				in.Program = "agentfsm"
				if _, err := exec.LookPath(in.Program); err != nil {
					Warn(cmd, "agentfsm is not on the PATH, where a project's hooks look for it; until it is, they guard nothing")
				}
			}
			if onlyPrint {
				data, err := in.JSON()
				_, writeErr := cmd.OutOrStdout().Write(terminalSafe(data))
				return errors.Join(err, writeErr)
			}
			changed, err := in.Install(path)
			if err != nil {
				return &Failure{Code: ExitUsage, Err: err, Hint: "nothing was changed; mend the file, or add by hand what --print shows"}
			}
			done := "The hooks are now in"
			if !changed {
				done = "The hooks are already in"
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s %s.\n%s\n", done, text.Line(path), in.Client.NextStep)
			return nil
		},
	}
	flags.bind(cmd, defaultHookDir)
	flags.bindNotify(cmd)
	cmd.Flags().BoolVar(&project, "project", false, "use the settings of the project in this folder, and not your own")
	cmd.Flags().BoolVar(&onlyPrint, "print", false, "print the JSON, and write nothing")
	return cmd
}

// hookWords returns the flags for the hook's command line, with paths that hold from
// any folder, and for a project also on any machine.
func (f *guardFlags) hookWords(cmd *cobra.Command, client *hook.Client, project bool) (words []string, err error) {
	if err := perform.CheckDir(f.dir); err != nil {
		return nil, fmt.Errorf("--dir: %w", err)
	}
	if isURL(f.journals) {
		return nil, errHookStore
	}
	configFile := f.Path()
	if project {
		configFile = f.File // The hook reads each machine's own $AGENTFSM_CONFIG.
	}
	var c config.Config
	if err := LoadConfig(cmd, &c, configFile, f.Sets); err != nil {
		return nil, err
	}
	warnings, err := client.Check(&c)
	if err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		Warn(cmd, "%s", warning)
	}
	for _, flag := range []struct{ name, path string }{{"--config", configFile}, {"--dir", f.dir}, {"--journals", f.journals}} {
		if flag.path == "" {
			continue
		}
		path, err := filepath.Abs(flag.path)
		if err == nil && project {
			path, err = inProject(path)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag.name, err)
		}
		words = append(words, flag.name, path)
	}
	if project && len(words) > 0 {
		words = append(words, "--project")
	}
	if f.notify != "" {
		words = append(words, "--notify", f.notify)
	}
	for _, set := range f.Sets {
		words = append(words, "--set", set)
	}
	for _, check := range f.checks {
		words = append(words, "--check", check)
	}
	if f.watch {
		words = append(words, "--watch")
	} else if perform.HasSafetyRule(c.Policy) {
		words = append(words, "--fail-closed")
	}
	return words, nil
}

// inProject returns a full path as it is reached from the working folder, which must hold it.
func inProject(path string) (string, error) {
	top, err := os.Getwd()
	if err != nil {
		return "", err
	}
	inside, err := filepath.Rel(top, path)
	if err != nil || !filepath.IsLocal(inside) {
		return "", fmt.Errorf("%s is outside the project, whose settings other machines share; move it in, or leave out --project", text.Line(path))
	}
	return filepath.ToSlash(inside), nil
}

func hookUninstallCommand(clients []string) *cobra.Command {
	var project bool
	cmd := &cobra.Command{
		Use:     "uninstall claude-code|codex|gemini-cli",
		Short:   "Take the hooks out of a coding agent's settings",
		Example: "  agentfsm hook uninstall codex --project",
		Args:    Args(1, 1), ValidArgs: clients,
		RunE: func(cmd *cobra.Command, args []string) error {
			in, path, err := findInstallation(args[0], project)
			if err != nil {
				return err
			}
			changed, err := in.Uninstall(path)
			if err != nil {
				return &Failure{Code: ExitUsage, Err: err, Hint: "nothing was changed"}
			}
			done := "The hooks were taken out of"
			if !changed {
				done = "There are no hooks of agentfsm in"
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s %s.\n", done, text.Line(path))
			return nil
		},
	}
	cmd.Flags().BoolVar(&project, "project", false, "use the settings of the project in this folder, and not your own")
	return cmd
}

// findInstallation returns this program's installation in a client, and the path
// of the client's settings.
func findInstallation(client string, project bool) (in hook.Installation, path string, err error) {
	in.Client, err = hook.FindClient(client)
	if err != nil {
		return in, "", err
	}
	in.Program, err = programPath()
	if err != nil {
		return in, "", err
	}
	path, err = in.Client.SettingsFile(project)
	return in, path, err
}

// programPath returns a full path of this program, since a client's PATH may lack
// it. A link on the PATH is preferred, because it outlives an upgrade.
func programPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if onPath, err := exec.LookPath("agentfsm"); err == nil && disk.Resolve(onPath) == disk.Resolve(self) {
		return filepath.Abs(onPath)
	}
	return self, nil
}
