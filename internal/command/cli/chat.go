package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

func chatCommand() *cobra.Command {
	var l liveRun
	cmd := &cobra.Command{
		Use:   "chat [flags] [JOURNAL]",
		Short: "Talk with an agent in the terminal",
		Long: `Hold a conversation on one journal: a new one, or JOURNAL, which may be an id or
"last". What you enter while the agent works steers it. Ctrl-C stops the turn, and
Ctrl-D or /exit ends the chat. "/attach FILE" adds an image or PDF to your next turn.

Without a terminal, each line of standard input is a turn.`,
		Example: `  agentfsm chat --model anthropic:NAME --preset coding --instructions AGENTS.md
  agentfsm chat last`,
		Args: Args(0, 1),
	}
	l.bind(cmd, l.chat)
	l.bindJournal()
	return cmd
}

func (l *liveRun) chat(args []string) error {
	unfinished, err := l.openChat(args)
	if err != nil {
		return err
	}
	if isTerminal(l.cmd.InOrStdin()) && isTerminal(l.cmd.OutOrStdout()) {
		return l.chatOnTerminal(l.cmd.InOrStdin().(*os.File), l.cmd.OutOrStdout().(*os.File), unfinished)
	}
	return l.chatOnLines(unfinished)
}

// openChat makes the agent of a new run, or else that of the journal which args names.
// It reports whether that journal's last turn is to be taken up first.
func (l *liveRun) openChat(args []string) (unfinished bool, err error) {
	if len(args) == 0 {
		if _, err := os.Lstat(l.path); err == nil {
			return false, errExists(l.path, "chat")
		}
		setup, err := l.Setup(l.cmd)
		if err != nil {
			return false, err
		}
		return false, l.open(setup)
	}
	if l.path != "" {
		return false, errors.New("--journal names a new file, so it does not go with a JOURNAL")
	}
	standing, err := l.takeUp(args[0], "")
	if err != nil {
		return false, err
	}
	return !standing.State.Ended() && len(standing.Messages) > 0, l.openRecorded(&standing.Config)
}

// lineKind says what an entered line asks for.
type lineKind int

const (
	blank lineKind = iota
	carriedOut
	message
	leave
)

// interpret carries out a line that is a command. Any other word after a slash is
// a message, since it may well be a path.
func (l *liveRun) interpret(line string) lineKind {
	word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	switch word {
	case "":
		return blank
	case "/exit", "/quit":
		return leave
	case "/attach":
		if err := l.attach(strings.TrimSpace(rest)); err != nil {
			fmt.Fprintln(l.progress.w, "/attach FILE:", text.Line(err.Error()))
		} else {
			fmt.Fprintln(l.progress.w, text.Line(l.attached[len(l.attached)-1].String()), "goes with your next turn.")
		}
		return carriedOut
	}
	return message
}

// chatOnLines takes each line of the input for a turn, and reports it as run does. It
// stops at the first turn that fails or pauses, since the next may build on it.
func (l *liveRun) chatOnLines(unfinished bool) error {
	ctx := l.cmd.Context()
	take := func(prompt string) error { return l.report(l.turn(ctx, prompt, l.takeAttachments())) }
	if unfinished {
		if err := take(""); err != nil {
			return err
		}
	}
	in := bufio.NewReader(text.NewReader(l.cmd.InOrStdin()))
	for {
		line, err := unlessCancelled(ctx, func() (string, error) { return in.ReadString('\n') })
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return err
		}
		kind := l.interpret(line)
		if kind == message {
			if err := take(strings.TrimRight(line, "\r\n")); err != nil {
				return err
			}
		}
		if ended || kind == leave {
			return nil
		}
	}
}
