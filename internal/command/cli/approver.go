package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

const approvalPrompt = "Run it? y, n, or a reason to deny it: "

// approve approves what the flags allow, and asks about the rest. Without an answer
// the call still waits.
func (l *liveRun) approve(ctx context.Context, call fsm.Waiting) fsm.Decision {
	if l.setup.Allows(call.Tool) {
		return fsm.Approve()
	}
	if l.ask == nil {
		return fsm.Decision{}
	}
	fmt.Fprintf(l.progress.w, "%s\n%s\n", l.progress.colour.paint(bold, waitingName(call)+" needs approval:"), showCall(call))
	line, answered := l.ask(ctx)
	switch line = strings.TrimSpace(line); {
	case !answered:
		return fsm.Decision{}
	case strings.EqualFold(line, "y"), strings.EqualFold(line, "yes"):
		return fsm.Approve()
	case strings.EqualFold(line, "n"), strings.EqualFold(line, "no"):
		return fsm.Deny("")
	}
	return fsm.Deny(line)
}

// askOnTerminal returns nil if there is no terminal to ask on.
func askOnTerminal(cmd *cobra.Command) func(context.Context) (line string, answered bool) {
	out, in := cmd.ErrOrStderr(), bufio.NewReader(cmd.InOrStdin())
	if !isTerminal(cmd.InOrStdin()) || !isTerminal(out) {
		return nil
	}
	return func(ctx context.Context) (string, bool) {
		fmt.Fprint(out, approvalPrompt)
		line, err := unlessCancelled(ctx, func() (string, error) { return in.ReadString('\n') })
		if err != nil {
			fmt.Fprintln(out)
		}
		return line, err == nil
	}
}

// waitingName names what waits, by the id that --call takes.
func waitingName(call fsm.Waiting) string {
	if call.Phase != "" {
		return "Phase change " + call.ID
	}
	return "Call " + call.ID
}

// showCall shows all of a call: people approve only what they can see.
func showCall(call fsm.Waiting) string {
	if call.Phase != "" {
		return "  enter the phase " + text.Line(call.Phase)
	}
	var args bytes.Buffer
	if json.Indent(&args, []byte(strings.TrimSpace(call.Args)), "  ", "  ") != nil {
		args.WriteString(text.Line(call.Args))
	}
	return "  " + text.Line(call.Tool) + " " + text.Block(args.String())
}
