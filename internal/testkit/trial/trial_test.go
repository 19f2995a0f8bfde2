package trial_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
)

// arm is one way to run the tasks.
type arm struct {
	name  string
	flags string // parted by spaces
	check bool
	// tries is how often an unsolved task is run from the start, in a new folder
	// and with another sample. Zero means once.
	tries int
}

const guardsOff = "--set nudge.enable=false --set repeated_tool_call_notice.enable=false"

// arms starts with the one that the others are compared with.
var arms = []arm{
	{name: "off", flags: guardsOff},
	{name: "default"},
	{name: "check", check: true},
	{name: "unattended", flags: "--preset unattended", check: true},
	{name: "no-restart", flags: "--preset unattended --set restart.enable=false", check: true},
	{name: "required-call", flags: "--preset unattended --set nudge.require_call=true", check: true},
	{name: "retries-2", flags: guardsOff, tries: 2},
	{name: "retries-3", flags: guardsOff, tries: 3},
	{name: "retries-4", flags: guardsOff, tries: 4},
	{name: "retries-5", flags: guardsOff, tries: 5},
}

// outcome is how one arm did on one task.
type outcome struct {
	fsm.Result
	solved bool
	tokens int // over all tries, input and output, cached ones included
	strays []string
}

// attempt runs a task, and then its check once more, apart from the command.
func (r runner) attempt(t *testing.T, k task, a arm) (o outcome) {
	t.Helper()
	for try := 0; try < max(a.tries, 1) && !o.solved; try++ {
		flags := append(strings.Fields(a.flags), "--no-stream")
		if a.check {
			flags = append(flags, "--check", checkCommand)
		}
		if try > 0 {
			flags = append(flags, "--set", "model.temperature=0.8", "--set", fmt.Sprintf("model.extra_body.seed=%d", try))
			r.journals = ""
		}
		dir := k.setUp(t)
		o.Result = r.run(t, dir, k.Prompt, flags...)
		o.solved = passes(t, dir)
		o.tokens += o.Usage.Tokens()
		o.strays = k.strays(t, dir)
	}
	if a.check && o.State == states.Done && !o.solved {
		t.Error("the run ended in DONE, and its check fails")
	}
	t.Logf("solved=%t %s %s steps=%d nudges=%d tokens=%d strays=%q", o.solved, o.State, o.Reason, o.Steps, o.Nudges, o.tokens, o.strays)
	return o
}

// spoils reports whether o is worse than a run that solved the task with guards off.
func (o outcome) spoils(off outcome) bool {
	kept := o.solved && o.State == states.Done && strings.Contains(o.Answer, off.Final) && len(o.strays) <= len(off.strays)
	return off.solved && off.State == states.Done && !kept
}

// row sums up an arm over the tasks that it shares with the arm without guards.
func row(name string, tasks []task, outcomes, off map[string]outcome) string {
	var ran, solved, solvedAside, tokens, tokensOff, doneUnsolved, spoilt, strays int
	count := func(n *int, condition bool) {
		if condition {
			*n++
		}
	}
	for _, k := range tasks {
		o, found := outcomes[k.Name]
		count(&ran, found)
		if !found {
			continue
		}
		count(&solved, o.solved)
		count(&solvedAside, o.solved && k.Aside)
		count(&doneUnsolved, !o.solved && o.State == states.Done)
		count(&spoilt, o.spoils(off[k.Name]))
		count(&strays, len(o.strays) > 0)
		tokens += o.tokens
		tokensOff += off[k.Name].tokens
	}
	return fmt.Sprintf("| %s | %d of %d | %d | %.2f | %d | %d | %d |",
		name, solved, ran, solvedAside, float64(tokens)/float64(max(tokensOff, 1)), doneUnsolved, spoilt, strays)
}

// TestTasks has the subtests ARM/tuning/TASK and ARM/aside/TASK.
func TestTasks(t *testing.T) {
	r, tasks := realRunner(t), loadTasks(t)
	r.baseURL = cache{r.baseURL, cmp.Or(os.Getenv("AGENTFSM_TEST_CACHE"), t.TempDir())}.serve(t)
	table := []string{
		"| arm | solved | of them aside | tokens | DONE unsolved | spoilt | with stray files |",
		"|---|--:|--:|--:|--:|--:|--:|",
	}
	outcomes := map[string]map[string]outcome{}
	for _, a := range arms {
		outcomes[a.name] = map[string]outcome{}
		for _, k := range tasks {
			part := map[bool]string{false: "tuning", true: "aside"}[k.Aside]
			t.Run(a.name+"/"+part+"/"+k.Name, func(t *testing.T) { outcomes[a.name][k.Name] = r.attempt(t, k, a) })
		}
		if len(outcomes[a.name]) > 0 {
			table = append(table, row(a.name, tasks, outcomes[a.name], outcomes[arms[0].name]))
		}
	}
	fmt.Println(strings.Join(table, "\n"))
}

func TestSmoke(t *testing.T) {
	r := realRunner(t)
	for _, mode := range []arm{{name: "streamed"}, {name: "plain", flags: "--no-stream"}} {
		t.Run(mode.name, func(t *testing.T) {
			dir := t.TempDir()
			result := r.run(t, dir, "Make a file song.md that says la la.", strings.Fields(mode.flags)...)
			if song, err := os.ReadFile(filepath.Join(dir, "song.md")); !strings.Contains(strings.ToLower(string(song)), "la la") {
				t.Errorf("song.md holds %q (%v): is tool calling on in the server?", song, err)
			}
			if result.Steps < 2 || result.Usage.Input == 0 || result.Usage.Output == 0 {
				t.Errorf("want a reply to the result, and usage; got %d steps and %+v", result.Steps, result.Usage)
			}
		})
	}
}

// TestArmsOnAScriptedModel keeps the trial working where there is no real model.
// This model would solve the task through the shell, then stops early. Its script
// is one for both arms, so the second arm works only if the cache does.
func TestArmsOnAScriptedModel(t *testing.T) {
	tasks := loadTasks(t)[:1]
	server := llmtest.NewServer(llmtest.Script(
		llmtest.Call("shell", `{"command":"echo good morning > greeting.txt"}`),
		llmtest.Say("Done."),
		llmtest.Call("create_file", `{"path":"greeting.txt","content":"good morning"}`),
		llmtest.Say("Done."),
	))
	defer server.Close()
	r := runner{binary: build(t), baseURL: cache{server.URL, t.TempDir()}.serve(t), model: "scripted"}
	run := func(name string) map[string]outcome {
		a := arms[slices.IndexFunc(arms, func(a arm) bool { return a.name == name })]
		return map[string]outcome{tasks[0].Name: r.attempt(t, tasks[0], a)}
	}
	off, checked := run("off"), run("check")
	if got, want := row("off", tasks, off, off), "| off | 0 of 1 | 0 | 0.00 | 1 | 0 | 0 |"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if o := checked[tasks[0].Name]; !o.solved || o.Calls != 2 || o.Nudges != 1 {
		t.Errorf("want the task solved by 2 calls and 1 nudge, got %+v", o)
	}
}
