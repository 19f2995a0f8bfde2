package fsm_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

func picture(name string) llm.Attachment {
	return llm.Attachment{Name: name, MediaType: "image/png", Data: []byte("\x89PNG\r\n\x1a\n" + name)}
}

// camera is a tool whose nth call returns the same text, and shot(n).
func camera(shot func(step int) llm.Attachment) fsm.Option {
	return fsm.WithTools(funcTool{tools.Spec{Name: "camera", ReadOnly: true}, func(_ context.Context, inv tools.Invocation) (tools.Output, error) {
		return tools.Output{Text: "Here.", Attachments: []llm.Attachment{shot(inv.Step)}}, nil
	}})
}

func stepShot(step int) llm.Attachment { return picture(fmt.Sprint("shot", step)) }

var noNudge = fsm.WithPolicy(guards.Policy{Nudge: guards.NudgePolicy{OnFinish: new(false)}})

// attached lists the names of the attachments in a history.
func attached(messages []llm.Message) string {
	var names []string
	for _, msg := range messages {
		all := msg.Attachments
		for _, r := range msg.Results {
			all = append(all, r.Attachments()...)
		}
		for _, a := range all {
			names = append(names, a.Name)
		}
	}
	return strings.Join(names, " ")
}

func TestCompactionDropsAllAttachmentsButTheTasks(t *testing.T) {
	full := llmtest.Fail(llm.ContextFull, "full")
	model := llmtest.Script(llmtest.Call("camera", ""), llmtest.Say("Seen."), llmtest.Call("camera", ""), full, full, llmtest.Say("Seen."))
	agent := newAgent(t, model, camera(stepShot), noNudge)
	result, err := agent.Run(t.Context(), "", fsm.WithAttachments(picture("old")))
	must(t, err)
	j := throughJSON(t, result.Journal.(*fsm.MemoryJournal))
	result, err = agent.Resume(t.Context(), j, fsm.WithPrompt("And this?"), fsm.WithAttachments(picture("task")))
	must(t, err)
	for i, want := range []string{"old", "old shot1", "old shot1 task", "old shot1 task shot3", "task shot3", "task"} {
		if got := attached(model.Requests()[i].Messages); got != want {
			t.Errorf("request %d has %q, want %q", i+1, got, want)
		}
	}
	if got := result.Messages[2].Results[0].Text; got != "Here.\n[shot1 (image/png, 13 bytes) was removed to free context.]" {
		t.Errorf("the stub is %q", got)
	}
	must(t, agent.Verify(t.Context(), j))
}

func TestBadAttachmentsStayOutOfARun(t *testing.T) {
	bad := llm.Attachment{Name: "notes.png", MediaType: "image/png", Data: []byte("plain text")}
	agent := newAgent(t, llmtest.Script(llmtest.Call("camera", ""), llmtest.Say("Seen.")), camera(func(int) llm.Attachment { return bad }), noNudge)
	for _, opt := range []fsm.Option{fsm.WithAttachments(bad), fsm.WithHistory([]llm.Message{{Role: llm.User, Attachments: []llm.Attachment{bad}}})} {
		if _, err := agent.Run(t.Context(), "Look.", opt); err == nil || !strings.Contains(err.Error(), `"notes.png" is not a PNG`) {
			t.Errorf("got %v", err)
		}
	}
	result, err := agent.Run(t.Context(), "Look.")
	must(t, err)
	if r := result.Messages[2].Results[0]; r.Attached != nil || !strings.Contains(r.Text, "is not a PNG") {
		t.Errorf("got %+v", r)
	}
}

func TestAGuardThatReplacesAResultReplacesItsAttachments(t *testing.T) {
	for _, misdeed := range []string{"replace", "halt result"} {
		agent := newAgent(t, llmtest.Script(llmtest.Call("camera", ""), llmtest.Say("Seen.")), camera(stepShot), noNudge, fsm.WithGuards(world{Guard: misdeed}))
		result, _ := agent.Run(t.Context(), "Look.")
		if got := attached(result.Messages); got != "" || result.Calls != 1 {
			t.Errorf("%s: %q is left after %d calls", misdeed, got, result.Calls)
		}
	}
}

func TestTheUsageOfASpoiltReplyCounts(t *testing.T) {
	spoilt := llmtest.Turn{Err: &llm.Error{Class: llm.RejectedCall, Message: "spoilt", Usage: llm.Usage{Input: 70}}}
	result, err := newAgent(t, llmtest.Script(spoilt, llmtest.Say("Done."))).Run(t.Context(), "Go.")
	if err != nil || result.Usage.Input != 70 {
		t.Errorf("got %+v, %v", result.Usage, err)
	}
}

func TestPicturesCountWhenResultsAreCompared(t *testing.T) {
	for want, shot := range map[states.Reason]func(int) llm.Attachment{
		states.Completed: stepShot,
		states.Loop:      func(int) llm.Attachment { return picture("same") },
	} {
		turns := append(slices.Repeat([]llmtest.Turn{llmtest.Call("camera", "")}, 15), llmtest.Say("Seen."))
		result, _ := newAgent(t, llmtest.Script(turns...), camera(shot), noNudge).Run(t.Context(), "Watch.")
		if result.Reason != want {
			t.Errorf("the run ended for the reason %s, want %s", result.Reason, want)
		}
	}
}

func TestAHistoryThatLostItsTextsIsRefused(t *testing.T) {
	var history []llm.Message
	must(t, json.Unmarshal([]byte(`[{"role":"user","content":"Hi"},{"role":"assistant","content":"Hello"}]`), &history))
	_, err := newAgent(t, llmtest.Script()).Run(t.Context(), "Go on.", fsm.WithHistory(history))
	if err == nil || !strings.Contains(err.Error(), "llm.ParseHistory") {
		t.Errorf("got %v", err)
	}
}
