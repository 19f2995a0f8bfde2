package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/runs"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

func init() { commands = append(commands, runsCommand) }

func runsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List the runs in your state folder, newest first",
		Long: `List the journals in your state folder, the one that was written last first. Every
command that takes a journal also takes an id from this list, the start of one,
or "last".`,
		Example: `  agentfsm runs
  agentfsm view last
  agentfsm runs prune --older-than 30d`,
		Args: Args(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return listRuns(cmd, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON Lines, one for each run")
	cmd.AddCommand(pruneCommand())
	return cmd
}

// storedRuns warns of each journal that cannot be read.
func storedRuns(cmd *cobra.Command) ([]*runs.Run, error) {
	folder, err := journalfile.StateFolder()
	if err != nil {
		return nil, err
	}
	all, problems, err := runs.List(cmd.Context(), folder)
	if err != nil {
		return nil, err
	}
	for _, problem := range problems {
		Warn(cmd, "%v", problem)
	}
	if len(all) == 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "There is no run in %s.\n", text.Line(folder))
	}
	return all, nil
}

func listRuns(cmd *cobra.Command, asJSON bool) error {
	all, err := storedRuns(cmd)
	if err != nil || len(all) == 0 {
		return err
	}
	if !asJSON {
		home, _ := os.UserHomeDir() // without one, folders are shown in full
		_, err := io.WriteString(cmd.OutOrStdout(), summary.Runs(all, time.Now(), home, terminalWidth(cmd.OutOrStdout())))
		return err
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	for _, run := range all {
		if err := WriteJSON(out, run); err != nil {
			return err
		}
	}
	return out.Flush()
}

// terminalWidth returns 0 if w is no terminal.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return width
}

func pruneCommand() *cobra.Command {
	var olderThan string
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "prune --older-than AGE",
		Short: "Delete old runs, but none that is paused or running",
		Long: `Delete the runs in your state folder that were last written more than AGE ago, with
the journals of their sub-agents, and print their ids. Runs that are paused or
running are kept, and so is any file that cannot be read as a journal.`,
		Example: "  agentfsm runs prune --older-than 30d --dry-run",
		Args:    Args(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			age, err := parseAge(olderThan)
			if err != nil {
				return fmt.Errorf("--older-than: %w", err)
			}
			return prune(cmd, time.Now().Add(-age), dryRun)
		},
	}
	cmd.Flags().StringVar(&olderThan, "older-than", "", "the `age`, such as 30d, 2w, 12h or 90m")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the ids, and delete nothing")
	return cmd
}

// parseAge reads a duration, or a number of days or weeks.
func parseAge(s string) (time.Duration, error) {
	const day = 24 * time.Hour
	for suffix, unit := range map[string]time.Duration{"d": day, "w": 7 * day} {
		number, found := strings.CutSuffix(s, suffix)
		n, err := strconv.ParseFloat(number, 64)
		if found && err == nil && n >= 0 && n*float64(unit) < math.MaxInt64 {
			return time.Duration(n * float64(unit)), nil
		}
	}
	age, err := time.ParseDuration(s)
	if err != nil || age < 0 {
		return 0, fmt.Errorf("want an age such as 30d, 2w, 12h or 90m, found %q", s)
	}
	return age, nil
}

func prune(cmd *cobra.Command, before time.Time, dryRun bool) error {
	all, err := storedRuns(cmd)
	if err != nil {
		return err
	}
	var removed, spared int
	var failures error
	for _, run := range all {
		if cmd.Context().Err() != nil || !run.Updated.Before(before) {
			continue
		}
		if run.InUse() {
			spared++
			continue
		}
		if !dryRun {
			if err := run.Remove(); err != nil {
				failures = errors.Join(failures, err)
				continue
			}
		}
		removed++
		fmt.Fprintln(cmd.OutOrStdout(), text.Line(run.ID))
	}
	if folder, err := journalfile.StateFolder(); err == nil && !dryRun {
		journalfile.RemoveOrphans(folder)
	}
	verb := "Deleted"
	if dryRun {
		verb = "Would delete"
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s %s, sparing %s paused or running.\n", verb, summary.Count(removed, "run"), summary.Number(spared))
	if failures != nil {
		return &Failure{Code: ExitFailed, Err: failures}
	}
	return cmd.Context().Err()
}
