package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// Report prints a result: the answer or the JSON object to standard output, and
// the totals and the waiting calls to standard error.
func Report(cmd *cobra.Command, result fsm.Result, journal string, asJSON, answerShown bool) error {
	out, side := cmd.OutOrStdout(), cmd.ErrOrStderr()
	if asJSON {
		if err := WriteJSON(out, struct {
			fsm.Result
			Journal string `json:"journal"`
		}{result, journal}); err != nil {
			return err
		}
	} else {
		if result.Answer != "" && !answerShown && len(result.Waiting) == 0 {
			if _, err := fmt.Fprintln(out, text.Block(result.Answer)); err != nil {
				return err
			}
		}
		fmt.Fprintln(side, totals(paletteFor(side), result))
	}
	showWaiting(side, result.Waiting)
	return nil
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
