package fsm_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
	"github.com/agentfsm/agentfsm/tools/files"
)

var restartAtOnce = guards.Policy{Nudge: guards.NudgePolicy{Max: guards.None}, Restart: guards.RestartPolicy{Enable: new(true)}}

func wantsWord(word string) fsm.Option {
	return fsm.WithCheck("the check", func(_ context.Context, reply string) error {
		if reply != word {
			return errors.New("b.txt is wrong")
		}
		return nil
	})
}

// fileTools work in a new folder that holds a.txt.
func fileTools(t *testing.T) (fsm.Option, func(name string) string) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "a.txt"), []byte("one\n"), 0o600))
	all, err := files.New(dir, files.Options{Writable: files.Read})
	must(t, err)
	return fsm.WithTools(all...), func(name string) string {
		data, _ := os.ReadFile(filepath.Join(dir, name))
		return string(data)
	}
}

var (
	readA   = llmtest.Call("read_file", `{"path":"a.txt"}`)
	appendA = llmtest.Call("append_file", `{"path":"a.txt","content":"two"}`)
)

func TestAfterARestartTheModelIsToldWhatStandsAndMustReadAgain(t *testing.T) {
	withFiles, content := fileTools(t)
	model := llmtest.Script(readA, appendA, llmtest.Call("read_file", `{"path":"lost.txt"}`), llmtest.Say("wrong"), appendA, llmtest.Say("right"))
	result, err := newAgent(t, model, withFiles, wantsWord("right"), fsm.WithPolicy(restartAtOnce)).Run(t.Context(), "Add two.")
	must(t, err)
	fresh := model.Requests()[4].Messages
	if len(fresh) != 2 || result.Answer != "right" || strings.Count(content("a.txt"), "two") != 1 {
		t.Fatalf("%d messages, the answer %q, and the file %q", len(fresh), result.Answer, content("a.txt"))
	}
	for _, want := range []string{"Add two.", "undone:\n- append_file a.txt", "- read_file lost.txt: Error", "b.txt is wrong"} {
		if !strings.Contains(fresh[1].Text, want) {
			t.Errorf("the summary lacks %q:\n%s", want, fresh[1].Text)
		}
	}
	must(t, fsm.Verify(recordsOf(t, result.Journal), guards.Policy{}))
}

func TestAShortFileThatTheRunMadeCanBeCorrectedAfterARestart(t *testing.T) {
	withFiles, content := fileTools(t)
	model := llmtest.Script(
		llmtest.Call("create_file", `{"path":"b.txt","content":"$1"}`), llmtest.Say("wrong"),
		llmtest.Call("create_file", `{"path":"b.txt","content":"one"}`),
		llmtest.Call("edit_file", `{"path":"b.txt","old_string":"$1","new_string":"one"}`),
		llmtest.Call("create_file", `{"path":"a.txt","content":"new"}`), llmtest.Say("right"),
	)
	result, err := newAgent(t, model, withFiles, wantsWord("right"), fsm.WithPolicy(restartAtOnce)).Run(t.Context(), "Copy a.txt.")
	must(t, err)
	results := resultsOf(result.Messages)
	if !strings.Contains(results[0].Text, `"old_string": "$1", "new_string": "one"`) || content("b.txt") != "one" || strings.Contains(results[2].Text, "one") {
		t.Errorf("b.txt holds %q after %+v", content("b.txt"), results)
	}
}

func TestAUsersGuardRedactsWhatARestartQuotes(t *testing.T) {
	leaky := funcTool{tools.Spec{Name: "write"}, func(context.Context, tools.Invocation) (tools.Output, error) {
		return tools.Output{Text: "bad key SECRET", IsError: true}, nil
	}}
	redact := guards.OnResult("redact", func(*guards.View, *guards.Call) guards.Verdict {
		return guards.Verdict{Action: guards.Replace, Text: "bad key HIDDEN"}
	})
	model := llmtest.Script(llmtest.Call("write", `{}`))
	agent := newAgent(t, model, fsm.WithTools(leaky), fsm.WithGuards(redact), fsm.WithPolicy(restartAtOnce))
	result, _ := agent.Run(t.Context(), "Go.")
	if summary := result.Messages[1].Text; len(result.Waiting) != 1 || !strings.Contains(summary, "HIDDEN") || strings.Contains(summary, "SECRET") {
		t.Errorf("%d calls wait, and the summary is %q", len(result.Waiting), summary)
	}
}

func TestAUsersGuardCannotRestartOrFinish(t *testing.T) {
	for _, action := range []guards.Action{guards.Restart, guards.Finish} {
		g := guards.OnStop("own", func(*guards.View) guards.Verdict { return guards.Verdict{Action: action, Text: "again"} })
		result, _ := newAgent(t, llmtest.Script(llmtest.Say("wrong")), fsm.WithGuards(g), wantsWord("right")).Run(t.Context(), "Go.")
		if result.Reason != states.Guard {
			t.Errorf("%s: the run ended with %q", action, result.Reason)
		}
	}
}

func TestARestartKeepsThePhasesPrompt(t *testing.T) {
	workflow, _, err := guards.ParsePolicy([]byte("workflow: {start: fix, phases: {fix: {prompt: Touch no test.}}}"))
	must(t, err)
	model := llmtest.Script(llmtest.Say("wrong"), llmtest.Say("right"))
	result, err := newAgent(t, model, wantsWord("right"), fsm.WithPolicy(restartAtOnce), fsm.WithPolicy(workflow)).Run(t.Context(), "Go.")
	if err != nil || !strings.Contains(result.Messages[1].Text, "Touch no test.") {
		t.Errorf("%v: %s", err, toJSON(t, result.Messages))
	}
}

func TestAPlainNudgeNeverDoublesAnAppend(t *testing.T) {
	withFiles, content := fileTools(t)
	model := llmtest.Script(readA, appendA, llmtest.Say("Added."), appendA, llmtest.Say("Done."))
	result, err := newAgent(t, model, withFiles, nudging).Run(t.Context(), "Add two.")
	if err != nil || strings.Count(content("a.txt"), "two") != 1 || result.Nudges != 2 || !strings.HasPrefix(result.Answer, "Added.") {
		t.Errorf("%v: the file is %q after %d nudges, and the answer %q", err, content("a.txt"), result.Nudges, result.Answer)
	}
}

func TestAPlainNudgeNeverRevivesAFalseStart(t *testing.T) {
	withFiles, content := fileTools(t)
	falseStart := llmtest.Call("append_file", `{"path":"a.txt","content":"wrong"}`)
	model := llmtest.Script(falseStart, readA, appendA, llmtest.Say("Added."), falseStart, llmtest.Say("Done."))
	_, err := newAgent(t, model, withFiles, nudging).Run(t.Context(), "Add two.")
	if err != nil || !strings.Contains(content("a.txt"), "two") || strings.Contains(content("a.txt"), "wrong") {
		t.Errorf("%v: the file is %q", err, content("a.txt"))
	}
}

func TestASubAgentThatRunsOutOfStepsHandsOverWhatItFound(t *testing.T) {
	looks := llm.ModelFunc(func(context.Context, llm.Request) (llm.Reply, error) {
		return llm.Reply{Text: "There is a leak.", Calls: []llm.Call{{Name: "read", Args: "{}"}}}, nil
	})
	scout := newAgent(t, looks, fsm.WithTools(fixed("read", "line 7")), fsm.WithPolicy(guards.Policy{Budget: guards.Budget{Steps: 2}}))
	parent := llmtest.Script(llmtest.Call("scout", `{"task":"Look."}`), llmtest.Say("ok"))
	result, err := newAgent(t, parent, fsm.WithTools(scout.AsTool("scout", "Looks."))).Run(t.Context(), "Go.")
	must(t, err)
	if got := resultsOf(result.Messages)[0]; !got.IsError || !strings.Contains(got.Text, "a leak") || !strings.Contains(got.Text, "line 7") {
		t.Errorf("the parent gets %+v", got)
	}
}
