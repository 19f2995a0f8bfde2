//go:build unix

package cli_test

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
)

func TestEdition2Config(t *testing.T) { stored(t, "edition2").wantConfig("config.yaml") }

func TestEdition2JournalsReadAndVerify(t *testing.T) {
	f := stored(t, "edition2")
	count := guards.OnCall("count", func(v *guards.View, _ *guards.Call) guards.Verdict { return guards.Verdict{State: v.State + "x"} })
	redact := guards.OnResult("redact", func(*guards.View, *guards.Call) guards.Verdict { return guards.Verdict{} })
	for _, name := range strings.Fields("command library proxy hook") {
		j, err := journal.Open(filepath.Join(f.dir, name+".jsonl"))
		f.check(err)
		result, err := fsm.Inspect(t.Context(), j)
		f.check(err)
		data, _ := json.Marshal(struct {
			Result   fsm.Result    `json:"result"`
			Messages []llm.Message `json:"messages"`
		}{result, result.Messages})
		f.wantJSON(name+".want.json", data)
		records, err := j.Records(t.Context())
		f.check(err)
		// Today a guard judges an approver's arguments afresh, and that is the first difference.
		err = fsm.Verify(records, guards.Policy{}, count, redact)
		if d, differs := errors.AsType[*fsm.Difference](err); !differs || d.Recorded.Args == "" {
			f.check(err)
		}
		f.check(j.Close())

		f.wait(f.start("replay", name+".jsonl", "--set", "budget.steps=2"), 0)
		f.wait(f.start("view", name+".jsonl", "-o", name+".html"), 0)
	}
}

func TestEdition2JournalResumes(t *testing.T) {
	f := stored(t, "edition2")
	if result := f.wait(f.start("resume", "command.jsonl", "--approve", "--json"), 0); result.Phase != "ship" || result.Final != "It is shipped." {
		t.Errorf("got %+v", result)
	}
}
