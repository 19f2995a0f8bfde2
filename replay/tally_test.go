package replay_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/replay"
)

// chatOf writes a transcript from a script: ! is a user's turn, . an answer, and a letter a call.
func chatOf(t *testing.T, script string) replay.Run {
	t.Helper()
	var messages []any
	for _, c := range strings.Split(script, "") {
		switch c {
		case "!":
			messages = append(messages, map[string]any{"role": "user", "content": "Go on."})
		case ".":
			messages = append(messages, map[string]any{"role": "assistant", "content": "Done."})
		default:
			call := map[string]any{"id": "c", "function": map[string]any{"name": c, "arguments": "{}"}}
			messages = append(messages, map[string]any{"role": "assistant", "tool_calls": []any{call}},
				map[string]any{"role": "tool", "tool_call_id": "c", "content": c})
		}
	}
	data, _ := json.Marshal(messages)
	for run, err := range replay.Read(strings.NewReader(string(data)), "script") {
		if err == nil {
			return run
		}
	}
	t.Fatal("no run in ", script)
	return replay.Run{}
}

func TestAHaltSavesWhatFollowsUntilTheUserSpeaks(t *testing.T) {
	stop := guards.Policy{Rules: []guards.Rule{{Tool: "x", Action: guards.RuleHalt}}}
	for _, c := range []struct {
		script string
		policy guards.Policy
		want   int
	}{
		{"!aaaaaaa.!bcdef.", guards.Policy{}, 1},
		{"!aaaaaaa.bc.", guards.Policy{}, 3},
		{"!aaaaaaa.!bc.!dddddddd.", guards.Policy{}, 3},
		{"!axbx.!cd.!xe.", stop, 5},
		{"!abc.!de.", guards.Policy{Budget: guards.Budget{Steps: 2}}, 1},
	} {
		if r, err := chatOf(t, c.script).Replay(c.policy); err != nil || r.CallsAfterHalt != c.want {
			t.Errorf("%s: %d calls saved, want %d (%v)", c.script, r.CallsAfterHalt, c.want, err)
		}
	}
}
