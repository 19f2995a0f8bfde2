package hook_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/proc"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

// turn is a reply of one call, or an answer if it has no tool.
type turn struct {
	Tool, Arg, Text string
	Failed          bool
}

func (a *agent) take(next turn) outcome {
	if next.Tool == "" {
		return a.stop(next.Text)
	}
	u := use{tool: next.Tool, args: fields{"arg": next.Arg}, result: next.Text, failed: next.Failed}
	if u.failed {
		u.result = "Error: " + u.result // as the live driver words it
	}
	return a.reply(u)
}

func drawTurns(t *rapid.T) (turns []turn) {
	one := rapid.Custom(func(t *rapid.T) turn {
		tool := rapid.SampledFrom([]string{"a", "a", "a", "b", "b", "wait", ""}).Draw(t, "tool")
		if tool == "" {
			return turn{Text: rapid.SampledFrom([]string{"Done.", "", "I will now run the tests."}).Draw(t, "answer")}
		}
		return turn{
			Tool: tool, Arg: rapid.SampledFrom([]string{"x", "y", "$n"}).Draw(t, "arg"),
			Text: rapid.SampledFrom([]string{"same", "other", "took $n ms"}).Draw(t, "result"), Failed: rapid.Bool().Draw(t, "failed"),
		}
	})
	for range rapid.IntRange(1, 4).Draw(t, "cycles") {
		cycle := rapid.SliceOfN(one, 1, 3).Draw(t, "cycle")
		for range rapid.IntRange(1, 8).Draw(t, "times") {
			for _, next := range cycle {
				count := strings.NewReplacer("$n", fmt.Sprint(len(turns)))
				next.Arg, next.Text = count.Replace(next.Arg), count.Replace(next.Text)
				turns = append(turns, next)
			}
		}
	}
	return append(turns, turn{Text: "Done."})
}

var safetyRules = [][]string{
	nil,
	nil,
	{"rules=[{tool: b, args: {arg: x}, action: deny}, {tool: a, args: {arg: '^9$'}, action: halt}]"},
	{"workflow={start: one, phases: {one: {tools: [a, wait], steps: 6, on_fail: two, next: two}, two: {prompt: Go on., after: {b: one}}}}"},
}

func TestHooksDecideAsTheLiveDriverDoes(t *testing.T) {
	folder := t.TempDir()
	seen := map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(folder, "")
		a := agentIn(t, dir, rapid.SampledFrom([]string{claude, codex, gemini}).Draw(t, "client"),
			fmt.Sprint("repeated_tool_call_notice.threshold=", rapid.IntRange(1, 4).Draw(t, "threshold")),
			fmt.Sprint("nudge.on_finish=", rapid.Bool().Draw(t, "on_finish")),
			fmt.Sprint("budget.steps=", rapid.SampledFrom([]int{0, 0, 7}).Draw(t, "steps")))
		a.hook.Checks = rapid.SampledFrom([][]string{nil, nil, nil, {"echo no; exit 1"}}).Draw(t, "checks")
		a.hook.Sets = append(a.hook.Sets, rapid.SampledFrom(safetyRules).Draw(t, "rules")...)
		turns := drawTurns(t)
		live := runLive(t, a, turns)

		// The client gets the replies and prompts of the live run, and must pass on its texts.
		step := 0
		var told string
		var owed []string
		for i, rec := range live {
			switch rec.Kind {
			case fsm.EventPrompt:
				told = a.prompt(rec.Text).told
				a.loseSession() // so that checks bind every turn, as they do in a live run
			case fsm.EventReply:
				told = a.take(turns[min(step, len(turns)-1)]).told
				step++
			}
			for _, v := range rec.Verdicts {
				seen[v.Guard+" "+string(v.Action)] = true
				if v.Text != "" {
					owed = append(owed, v.Text)
				}
			}
			stepEnds := i+1 == len(live) || live[i+1].Kind == fsm.EventPrompt || live[i+1].Kind == fsm.EventReply
			if !stepEnds {
				continue
			}
			missing := slices.ContainsFunc(owed, func(text string) bool { return !strings.Contains(told, text) })
			if rec.Reason == "" && (missing || len(owed) == 0 && told != "") {
				t.Fatalf("in step %d the model was told %q, and not %q", step, told, owed)
			}
			owed = nil
		}
		if diff := cmp.Diff(decisions(live), decisions(a.records())); diff != "" {
			t.Fatalf("the live driver (-) and the hooks (+) differ:\n%s", diff)
		}
	})
	for _, kind := range []string{"repeat notice", "loop notice", "loop halt", "budget halt", "nudge nudge", "nudge halt", "rule deny", "phase deny", "phase enter"} {
		if !seen[kind] {
			t.Errorf("no run had the verdict %s", kind)
		}
	}
}

func decisions(records []fsm.Record) (lines []string) {
	for _, rec := range records {
		for _, v := range rec.Verdicts {
			lines = append(lines, fmt.Sprintf("step %d: %+v", rec.Step, v))
		}
		for _, edge := range rec.Edges {
			lines = append(lines, fmt.Sprintf("step %d: %s %s", rec.Step, edge.Edge, rec.Reason))
		}
	}
	return lines
}

// runLive runs the turns on an agent of ours, with a new prompt whenever it stops.
func runLive(t *rapid.T, a *agent, turns []turn) []fsm.Record {
	ctx := context.Background()
	var c config.Config
	if _, err := c.Load("", a.hook.Sets...); err != nil {
		t.Fatal(err)
	}
	var current turn
	taken := 0
	model := llm.Wrap(llmtest.Script(), func(context.Context, llm.Request) (llm.Reply, error) {
		current = turns[min(taken, len(turns)-1)]
		taken++
		if current.Tool == "" {
			return llm.Reply{Text: current.Text}, nil
		}
		return llm.Reply{Calls: []llm.Call{{Name: current.Tool, Args: fmt.Sprintf(`{"arg":%q}`, current.Arg)}}}, nil
	})
	var j fsm.MemoryJournal
	options := []fsm.Option{fsm.WithPolicy(guards.Policy{Budget: guards.Budget{Steps: guards.NoLimit}}), fsm.WithPolicy(envelope.WithWaitTools(c.Policy))}
	for _, name := range []string{"a", "b", "wait"} {
		options = append(options, fsm.WithTools(tools.New(name, "", func(context.Context, struct {
			Arg string `json:"arg"`
		}) (string, error) {
			if current.Failed {
				return "", errors.New(current.Text)
			}
			return current.Text, nil
		})))
	}
	for _, command := range a.hook.Checks {
		options = append(options, fsm.WithCheck(command, proc.Check(a.cwd, command)))
	}
	live, err := fsm.NewAgent(model, options...)
	if err != nil {
		t.Fatal(err)
	}
	_, err = live.Run(ctx, "Go.", fsm.WithJournal(&j))
	for ; ; _, err = live.Resume(ctx, &j, fsm.WithPrompt("Go on.")) {
		if _, ended := errors.AsType[*fsm.Error](err); err != nil && !ended {
			t.Fatal(err)
		}
		if taken >= len(turns) {
			records, _ := j.Records(ctx)
			return records
		}
	}
}
