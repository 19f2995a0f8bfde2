package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/internal/driver/runs"
)

// runsFlags choose runs.
type runsFlags struct {
	journals, status string
	meta             []string
	dryRun           bool
}

func runsCommand() *cobra.Command {
	var f runsFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List, prune and delete stored runs",
		Long: `List the journals in your state folder, the one that was written last first. Every
command that takes a journal also takes an id from this list, the start of one,
or "last".`,
		Example: `  agentfsm runs
  agentfsm runs --journals postgres://agents@db/agents --status paused
  agentfsm view last
  agentfsm runs prune --older-than 30d`,
		Args: Args(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.with(cmd, time.Time{}, func(store journal.Store, all []*journal.Run) error {
				return listRuns(cmd, store, readable(cmd, all), asJSON)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON Lines, one for each run")
	cmd.PersistentFlags().StringVar(&f.journals, "journals", "", journalsUsage)
	cmd.PersistentFlags().StringVar(&f.status, "status", "", "only runs whose `status` is running, paused, stopped or ended")
	cmd.PersistentFlags().StringArrayVar(&f.meta, "meta", nil, "only runs with this `key=value` in their meta; repeatable")
	cmd.AddCommand(f.pruneCommand(), f.deleteCommand())
	return cmd
}

// with hands use the store, and those of its runs that the flags choose.
func (f *runsFlags) with(cmd *cobra.Command, before time.Time, use func(journal.Store, []*journal.Run) error) error {
	if !slices.Contains([]runs.Status{"", runs.Running, runs.Paused, runs.Stopped, runs.Ended}, runs.Status(f.status)) {
		return fmt.Errorf("--status: want running, paused, stopped or ended, found %q", f.status)
	}
	query := journal.Query{Status: f.status, Meta: map[string]string{}, Before: before}
	for _, pair := range f.meta {
		key, value, found := strings.Cut(pair, "=")
		if _, twice := query.Meta[key]; !found || twice {
			return fmt.Errorf("--meta: want key=value, with each key once, found %q", pair)
		}
		query.Meta[key] = value
	}
	store, closeStore, err := OpenStore(cmd.Context(), f.journals)
	if err != nil {
		return err
	}
	defer closeStore()
	chosen, err := store.List(cmd.Context(), query)
	if err != nil {
		return err
	}
	return use(store, chosen)
}

// readable leaves out each journal that cannot be read, with a warning.
func readable(cmd *cobra.Command, all []*journal.Run) []*journal.Run {
	return slices.DeleteFunc(all, func(run *journal.Run) bool {
		if run.Status == runs.Unreadable {
			Warn(cmd, "%s: %s", run.Journal, run.Problem)
		}
		return run.Status == runs.Unreadable
	})
}

func listRuns(cmd *cobra.Command, store journal.Store, all []*journal.Run, asJSON bool) error {
	if len(all) == 0 {
		which := "run"
		if cmd.Flags().Changed("status") || cmd.Flags().Changed("meta") {
			which = "such run"
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "There is no %s in %s.\n", which, storeName(store))
		return nil
	}
	if !asJSON {
		home, _ := os.UserHomeDir() // without one, folders are shown in full
		width := 0                  // where there is no terminal
		if isTerminal(cmd.OutOrStdout()) {
			width, _, _ = term.GetSize(int(os.Stdout.Fd()))
		}
		_, err := io.WriteString(cmd.OutOrStdout(), summary.Runs(all, time.Now(), home, width))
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

func (f *runsFlags) pruneCommand() *cobra.Command {
	var olderThan string
	cmd := &cobra.Command{
		Use:   "prune --older-than AGE",
		Short: "Delete old runs, but none that is paused or running",
		Long: `Delete the runs that were last written more than AGE ago, with
the journals of their sub-agents, and print their ids. Runs that are paused or
running are kept, and so is any file that cannot be read as a journal.`,
		Example: "  agentfsm runs prune --older-than 30d --dry-run",
		Args:    Args(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			age, err := parseAge(olderThan)
			if err != nil {
				return fmt.Errorf("--older-than: %w", err)
			}
			return f.with(cmd, time.Now().Add(-age), func(store journal.Store, old []*journal.Run) error {
				if folder, ok := store.(journal.Folder); ok && !f.dryRun {
					defer journalfile.RemoveOrphans(string(folder))
				}
				old = readable(cmd, old)
				chosen := expired(old)
				return f.delete(cmd, store, chosen, ", sparing "+summary.Number(len(old)-len(chosen))+" paused or running")
			})
		},
	}
	cmd.Flags().StringVar(&olderThan, "older-than", "", "the `age`, such as 30d, 2w, 12h or 90m")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "print the ids, and delete nothing")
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

func (f *runsFlags) deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete [flags] [ID...]",
		Short: "Delete runs, with their sub-agents and attachments",
		Long: `Delete the runs with these ids, or all that --meta chooses, and print their ids. A
run that a process is writing stays, and the exit code is then 1.`,
		Example: `  agentfsm runs delete last
  agentfsm runs delete --meta customer=c42 --dry-run`,
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 && len(f.meta) == 0 {
				return errors.New("name the runs to delete, by their ids or with --meta")
			}
			return f.with(cmd, time.Time{}, func(store journal.Store, chosen []*journal.Run) error {
				chosen, err := namedRuns(store, chosen, names)
				if err != nil {
					return err
				}
				return f.delete(cmd, store, chosen, "")
			})
		},
	}
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "print the ids, and delete nothing")
	return cmd
}

// namedRuns returns the runs that the names stand for, with any copies of their
// journals. Without names it returns all.
func namedRuns(store journal.Store, all []*journal.Run, names []string) ([]*journal.Run, error) {
	if len(names) == 0 {
		return all, nil
	}
	for i, name := range names {
		if slices.ContainsFunc(all, func(run *journal.Run) bool { return run.ID == name }) {
			continue
		}
		run, err := findRun(store, all, name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(all, run) {
			return nil, fmt.Errorf("%s is a part of the run %s; delete that", run.ID, run.Parent)
		}
		names[i] = run.ID
	}
	return slices.DeleteFunc(all, func(run *journal.Run) bool { return !slices.Contains(names, run.ID) }), nil
}

// delete prints the id of each run that it deletes, and then their number and the remark.
func (f *runsFlags) delete(cmd *cobra.Command, store journal.Store, chosen []*journal.Run, remark string) (err error) {
	var ids []string
	for _, run := range chosen {
		ids = append(ids, run.ID)
	}
	verb := "Would delete"
	if !f.dryRun {
		verb = "Deleted"
		ids, err = deleteRuns(cmd.Context(), store, chosen)
	}
	for _, id := range ids {
		fmt.Fprintln(cmd.OutOrStdout(), text.Line(id))
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s %s%s.\n", verb, summary.Count(len(ids), "run"), remark)
	if err != nil && cmd.Context().Err() == nil {
		return &Failure{Code: ExitFailed, Err: err}
	}
	return err
}
