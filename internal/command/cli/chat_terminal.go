package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/console"
	"github.com/agentfsm/agentfsm/states"
)

const chatPrompt = "> "

// terminalChat is a chat in which the person may type at any time.
type terminalChat struct {
	*liveRun
	console *console.Console
	// inputs is nil once the person has asked to leave.
	inputs <-chan console.Input
	// questions carries, for each call that needs approval, where its answer is to go.
	questions chan chan<- string
	// answer is that of the open question, if there is one.
	answer chan<- string
	// queued holds the lines that are to be the next prompt.
	queued []string
}

func (l *liveRun) chatOnTerminal(in, out *os.File, unfinished bool) error {
	con, err := console.Open(in, out, chatPrompt)
	if err != nil {
		return err
	}
	t := &terminalChat{liveRun: l, console: con, inputs: con.Inputs(), questions: make(chan chan<- string)}
	l.ask = t.awaitAnswer
	*l.progress = progress{w: con, colour: paletteFor(out), streams: true, converses: true}
	t.note("Type to talk, also while it works. Ctrl-C stops a turn, and Ctrl-D ends the chat.")
	if unfinished {
		err = t.takeTurn()
	}
	if err == nil {
		err = t.converse()
	}
	if l.journal != nil {
		t.note("To go on: agentfsm chat " + ShellQuote(l.path))
	}
	return cmp.Or(err, con.Close())
}

// converse takes a turn whenever a line has been entered, until the person leaves.
func (t *terminalChat) converse() error {
	warned := false
	for len(t.queued) > 0 || t.inputs != nil {
		if len(t.queued) > 0 {
			if err := t.takeTurn(); err != nil {
				return err
			}
			continue
		}
		t.console.Ask(chatPrompt)
		select {
		case <-t.cmd.Context().Done():
			return t.cmd.Context().Err()
		case input, open := <-t.inputs:
			switch {
			case input.Interrupt && warned:
				return &Failure{Code: ExitInterrupted}
			case input.Interrupt:
				// The first may have been meant for a turn that has only just ended.
				t.note("Ctrl-C again, or Ctrl-D, ends the chat.")
			case t.isMessage(input, open):
				t.queued = append(t.queued, input.Line)
			}
			warned = input.Interrupt
		}
	}
	return nil
}

// isMessage reports whether a line is for the agent. If it is a command or an answer, it
// is carried out. The end of the input is a wish to leave.
func (t *terminalChat) isMessage(input console.Input, open bool) bool {
	// A line that was entered before the question appeared is no answer to it.
	asked := t.answer != nil && input.Prompt == approvalPrompt
	switch kind := t.interpret(input.Line); {
	case kind == leave, !open:
		t.inputs = nil
	case asked && kind == carriedOut:
		t.console.Ask(approvalPrompt)
	case asked:
		t.answer <- input.Line
		t.answer = nil
	default:
		return kind == message
	}
	return false
}

// takeTurn sends the queued lines, and listens to the person while the agent works. Its
// error ends the chat.
func (t *terminalChat) takeTurn() error {
	ctx, stop := context.WithCancel(t.cmd.Context())
	defer stop()
	t.console.Ask("")
	prompt, attachments, inbox := strings.Join(t.queued, "\n"), t.takeAttachments(), fsm.NewInbox()
	t.queued = nil
	// A turn that fails before the agent starts would leave a message waiting for ever.
	underWay, markOver := context.WithCancel(context.Background())
	var result fsm.Result
	var err error
	go func() {
		defer markOver()
		result, err = t.turn(ctx, prompt, attachments, fsm.WithInbox(inbox))
	}()
	for {
		select {
		case <-underWay.Done():
			t.answer = nil
			t.console.Ask("")
			return t.afterTurn(result, err, ctx.Err() != nil)
		case t.answer = <-t.questions:
			t.console.Ask(approvalPrompt)
		case input, open := <-t.inputs:
			switch {
			case input.Interrupt && ctx.Err() != nil:
				return &Failure{Code: ExitInterrupted} // the turn does not stop
			case input.Interrupt:
				stop()
				t.console.Ask("")
			case !t.isMessage(input, open):
			case ctx.Err() == nil && inbox.Send(underWay, input.Line, t.attached...) == nil:
				t.attached = nil
			default: // A turn that has just ended does not take the line.
				t.queued = append(t.queued, input.Line)
			}
		}
		if t.answer != nil && t.inputs == nil {
			close(t.answer) // nobody is left to ask, so the run pauses
			t.answer = nil
			t.console.Ask("")
		}
	}
}

// awaitAnswer is called by the turn under way.
func (t *terminalChat) awaitAnswer(ctx context.Context) (line string, answered bool) {
	answer := make(chan string, 1)
	t.questions <- answer
	select {
	case line, answered = <-answer:
	case <-ctx.Done():
	}
	return line, answered
}

// afterTurn says how a turn came to rest. The chat outlives a turn that ends in ERRS.
func (t *terminalChat) afterTurn(result fsm.Result, err error, stopped bool) error {
	t.progress.endLine()
	for _, w := range t.warnings(result) {
		t.note("warning: " + w)
	}
	ended, isEnd := errors.AsType[*fsm.Error](err)
	switch {
	case errors.Is(err, fsm.ErrJournal):
		return &Failure{Code: ExitFailed, Err: err, Hint: journalHint(err, t.path, "agentfsm resume "+ShellQuote(t.path))}
	case errors.Is(err, fsm.ErrCallsWait):
		return &Failure{Code: ExitWaiting, Err: err}
	case err != nil && !isEnd:
		return err
	case t.cmd.Context().Err() != nil:
		return t.cmd.Context().Err()
	case stopped || result.Reason == states.Cancelled:
		t.note("Stopped.")
	case len(result.Waiting) > 0:
		return &Failure{Code: ExitWaiting}
	case isEnd:
		fmt.Fprintln(t.console, t.progress.colour.paint(red, "ERRS ("+text.Line(string(ended.Reason))+"):"), text.Line(ended.Cause))
		if hint := Ended(ended, "").Hint; hint != "" {
			t.note("hint: " + hint)
		}
	}
	return nil
}

func (t *terminalChat) note(s string) {
	fmt.Fprintln(t.console, t.progress.colour.paint(dim, text.Line(s)))
}
