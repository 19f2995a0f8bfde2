package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
)

func chatCommand() *cobra.Command {
	var flags liveFlags
	var path string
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
		RunE: func(cmd *cobra.Command, args []string) error {
			c := &chat{liveRun: liveRun{cmd: cmd, flags: &flags, path: path}}
			defer c.close()
			return c.hold(args)
		},
	}
	flags.Bind(cmd)
	cmd.Flags().StringVar(&path, "journal", "", "a new `file` for the journal (default: one in your state folder)")
	return cmd
}

// chat is a conversation on one journal.
type chat struct {
	liveRun
	// unfinished says that the journal's last turn is to be taken up first.
	unfinished bool
	attached   []llm.Attachment // for the next turn
}

func (c *chat) hold(args []string) error {
	if err := c.begin(args); err != nil {
		return err
	}
	in, inIsFile := c.cmd.InOrStdin().(*os.File)
	out, outIsFile := c.cmd.OutOrStdout().(*os.File)
	if inIsFile && outIsFile && isTerminal(in) && isTerminal(out) {
		return c.onTerminal(in, out)
	}
	return c.onLines()
}

// begin makes the agent of a new run, or else that of the journal which args names.
func (c *chat) begin(args []string) error {
	if len(args) == 0 {
		if _, err := os.Lstat(c.path); err == nil {
			return &Failure{Code: ExitUsage, Err: fmt.Errorf("%s already exists", c.path), Hint: "name a new file, or go on with that run: agentfsm chat " + ShellQuote(c.path)}
		}
		setup, err := c.flags.Setup(c.cmd)
		if err != nil {
			return err
		}
		return c.open(setup)
	}
	if c.path != "" {
		return errors.New("--journal names a new file, so it does not go with a JOURNAL")
	}
	if err := c.openFile(args[0]); err != nil {
		return err
	}
	standing, err := c.standing()
	if err != nil {
		return err
	}
	c.unfinished = !standing.State.Ended() && len(standing.Messages) > 0
	return c.openRecorded(&standing.Config)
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
func (c *chat) interpret(line string, notes io.Writer) lineKind {
	word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	switch word {
	case "":
		return blank
	case "/exit", "/quit":
		return leave
	case "/attach":
		attachment, err := readAttachment(strings.TrimSpace(rest))
		if err != nil {
			fmt.Fprintln(notes, "/attach FILE:", text.Line(err.Error()))
			return carriedOut
		}
		c.attached = append(c.attached, attachment)
		fmt.Fprintln(notes, text.Line(attachment.String()), "goes with your next turn.")
		return carriedOut
	}
	return message
}

// takeAttachments returns the option that sends what was attached since the last turn.
func (c *chat) takeAttachments() fsm.Option {
	option := fsm.WithAttachments(c.attached...)
	c.attached = nil
	return option
}

// onLines takes each line of the input for a turn, and reports it as run does. It
// stops at the first turn that fails or pauses, since the next may build on it.
func (c *chat) onLines() error {
	ctx := c.cmd.Context()
	take := func(prompt string) error { return c.report(c.turn(ctx, prompt, c.takeAttachments())) }
	if c.unfinished {
		if err := take(""); err != nil {
			return err
		}
	}
	in := bufio.NewReader(text.NewReader(c.cmd.InOrStdin()))
	for {
		line, err := unlessCancelled(ctx, func() (string, error) { return in.ReadString('\n') })
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return err
		}
		kind := c.interpret(line, c.cmd.ErrOrStderr())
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
