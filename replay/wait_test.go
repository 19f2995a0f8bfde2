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
