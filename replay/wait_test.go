package replay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/replay"
)

func TestAPollThroughAWaitToolIsNoLoop(t *testing.T) {
	notPolling := guards.Policy{Tools: map[string]guards.ToolPolicy{"TaskOutput": {Polling: new(false)}}}
	for _, c := range []struct {
		tool, args string
		policy     guards.Policy
		found      bool
	}{
		{tool: "TaskOutput", args: "{}"},
		{tool: "exec", args: "await tools.write_stdin({session_id: 1})"},
		{tool: "exec", args: "await tools.exec_command({cmd: 'ls'})", found: true},
		{tool: "TaskOutput", args: "{}", policy: notPolling, found: true},
	} {
		step := fmt.Sprintf(`{"role":"assistant","tool_calls":[{"name":%q,"arguments":%q}]}{"role":"tool","content":"running"}`, c.tool, c.args)
		for run, err := range replay.Read(strings.NewReader(strings.Repeat(step, 12)), "in") {
			if err != nil {
				t.Fatal(err)
			}
			if report, err := run.Replay(c.policy); err != nil || report.Calls != 12 || len(report.Findings) > 0 != c.found {
				t.Errorf("%s(%s) gives %+v, %v", c.tool, c.args, report, err)
			}
		}
	}
}

func TestACallThatTakesLongIsAWait(t *testing.T) {
	const lap = `{"type":"assistant","timestamp":"2026-01-01T00:%02[1]d:00Z","message":{"id":"m%[1]d","content":[{"type":"thinking","thinking":"Hm."}]}}
{"type":"assistant","timestamp":"2026-01-01T00:%02[1]d:20Z","message":{"id":"m%[1]d","content":[{"type":"tool_use","id":"c%[1]d","name":"Bash","input":{"command":"gh run watch"}}]}}
{"type":"user","timestamp":"2026-01-01T00:%02[1]d:%[2]dZ","message":{"content":[{"type":"tool_result","tool_use_id":"c%[1]d","content":"pending"}]}}
`
	for seconds, halted := range map[int]bool{1: true, 30: false} {
		var log string
		for minute := range 12 {
			log += fmt.Sprintf(lap, minute, 20+seconds)
		}
		if got := outline(mustReplay(t, readOne(t, log), guards.Policy{})); strings.Contains(got, "loop halt") != halted {
			t.Errorf("calls of %d seconds: %s", seconds, got)
		}
		report := mustReplay(t, readOne(t, log), policy(t, "{budget: {time: 2m}, loop: {enable: false}}"))
		if !strings.Contains(outline(report), "budget halt 3/0") || len(report.Warnings) > 0 {
			t.Errorf("under a time budget: %s; %q", outline(report), report.Warnings)
		}
	}
}
