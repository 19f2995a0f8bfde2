package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools/files"
)

func init() { commands = append(commands, demoCommand) }

func demoCommand() *cobra.Command {
	var flags ConfigFlags
	var path string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch the guards at work, with no key",
		Long: `Run a scripted model, which fails in all three dull ways, with the real file
tools in a temporary folder.`,
		Example: `  agentfsm demo
  agentfsm demo --journal demo.jsonl && agentfsm view demo.jsonl`,
		Args: Args(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := flags.Load(cmd)
			if err != nil {
				return err
			}
			if path == "" {
				return demo(cmd, c.Policy)
			}
			j, err := createJournal(path)
			if err != nil {
				return err
			}
			defer closeJournal(cmd, j)
			return demo(cmd, c.Policy, fsm.WithJournal(j))
		},
	}
	flags.Bind(cmd)
	cmd.Flags().StringVar(&path, "journal", "", "also write the run to this new `file`")
	return cmd
}

const (
	demoPrompt = "Write todo.txt with two tasks, then mark the first one done."
	demoFile   = "todo.txt"
	demoList   = "[ ] buy milk\n[ ] call the bank\n"
)

// demoModel stops early, loops, and edits a file that has changed behind its back.
func demoModel(dir string, w io.Writer) llm.Model {
	search := llmtest.Call("grep", `{"pattern":"milk","path":"todo.txt"}`)
	edit := llmtest.Call("edit_file", `{"path":"todo.txt","old_string":"[ ] buy milk","new_string":"[x] buy milk"}`)
	const firstEdit = 8
	script := llmtest.Script(
		llmtest.Call("create_file", fmt.Sprintf(`{"path":"todo.txt","content":%q}`, demoList)),
		llmtest.Say("I wrote the list."),
		search, search, search, search, search,
		edit,
		llmtest.Call("read_file", `{"path":"todo.txt"}`),
		edit,
		llmtest.Say("The first task is marked. ALL DONE"),
	)
	return llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		if len(script.Requests())+1 == firstEdit {
			fmt.Fprintln(w, "      (meanwhile, someone else adds a line to todo.txt)")
			if err := os.WriteFile(filepath.Join(dir, demoFile), []byte(demoList+"[ ] water the plants\n"), 0o600); err != nil {
				return llm.Reply{}, err
			}
		}
		return script.Complete(ctx, req)
	})
}

func demo(cmd *cobra.Command, policy guards.Policy, opts ...fsm.Option) (err error) {
	dir, err := os.MkdirTemp("", "agentfsm-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	fileTools, err := files.New(dir, files.Options{})
	if err != nil {
		return err
	}
	w := cmd.OutOrStdout()
	steps := newProgress(w)
	steps.quotes = true
	path := []string{"WAIT"}
	agent, err := fsm.NewAgent(demoModel(dir, w),
		fsm.WithTools(fileTools...),
		fsm.WithPolicy(guards.Policy{Nudge: guards.NudgePolicy{DonePattern: "ALL DONE"}}), fsm.WithPolicy(policy),
		fsm.WithObserver(steps.observe),
		fsm.WithObserver(func(_ context.Context, o fsm.Observation) {
			if o.Kind == fsm.ObserveRecord && o.Record.Kind != fsm.EventPrompt {
				for _, t := range o.Record.Edges {
					path = append(path, fmt.Sprintf("-%s-> %s", t.Edge, t.To))
				}
			}
		}),
	)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "A scripted model and real file tools. The prompt: %s\n\n", demoPrompt)
	result, err := agent.Run(cmd.Context(), demoPrompt, opts...)
	list, _ := os.ReadFile(filepath.Join(dir, demoFile)) // a policy may have kept it from being written
	fmt.Fprintf(w, "\n%s\n\nThe path taken:\n%s\n%s is now:\n%s", totals(steps.colour, result), foldPath(path), demoFile, text.Block(string(list)))
	if ended, ok := errors.AsType[*fsm.Error](err); ok {
		return Ended(ended, "")
	}
	return err
}

// foldPath puts each trip from WAIT on a line, and counts those that repeat.
func foldPath(path []string) string {
	trips := strings.SplitAfter(strings.Join(path[1:], " "), "WAIT")
	var out strings.Builder
	for i := 0; i < len(trips) && trips[i] != ""; {
		trip, count := strings.TrimSpace(trips[i]), 0
		for ; i < len(trips) && strings.TrimSpace(trips[i]) == trip; i++ {
			count++
		}
		if count > 1 {
			trip += fmt.Sprintf("  (%d times)", count)
		}
		fmt.Fprintf(&out, "  %s %s\n", path[0], trip)
	}
	return out.String()
}
