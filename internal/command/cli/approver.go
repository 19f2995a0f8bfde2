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
	"github.com/agentfsm/agentfsm/internal/command/host"
)

// newApprover approves what the flags allow, and asks about the rest if there is
// a terminal to ask on.
func newApprover(cmd *cobra.Command, setup *host.Setup, mayAsk bool) fsm.Approver {
	out, in := cmd.ErrOrStderr(), bufio.NewReader(cmd.InOrStdin())
	interactive := mayAsk && isTerminal(cmd.InOrStdin()) && isTerminal(out)
	return func(ctx context.Context, call fsm.Waiting) fsm.Decision {
		if setup.Allows(call.Tool) {
			return fsm.Approve()
		}
		if !interactive {
			return fsm.Decision{}
		}
		fmt.Fprint(out, question(paletteFor(out), call), "\n", approvalPrompt)
		line, err := unlessCancelled(ctx, func() (string, error) { return in.ReadString('\n') })
		if err != nil {
			fmt.Fprintln(out)
			return fsm.Decision{} // the call still waits
		}
		return decision(line)
	}
}

const approvalPrompt = "Run it? y, n, or a reason to deny it: "

// question is what stands above the [approvalPrompt].
func question(p palette, call fsm.Waiting) string {
	return p.paint(bold, waitingName(call)+" needs approval:") + "\n" + showCall(call)
}

// decision reads an answer to the [approvalPrompt].
func decision(line string) fsm.Decision {
	line = strings.TrimSpace(line)
	switch strings.ToLower(line) {
	case "y", "yes":
		return fsm.Approve()
	case "n", "no":
		return fsm.Deny("")
	}
	return fsm.Deny(line)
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
