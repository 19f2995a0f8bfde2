package ledger

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/llm"
)

// callOf reads "TOOL ARGS", or "TOOL ARGS ! ERROR".
func callOf(step int, line string) Call {
	line, failure, failed := strings.Cut(line, " ! ")
	name, args, _ := strings.Cut(line, " ")
	return Call{Step: step, Name: name, Args: args, Digest: digest.Call(name, args, nil), Result: llm.Result{Text: failure, IsError: failed}}
}

func TestWhichFailuresStand(t *testing.T) {
	const failedEdit = `edit {"path":"a.txt","old":"x","new":"y"} ! not found`
	for name, c := range map[string]struct {
		calls  []string // each is a step, unless it starts with "+"
		stands int
	}{
		"left alone":              {[]string{failedEdit}, 1},
		"twice":                   {[]string{failedEdit, failedEdit}, 1},
		"other work":              {[]string{failedEdit, `edit {"path":"b.txt","old":"p","new":"q"}`}, 1},
		"only read":               {[]string{failedEdit, `read_file {"path":"a.txt"}`}, 1},
		"another tool":            {[]string{failedEdit, `create {"path":"./a.txt","content":"z"}`}, 0},
		"a command":               {[]string{failedEdit, `shell {"command":"sed -i s/x/y/ a.txt"}`}, 0},
		"an unrelated command":    {[]string{failedEdit, `shell {"command":"touch data.txt"}`}, 1},
		"a command that looks":    {[]string{failedEdit, `shell {"command":"cat a.txt"}`, `shell {"command": "grep \"x\" b"} ! no such file`}, 1},
		"cat that writes":         {[]string{failedEdit, `shell {"command":"cat \"b\" > a.txt"}`}, 0},
		"stopped by a guard":      {[]string{`scout {} ! The sub-agent stopped before it finished (guard: rules.0 matches).`}, 0},
		"another path":            {[]string{failedEdit, `edit {"path":"b.txt","old":"x","new":"y"}`}, 0},
		"another ending":          {[]string{failedEdit, `edit {"path":"A.md","old":"p","new":"q"}`}, 0},
		"in the same reply":       {[]string{failedEdit, `+edit {"path":"b.txt","old":"x","new":"y"}`}, 1},
		"one of two":              {[]string{failedEdit, `edit {"path":"b.txt","old":"x","new":"y"} ! no`, `edit {"path":"b.txt","old":"x","new":"y"}`}, 1},
		"no target":               {[]string{`pay {"sum":5} ! no funds`, `log {"text":"paid"}`}, 1},
		"no target, tried again":  {[]string{`pay {"sum":5} ! no funds`, `pay {"sum":4}`}, 0},
		"a look-up by its name":   {[]string{`crm.findUser {"id":"7"} ! no such user`}, 0},
		"a change by its name":    {[]string{`find_and_replace {} ! no match`}, 1},
		"a bare exit code":        {[]string{"shell {} ! exit code 1\n", "bash {} ! Error: Command exited with non-zero status 2 (no output)"}, 0},
		"an exit code with words": {[]string{"shell {} ! exit code 1\ncp: 权限不够"}, 1},
		"stopped by a person":     {[]string{`Edit {} ! The user doesn't want to proceed with this tool use.`, `a {} ! aborted by user`}, 0},
		"an unknown outcome":      {[]string{`pay {} ! The call timed out after 2m0s, and may have done part of its work.`}, 0},
	} {
		var w Work
		step := 0
		for _, line := range c.calls {
			line, sameStep := strings.CutPrefix(line, "+")
			if !sameStep {
				step++
			}
			w.NoteFailures(callOf(step, line), false)
		}
		if len(w.Failed) != c.stands {
			t.Errorf("%s: want %d failures to stand, got %+v", name, c.stands, w.Failed)
		}
	}
}

func TestWorkIsBounded(t *testing.T) {
	var w Work
	for i := range maxEffects + 1 {
		w.NoteTried(callOf(i, fmt.Sprintf(`pay {"n":%d}`, i)), false)
		w.NoteFailures(callOf(2*i, fmt.Sprintf(`edit {"path":"a","n":%d} ! no`, i)), false)
		w.NoteFailures(callOf(2*i+1, `edit {"path":"a"}`), false)
	}
	if len(w.Effects) != maxEffects || len(w.Tried) != maxTried || len(w.Dropped) != maxFailed {
		t.Errorf("%d effects, %d calls and %d false starts are kept", len(w.Effects), len(w.Tried), len(w.Dropped))
	}
	first := callOf(0, `pay {"n":0}`)
	if w.RanBeforeRestart(first) || w.LostCount() {
		t.Error("effects are hidden before any restart")
	}
	w.Restart()
	if !w.RanBeforeRestart(first) || !w.LostCount() {
		t.Error("the restart has not hidden the effects")
	}
}
