package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/host"
	"github.com/agentfsm/agentfsm/llm"
)

func init() { commands = append(commands, chatCommand) }

func chatCommand() *cobra.Command {
	var flags liveFlags
	var path string
	cmd := &cobra.Command{
		Use:   "chat [flags] [JOURNAL]",
		Short: "Talk with an agent in the terminal",
		Long: `Hold a conversation on one journal: a new one, or JOURNAL, which may be an id or
"last". What you enter while the agent works steers it. Ctrl-C stops the turn, and
Ctrl-D or /exit ends the chat. "/attach FILE" adds an image or PDF to your next turn.

Answers are not nudged, as under --preset chat. Without a terminal, each line of
standard input is a turn.`,
		Example: `  agentfsm chat --model anthropic:NAME --preset coding --instructions AGENTS.md
  agentfsm chat last`,
		Args: Args(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c := &chat{cmd: cmd, path: path}
			return c.hold(&flags, args)
		},
	}
	flags.Bind(cmd)
	cmd.Flags().StringVar(&path, "journal", "", "a new `file` for the journal (default: one in your state folder)")
	return cmd
}

// chat is a conversation on one journal.
type chat struct {
	cmd  *cobra.Command
	live *liveRun
	// changes are what the flags change of a recorded run.
	changes []fsm.Option

	path    string
	id      string        // set if the journal is in the state folder
	journal *journal.File // nil until the first turn of a new run
	// unfinished says that the journal's last turn is to be taken up first.
	unfinished bool
	attached   []llm.Attachment // for the next turn
}

func (c *chat) hold(flags *liveFlags, args []string) error {
	defer func() {
		if c.journal != nil {
			closeJournal(c.cmd, c.journal)
		}
	}()
	setup, err := c.setup(flags, args)
	if err != nil {
		return err
	}
	if c.journal == nil {
		c.live, err = openLive(c.cmd, flags, setup, policyAndSystem(setup)...)
	} else {
		c.changes = policyAndSystem(setup)
		c.live, err = openLive(c.cmd, flags, setup)
	}
	if err != nil {
		return err
	}
	defer c.live.close()
	in, inIsFile := c.cmd.InOrStdin().(*os.File)
	out, outIsFile := c.cmd.OutOrStdout().(*os.File)
	if inIsFile && outIsFile && isTerminal(in) && isTerminal(out) {
		return c.onTerminal(in, out)
	}
	return c.onLines()
}

// setup is that of a new run, or else that of the journal which args names.
func (c *chat) setup(flags *liveFlags, args []string) (*host.Setup, error) {
	if len(args) == 0 {
		if _, err := os.Lstat(c.path); err == nil {
			return nil, &Failure{Code: ExitUsage, Err: fmt.Errorf("%s already exists", c.path), Hint: "name a new file, or go on with that run: " + c.again()}
		}
		return flags.Setup(c.cmd)
	}
	if c.path != "" {
		return nil, errors.New("--journal names a new file, so it does not go with a JOURNAL")
	}
	var err error
	c.path, err = locate(c.cmd.Context(), args[0])
	if err != nil {
		return nil, err
	}
	c.journal, err = openJournal(c.cmd, c.path, journal.Open)
	if err != nil {
		return nil, err
	}
	standing, err := fsm.Inspect(c.cmd.Context(), c.journal)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.path, err)
	}
	if c.path != args[0] {
		c.id = standing.RunID
	}
	c.unfinished = !standing.State.Ended() && len(standing.Messages) > 0
	return recordedSetup(c.cmd, flags, c.path, &standing.Config)
}

// again returns the command that goes on with this chat.
func (c *chat) again() string { return "agentfsm chat " + ShellQuote(cmp.Or(c.id, c.path)) }

// turn drives the run from a prompt, or from where it stands, until it comes to rest.
func (c *chat) turn(ctx context.Context, prompt string, opts ...fsm.Option) (fsm.Result, error) {
	if c.journal != nil {
		return c.live.agent.Resume(ctx, c.journal, slices.Concat(opts, c.changes, []fsm.Option{fsm.WithPrompt(prompt)})...)
	}
	j, result, err := c.live.start(ctx, c.path, prompt, opts...)
	if j == nil {
		return result, err
	}
	if c.path == "" {
		c.id = result.RunID
	}
	c.journal = j
	c.path = j.Path()
	return result, err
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
	take := func(prompt string) error {
		result, err := c.turn(ctx, prompt, c.takeAttachments())
		return c.live.report(result, err, c.path)
	}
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
