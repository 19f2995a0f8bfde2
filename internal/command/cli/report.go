package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// report prints how a run came to rest, and returns the command's error.
func (l *liveRun) report(result fsm.Result, err error) error {
	if l.journal == nil {
		return err // The run did not begin.
	}
	resume := "agentfsm resume " + ShellQuote(l.path)
	if _, isFile := l.journal.(*journal.File); !isFile {
		resume += " --journals URL" // The URL is not repeated, for its password.
	}
	ended, isEnd := errors.AsType[*fsm.Error](err)
	if err != nil && !isEnd && !errors.Is(err, fsm.ErrJournal) {
		return err
	}
	for _, w := range l.warnings(result) {
		Warn(l.cmd, "%s", w)
	}
	// On a terminal, an answer that has just been streamed is not printed again.
	shown := l.progress.answerShown && isTerminal(l.cmd.OutOrStdout())
	if err := Report(l.cmd, result, l.path, l.json, shown); err != nil {
		return err
	}
	switch {
	case isEnd:
		return Ended(ended, resume)
	case err != nil:
		return &Failure{Code: ExitFailed, Err: err, Hint: journalHint(err, l.path, resume)}
	case len(result.Waiting) > 0:
		return Paused(l.cmd, result.Waiting, resume+" --approve", resume+" --deny")
	}
	return nil
}

// Paused says how to settle what waits. The commands name those calls, so that one which is
// run twice, or by two people, does not settle a later call that nobody has seen.
func Paused(cmd *cobra.Command, waiting []fsm.Waiting, approve, deny string) error {
	calls := strings.Join(idsOf(waiting), ",")
	fmt.Fprintf(cmd.ErrOrStderr(), "To go on:\n  %s --call %s\n  %s --call %[2]s --reason TEXT\n", approve, calls, deny)
	return &Failure{Code: ExitWaiting}
}

func idsOf(waiting []fsm.Waiting) (ids []string) {
	for _, w := range waiting {
		ids = append(ids, w.ID)
	}
	return ids
}

// warnings returns those of a result that reading the config has not given already.
func (l *liveRun) warnings(result fsm.Result) (warnings []string) {
	_, repairs, _ := guards.Resolve(l.setup.Config.Policy)
	for _, w := range result.Warnings {
		if !slices.Contains(repairs, w) {
			warnings = append(warnings, w.String())
		}
	}
	if b := result.Config.Policy.Budget; (b.Tokens > 0 || b.Cost > 0) && result.Steps > 0 && result.Usage.Tokens() == 0 {
		warnings = append(warnings, "the model reported no usage, so budget.tokens and budget.cost could not act")
	}
	return warnings
}

// journalHint says how to go on after a record could not be written.
func journalHint(err error, path, resume string) string {
	own, _ := filepath.Abs(path)
	lost, ok := errors.AsType[*journalfile.LostError](err)
	switch {
	case !ok:
		return "no side effect was started since; make room, then: " + resume
	case lost.Saved == "":
		return "no side effect was started since; keep journals out of the working folder"
	case lost.Path != own:
		return "that is a sub-agent's journal; move the saved file back to its name, then: " + resume
	}
	return "no side effect was started since; to go on: agentfsm resume " + ShellQuote(lost.Saved)
}

// Report prints a result: the answer or the JSON object to standard output, and
// the totals and the waiting calls to standard error.
func Report(cmd *cobra.Command, result fsm.Result, journal string, asJSON, answerShown bool) (err error) {
	out, side := cmd.OutOrStdout(), cmd.ErrOrStderr()
	if asJSON {
		err = WriteJSON(out, struct {
			fsm.Result
			Journal string `json:"journal"`
		}{result, journal})
	} else {
		if result.Answer != "" && !answerShown && len(result.Waiting) == 0 {
			_, err = fmt.Fprintln(out, text.Block(result.Answer))
		}
		fmt.Fprintln(side, totals(paletteFor(side), result))
	}
	showWaiting(side, result.Waiting)
	return err
}

func showWaiting(side io.Writer, waiting []fsm.Waiting) {
	for _, w := range waiting {
		fmt.Fprintf(side, "%s waits for approval:\n%s\n", waitingName(w), showCall(w))
	}
}

// Ended returns the failure for a run that ended in ERRS. resume is the command
// that goes on with it, or "" if there is none.
func Ended(ended *fsm.Error, resume string) *Failure {
	f := &Failure{Code: ExitFailed, Err: errors.New(text.Line(ended.Cause))}
	if ended.Reason == states.Cancelled {
		f.Code = ExitInterrupted
	}
	if failure, ok := errors.AsType[*llm.Error](ended); ok {
		f.Hint = failure.Hint
	}
	if f.Hint == "" && resume != "" {
		f.Hint = "to go on: " + resume
		if ended.Reason.NeedsPrompt() {
			f.Hint += " PROMPT"
		}
	}
	return f
}

func totals(p palette, r fsm.Result) string {
	state := p.paint(yellow, string(r.State))
	switch r.State {
	case states.Done:
		state = p.paint(green, "DONE") + " (completed)"
	case states.Errs:
		state = p.paint(red, "ERRS") + " (" + text.Line(string(r.Reason)) + ")"
	}
	if r.Phase != "" {
		state += " in the phase " + text.Line(r.Phase)
	}
	line := fmt.Sprintf("%s: %s, %s, %s, %s", state,
		text.Count(r.Steps, "step"), text.Count(r.Calls, "call"), text.Count(r.Nudges, "nudge"), text.Count(r.Notices, "notice"))
	if u := r.Usage; u.Tokens() > 0 {
		line += fmt.Sprintf("; %s in (%d cached), %d out", text.Count(u.Input, "token"), u.CacheRead, u.Output)
	}
	if r.Usage.Cost > 0 {
		line += fmt.Sprintf("; cost %.4f", r.Usage.Cost)
	}
	return line
}
