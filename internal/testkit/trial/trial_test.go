package trial_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
)

// arm is one side of the comparison.
type arm struct {
	name  string
	flags []string
}

var (
	guardsOn  = arm{name: "on"}
	guardsOff = arm{"off", []string{"--set", "nudge.enable=false", "--set", "repeated_tool_call_notice.enable=false"}}
)

// attempt runs a task, and then its check once more, apart from the command.
func (r runner) attempt(t *testing.T, k task, a arm) (result fsm.Result, passed bool) {
	t.Helper()
	dir := k.setUp(t)
	result = r.run(t, dir, k.Prompt, append([]string{"--check", checkCommand}, a.flags...)...)
	passed = passes(t, dir)
	if result.State == states.Done && !passed {
		t.Error("the run ended in DONE, and its check fails")
	}
	if a.name == guardsOff.name && result.Nudges+result.Notices > 0 {
		t.Errorf("%d nudges and %d notices with the guards off", result.Nudges, result.Notices)
	}
	return result, passed
}

func TestSmoke(t *testing.T) {
	r := realRunner(t)
	for _, mode := range []arm{{name: "streamed"}, {"plain", []string{"--no-stream"}}} {
		t.Run(mode.name, func(t *testing.T) {
			dir := t.TempDir()
			result := r.run(t, dir, "Make a file song.md that says la la.", mode.flags...)
			t.Log(describe(result))
			if song, err := os.ReadFile(filepath.Join(dir, "song.md")); !strings.Contains(strings.ToLower(string(song)), "la la") {
				t.Errorf("song.md holds %q (%v): is tool calling on in the server?", song, err)
			}
			if result.Steps < 2 || result.Usage.Input == 0 || result.Usage.Output == 0 {
				t.Errorf("want a reply to the result, and usage; got %d steps and %+v", result.Steps, result.Usage)
			}
		})
	}
}

func TestTasks(t *testing.T) {
	r := realRunner(t)
	table := []string{
		"| task | guards | state | reason | steps | calls | nudges | notices | tokens | check |",
		"|---|---|---|---|--:|--:|--:|--:|--:|---|",
	}
	for _, k := range loadTasks(t) {
		for _, a := range []arm{guardsOn, guardsOff} {
			t.Run(k.Name+"-"+a.name, func(t *testing.T) {
				result, passed := r.attempt(t, k, a)
				check := map[bool]string{true: "pass", false: "fail"}[passed]
				table = append(table, fmt.Sprintf("| %s | %s | %s | %s |", k.Name, a.name, describe(result), check))
			})
		}
	}
	fmt.Println(strings.Join(table, "\n"))
}

// TestArmsOnAScriptedModel keeps the trial working where there is no real model.
// This model would solve the task through the shell, then stops early.
func TestArmsOnAScriptedModel(t *testing.T) {
	k, binary := loadTasks(t)[0], build(t)
	for _, c := range []struct {
		arm    arm
		reason states.Reason
		calls  int
	}{{guardsOn, states.Completed, 2}, {guardsOff, states.CheckFailed, 1}} {
		t.Run(c.arm.name, func(t *testing.T) {
			server := llmtest.NewServer(llmtest.Script(
				llmtest.Call("shell", `{"command":"echo hello > hello.txt"}`),
				llmtest.Say("Done."),
				llmtest.Call("create_file", `{"path":"hello.txt","content":"hello"}`),
				llmtest.Say("Done."),
			))
			defer server.Close()
			result, passed := runner{binary: binary, baseURL: server.URL, model: "scripted"}.attempt(t, k, c.arm)
			if result.Reason != c.reason || result.Calls != c.calls || passed != (c.reason == states.Completed) {
				t.Errorf("got %s, check passed: %t; want %s after %d calls", describe(result), passed, c.reason, c.calls)
			}
		})
	}
}
