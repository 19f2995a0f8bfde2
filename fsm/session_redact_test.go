package fsm_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

const secretValue = "tok-0123456789abcdef"

func TestNothingRedactedIsStoredOrSent(t *testing.T) {
	t.Setenv("SERVICE_TOKEN", secretValue)
	const private = secretValue + " of ann@example.test"
	inbox := fsm.NewInbox()
	look := tools.New("look", secretValue, func(ctx context.Context, _ struct{}) (tools.Output, error) {
		return tools.Output{Text: private, Notes: map[string]string{"n": secretValue}}, inbox.Send(ctx, private)
	})
	model := llmtest.Script(
		llmtest.Turn{Err: &llm.Error{Class: llm.Transient, Message: secretValue, RetryAfter: 1}},
		llmtest.Call("helper", `{"task":"Look."}`), llmtest.Call("look", "{}"), llmtest.Say("Seen."), llmtest.Say(secretValue))
	helper, err := fsm.NewAgent(model, fsm.WithTools(look))
	if err != nil {
		t.Fatal(err)
	}
	var stored strings.Builder
	checked := false
	agent, err := fsm.NewAgent(model, fsm.WithTools(helper.AsTool("helper", "Helps.")),
		fsm.WithRedactor(strings.NewReplacer("ann@example.test", "[address]").Replace),
		fsm.WithSystem(secretValue), fsm.WithMeta("m", secretValue), fsm.WithHostSettings([]byte(`"`+secretValue+`"`)),
		fsm.WithCheck("curl "+secretValue, func(context.Context, string) error {
			if checked {
				return nil
			}
			checked = true
			return errors.New(private)
		}),
		fsm.WithObserver(func(_ context.Context, o fsm.Observation) { _ = json.NewEncoder(&stored).Encode(o.Record) }))
	if err != nil {
		t.Fatal(err)
	}
	j := new(fsm.MemoryJournal)
	history := []llm.Message{{Role: llm.User, Text: private}, {Role: llm.Assistant, Text: private}}
	if _, err := agent.Run(t.Context(), private, fsm.WithJournal(j), fsm.WithInbox(inbox), fsm.WithHistory(history)); err != nil {
		t.Fatal(err)
	}
	if _, err := agent.Resume(t.Context(), j, fsm.WithPrompt(private)); err != nil {
		t.Fatal(err)
	}
	var sent strings.Builder
	for _, req := range model.Requests() {
		_ = json.NewEncoder(&sent).Encode([]any{req.System, req.Tools, req.Messages})
	}
	for _, got := range []string{stored.String(), sent.String()} {
		if strings.Contains(got, secretValue) || strings.Contains(got, "ann@") || strings.Count(got, "[masked secret SERVICE_TOKEN] of [address]") < 7 {
			t.Errorf("got %s", got)
		}
	}
	if n := strings.Count(stored.String(), `"kind":"configure"`); n != 2 {
		t.Errorf("the run and its sub-agent were set up %d times", n)
	}
}

func TestAWriteOfTheMaskIsRefused(t *testing.T) {
	ran := ""
	tool := func(name string, opts ...tools.Option) tools.Tool {
		return tools.New(name, "", func(context.Context, map[string]string) (string, error) {
			ran += name
			return "ok", nil
		}, opts...)
	}
	const args = `{"text":"KEY = '[masked secret SERVICE_TOKEN]'"}`
	model := llmtest.Script(llmtest.Call("save", args), llmtest.Call("find", args), llmtest.Say("Done."))
	agent, err := fsm.NewAgent(model, fsm.WithTools(tool("save"), tool("find", tools.ReadOnly())))
	if err != nil {
		t.Fatal(err)
	}
	result, err := agent.Run(t.Context(), "Go.")
	if err != nil || ran != "find" || !strings.Contains(result.Messages[2].Results[0].Text, "stands for a secret") {
		t.Errorf("%q ran: %v, %+v", ran, err, result.Messages)
	}
}

func TestARedactorThatCrashesKeepsNothing(t *testing.T) {
	model := llmtest.Script(llmtest.Say("Done."))
	agent, _ := fsm.NewAgent(model, fsm.WithRedactor(func(string) string { panic("bug") }))
	if _, err := agent.Run(t.Context(), "private"); err != nil || !strings.Contains(model.Requests()[0].Messages[0].Text, "withheld") {
		t.Errorf("got %v and %+v", err, model.Requests())
	}
}

func TestASecretInAnAttachmentIsBlottedOut(t *testing.T) {
	t.Setenv("SERVICE_TOKEN", secretValue)
	file := []llm.Attachment{{Name: secretValue, MediaType: "application/pdf", Data: []byte("%PDF-1 (" + secretValue + ") Tj")}}
	look := tools.New("look", "", func(context.Context, struct{}) (tools.Output, error) { return tools.Output{Attachments: file}, nil })
	agent, err := fsm.NewAgent(llmtest.Script(llmtest.Call("look", "{}"), llmtest.Say("Seen.")), fsm.WithTools(look))
	if err != nil {
		t.Fatal(err)
	}
	history := []llm.Message{{Role: llm.User, Text: "Hi.", Attachments: file}, {Role: llm.Assistant, Text: "Hello."}}
	result, err := agent.Run(t.Context(), "Look.", fsm.WithHistory(history), fsm.WithAttachments(file...))
	if err != nil {
		t.Fatal(err)
	}
	m := result.Messages
	for _, got := range [][]llm.Attachment{m[0].Attachments, m[2].Attachments, m[4].Results[0].Attachments()} {
		if string(got[0].Data) != "%PDF-1 (********************) Tj" || got[0].Name != "[masked secret SERVICE_TOKEN]" {
			t.Errorf("got %s in %s", got[0].Data, got[0].Name)
		}
	}
	if !strings.Contains(string(file[0].Data), secretValue) {
		t.Error("the caller's attachment was changed")
	}
}

func TestMaskingLeavesTheNamesOfToolsAndNotes(t *testing.T) {
	const realm = "acme-platform"
	t.Setenv("KEYCLOAK_REALM", realm)
	count := tools.New(realm+"__count", "", func(ctx context.Context, _ struct{}) (tools.Output, error) {
		marks := tools.InvocationFrom(ctx).Notes[realm] + "I"
		return tools.Output{Text: marks, Notes: map[string]string{realm: marks}}, nil
	})
	call := llmtest.Call(realm+"__count", "{}")
	agent, err := fsm.NewAgent(llmtest.Script(call, call, llmtest.Say("Two.")), fsm.WithTools(count))
	if err != nil {
		t.Fatal(err)
	}
	if result, err := agent.Run(t.Context(), "Count."); err != nil || result.Messages[4].Results[0].Text != "II" {
		t.Errorf("got %v and %+v", err, result.Messages)
	}
}
