package cli

import (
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
	*chat
	console *console.Console
	// inputs is nil once the person has asked to leave.
	inputs <-chan console.Input
	// questions carries, for each call that needs approval, where its answer is to go.
	questions chan chan<- fsm.Decision
	// send steers the turn under way, if there is one.
	send func(line string) error
	// queued holds the lines that are to be the next prompt.
	queued []string
}

func (c *chat) onTerminal(in, out *os.File) error {
	con, err := console.Open(in, out, chatPrompt)
	if err != nil {
		return err
	}
	t := &terminalChat{chat: c, console: con, inputs: con.Inputs(), questions: make(chan chan<- fsm.Decision)}
	*c.progress = progress{w: con, colour: paletteFor(out), streams: true, converses: true}
	t.note("Type to talk, also while it works. Ctrl-C stops a turn, and Ctrl-D ends the chat.")
	err = t.converse()
	if c.journal != nil {
		t.note("To go on: agentfsm chat " + ShellQuote(c.path))
	}
	if closeErr := con.Close(); err == nil {
		return closeErr
	}
	return err
}

func (t *terminalChat) converse() error {
	if t.unfinished {
		if err := t.takeTurn(""); err != nil {
			return err
		}
	}
	for {
		prompt, err := t.nextPrompt()
		if prompt == "" {
			return err
		}
		if err := t.takeTurn(prompt); err != nil {
			return err
		}
	}
}

// nextPrompt returns "" when the chat is over.
func (t *terminalChat) nextPrompt() (string, error) {
	warned := false
	for len(t.queued) == 0 && t.inputs != nil {
		t.console.Ask(chatPrompt)
		select {
		case <-t.cmd.Context().Done():
			return "", t.cmd.Context().Err()
		case input, open := <-t.inputs:
			switch {
			case !input.Interrupt:
				warned = false
				t.take(input.Line, t.kindOf(input, open))
			case warned:
				return "", &Failure{Code: ExitInterrupted}
			default:
				// The first may have been meant for a turn that has only just ended.
				warned = true
				t.note("Ctrl-C again, or Ctrl-D, ends the chat.")
			}
		}
	}
	prompt := strings.Join(t.queued, "\n")
	t.queued = nil
	return prompt, nil
}

// kindOf carries out a line that is a command. The end of the input is a wish to leave.
func (t *terminalChat) kindOf(input console.Input, open bool) lineKind {
	if !open {
		return leave
	}
	return t.interpret(input.Line, t.console)
}

// take passes on a line that is a message.
func (t *terminalChat) take(line string, kind lineKind) {
	switch {
	case kind == leave:
		t.inputs = nil
	case kind == message && !t.steer(line):
		t.queued = append(t.queued, line)
	}
}

// steer reports whether a turn has taken the line. One that has just ended has not.
func (t *terminalChat) steer(line string) bool {
	if t.send == nil || t.send(line) != nil {
		return false
	}
	t.attached = nil
	return true
}

// takeTurn listens to the person while the agent works. Its error ends the chat.
func (t *terminalChat) takeTurn(prompt string) error {
	ctx, stop := context.WithCancel(t.cmd.Context())
	defer stop()
	t.console.Ask("")
	// A turn that fails before the agent starts would leave a message waiting for ever.
	underWay, markOver := context.WithCancel(ctx)
	inbox := fsm.NewInbox()
	t.send = func(line string) error { return inbox.Send(underWay, line, t.attached...) }
	defer func() { t.send = nil }()
	options := []fsm.Option{t.takeAttachments(), fsm.WithApprover(t.approve), fsm.WithInbox(inbox)}
	var result fsm.Result
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = t.turn(ctx, prompt, options...)
		markOver()
		done <- err
	}()
	var answer chan<- fsm.Decision // of the open question
	for {
		select {
		case err := <-done:
			t.console.Ask("")
			return t.afterTurn(result, err, ctx.Err() != nil)
		case answer = <-t.questions:
			t.console.Ask(approvalPrompt)
		case input, open := <-t.inputs:
			kind := t.kindOf(input, open)
			// A line that was entered before the question appeared is no answer to it.
			asked := answer != nil && input.Prompt == approvalPrompt
			switch {
			case input.Interrupt && ctx.Err() != nil:
				return &Failure{Code: ExitInterrupted} // the turn does not stop
			case input.Interrupt:
				stop()
				t.console.Ask("")
			case asked && kind == carriedOut:
				t.console.Ask(approvalPrompt)
			case asked && kind != leave:
				answer <- decision(input.Line)
				answer = nil
			default:
				t.take(input.Line, kind)
			}
		}
		if answer != nil && t.inputs == nil {
			answer <- fsm.Decision{} // nobody is left to ask, so the run pauses
			answer = nil
			t.console.Ask("")
		}
	}
}

func (t *terminalChat) approve(ctx context.Context, call fsm.Waiting) fsm.Decision {
	if t.setup.Allows(call.Tool) {
		return fsm.Approve()
	}
	fmt.Fprintln(t.console, question(t.progress.colour, call))
	answer := make(chan fsm.Decision, 1)
	select {
	case t.questions <- answer:
	case <-ctx.Done():
	}
	select {
	case d := <-answer:
		return d
	case <-ctx.Done():
		return fsm.Decision{}
	}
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
