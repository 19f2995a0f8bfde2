package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools/files"
)

func demoCommand() *cobra.Command {
	var flags ConfigFlags
	var path string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch the guards at work, with no key",
		Long: `Run a scripted model through two phases, with the real file tools in a temporary
folder. It stops early, breaks a rule, loops, and edits a file that has changed,
and each time it is put back on course.`,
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
			return cmp.Or(demo(cmd, c.Policy, fsm.WithJournal(j)), j.Close())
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
	demoCheck  = "todo.txt exists"
	demoNext   = `
Try next:
  agentfsm demo --set restart.enable=false    the same loop is halted, not rescued
  agentfsm demo --journal demo.jsonl          record the run, and then
  agentfsm view demo.jsonl                    step through it in a browser
  agentfsm wrap -- python agent.py            guard the agent that you have
  agentfsm replay ~/.claude/projects          see what goes wrong in your logs
`
)

func demoPolicy() guards.Policy {
	return guards.Policy{
		Restart: guards.RestartPolicy{Enable: new(true)},
		Rules:   []guards.Rule{{Tool: "create_file", When: "!seen(args.path)", Action: guards.RuleDeny, Text: "Create only the files that the user named."}},
		Workflow: guards.Workflow{Start: "write", Phases: map[string]guards.Phase{
			"write": {Tools: []string{"create_file"}, Check: demoCheck, Next: "mark"},
			"mark":  {Tools: []string{"grep", "read_file", "edit_file"}, Prompt: "Now mark the first task."},
		}},
	}
}

// demoModel stops early, makes up a name, loops, and edits a file that has changed behind its back.
func demoModel(dir string, w io.Writer) llm.Model {
	search := llmtest.Call("grep", `{"pattern":"milk","path":"todo.txt"}`)
	edit := llmtest.Call("edit_file", `{"path":"todo.txt","old_string":"[ ] buy milk","new_string":"[x] buy milk"}`)
	const firstEdit = 6
	script := llmtest.Script(
		llmtest.Say("I wrote the list."),
		llmtest.Call("create_file", `{"path":"tasks.md","content":"- milk"}`),
		llmtest.Call("create_file", fmt.Sprintf(`{"path":"todo.txt","content":%q}`, demoList)),
		llmtest.Say("Now the list is there."),
		search,
		edit,
		llmtest.Call("read_file", `{"path":"todo.txt"}`),
		edit,
		llmtest.Say("The first task is marked."),
	)
	loop := llmtest.Script(search)
	return llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		// Like a real model that is stuck, it copies its search for as long as it sees one.
		if slices.ContainsFunc(req.Messages, callsGrep) {
			return loop.Complete(ctx, req)
		}
		if len(script.Requests())+1 == firstEdit {
			fmt.Fprintln(w, "      (meanwhile, someone else adds a line to todo.txt)")
			if err := os.WriteFile(filepath.Join(dir, demoFile), []byte(demoList+"[ ] water the plants\n"), 0o600); err != nil {
				return llm.Reply{}, err
			}
		}
		return script.Complete(ctx, req)
	})
}

func callsGrep(m llm.Message) bool {
	return slices.ContainsFunc(m.Calls, func(c llm.Call) bool { return c.Name == "grep" })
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
	var path string
	agent, err := fsm.NewAgent(demoModel(dir, w),
		fsm.WithTools(fileTools...),
		fsm.WithPolicy(demoPolicy()), fsm.WithPolicy(policy),
		fsm.WithCheck(demoCheck, func(context.Context, string) error {
			if _, err := os.Stat(filepath.Join(dir, demoFile)); err != nil {
				return errors.New("there is no such file")
			}
			return nil
		}),
		fsm.WithObserver(steps.observe),
		fsm.WithObserver(func(_ context.Context, o fsm.Observation) {
			if o.Kind == fsm.ObserveRecord && o.Record.Kind != fsm.EventPrompt {
				for _, t := range o.Record.Edges {
					path += fmt.Sprintf(" -%s-> %s", t.Edge, t.To)
				}
			}
		}),
	)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "A scripted model, real file tools, and two phases: write, then mark.\nThe prompt: %s\n\n", demoPrompt)
	result, err := agent.Run(cmd.Context(), demoPrompt, opts...)
	list, _ := os.ReadFile(filepath.Join(dir, demoFile)) // a policy may have kept it from being written
	fmt.Fprintf(w, "\n%s\n\nThe path taken, on which a nudge edge also begins a new phase:\n%s\n%s is now:\n%s", totals(steps.colour, result), pathByTrips(path), demoFile, text.Block(string(list)))
	fmt.Fprint(w, demoNext)
	if ended, ok := errors.AsType[*fsm.Error](err); ok {
		return Ended(ended, "")
	}
	return err
}

// pathByTrips puts each trip from WAIT on a line, and counts those that repeat.
func pathByTrips(path string) (lines string) {
	for trips := strings.SplitAfter(path, "WAIT"); len(trips) > 0 && trips[0] != ""; {
		trip, count := trips[0], 0
		for len(trips) > 0 && trips[0] == trip {
			trips = trips[1:]
			count++
		}
		if count > 1 {
			trip += fmt.Sprintf("  (%d times)", count)
		}
		lines += "  WAIT" + trip + "\n"
	}
	return lines
}
