package when_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/tools"
)

const system = "Know C3."

var prompts = []string{"Do a1", "Then b2", "Then a11"}

func drawReplies(t *rapid.T) (replies []llm.Reply) {
	for i := range rapid.IntRange(2, 9).Draw(t, "replies") {
		reply := llm.Reply{Text: fmt.Sprint("Reply ", i)}
		for j := range rapid.IntRange(0, 3).Draw(t, "calls") {
			args := fmt.Sprintf(`{"id":%q,"amount":%s}`, rapid.SampledFrom(ids).Draw(t, "id"), rapid.SampledFrom([]string{"1", "0.5", "2.0", "3"}).Draw(t, "amount"))
			reply.Calls = append(reply.Calls, llm.Call{ID: fmt.Sprintf("call_%d_%d", i, j), Name: rapid.SampledFrom(toolNames).Draw(t, "tool"), Args: args})
		}
		replies = append(replies, reply)
	}
	return replies
}

func modelOf(replies []llm.Reply) *llmtest.Model {
	var turns []llmtest.Turn
	for _, reply := range replies {
		turns = append(turns, llmtest.Turn{Reply: reply})
	}
	return llmtest.Script(append(turns, llmtest.Say("Done."))...)
}

type liveTool string

func (l liveTool) Spec() tools.Spec { return tools.Spec{Name: string(l), ReadOnly: l == "look"} }

func (l liveTool) Call(_ context.Context, inv tools.Invocation) (tools.Output, error) {
	r := resultOf(string(l), string(inv.Args))
	return tools.Output{Text: r.Text, IsError: r.IsError}, nil
}

// converse goes on with a journal, and gives it each prompt in turn.
func converse(t *rapid.T, rules naiveRules, model llm.Model, j fsm.Journal) []fsm.Record {
	agent := must(fsm.NewAgent(model, fsm.WithPolicy(rules.policy()), fsm.WithSystem(system), fsm.WithTools(liveTool("look"), liveTool("pay"), liveTool("send")),
		fsm.WithApprover(func(_ context.Context, call fsm.Waiting) fsm.Decision {
			if deedOf(call.Tool, call.Args).ID == "b2" {
				return fsm.Deny("")
			}
			return fsm.Approve()
		})))
	for _, prompt := range prompts {
		var err error
		if len(recordsOf(j)) == 0 {
			_, err = agent.Run(t.Context(), prompt, fsm.WithJournal(j))
		} else {
			_, err = agent.Resume(t.Context(), j, fsm.WithPrompt(prompt))
		}
		if _, ended := errors.AsType[*fsm.Error](err); err != nil && !ended {
			t.Fatal(err)
		}
	}
	return recordsOf(j)
}

func TestALiveRunAgreesFromEveryPrefix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules, replies := drawRules(t), drawReplies(t)
		records := converse(t, rules, modelOf(replies), new(fsm.MemoryJournal))
		rules.check(t, "live", records)
		for end := 2; end < len(records); end++ {
			j := new(fsm.MemoryJournal)
			for _, rec := range records[:end] {
				if err := j.Append(t.Context(), rec); err != nil {
					t.Fatal(err)
				}
			}
			rest := replies[min(records[end-1].Step, len(replies)):]
			resumed := converse(t, rules, modelOf(rest), j)
			rules.check(t, fmt.Sprint("resumed at ", end), resumed)
			if records[end-1].Kind == fsm.EventStart {
				whatIfAgrees(t, resumed)
			}
		}
	})
}

// whatIfAgrees replays a journal under a setting that makes no difference.
func whatIfAgrees(t *rapid.T, records []fsm.Record) {
	file := bytes.NewBufferString(journalfile.Header)
	for _, rec := range records {
		if err := journalfile.Encode(file, rec); err != nil {
			t.Fatal(err)
		}
	}
	for run, err := range replay.Read(file, "test") {
		if got := said(must(must(run, err).Records(guards.Policy{Budget: guards.Budget{Steps: 999}}))); got != said(records) {
			t.Fatalf("the what-if:\n got %s\nwant %s", got, said(records))
		}
	}
}

// The proxy and the hooks are such loops, which carry their state from process to process.
func TestAFollowedRunAgrees(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules := drawRules(t)
		var records []fsm.Record
		keep := func(rec *fsm.Record) error {
			records = append(records, *rec)
			return nil
		}
		run := follow.Host{}.NewRun()
		run.OnRecord = keep
		run.Configure(fsm.Config{Policy: rules.policy(), System: system})
		for i, reply := range drawReplies(t) {
			if !run.Next() {
				run.Prompt(prompts[i%len(prompts)])
			}
			for _, call := range slices.Backward(run.Reply(reply)) {
				if rapid.IntRange(0, 5).Draw(t, "reported") > 0 {
					run.Result(call.Index, resultOf(call.Name, call.Args))
				}
			}
			run.Record(fsm.Event{Kind: fsm.EventForget})
			state := must(json.Marshal(run))
			run = follow.Host{}.NewRun()
			run.OnRecord = keep
			if err := json.Unmarshal(state, run); err != nil {
				t.Fatal(err)
			}
		}
		rules.check(t, "followed", records)
	})
}

func TestAReplayAgrees(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules := drawRules(t)
		type object = map[string]any
		messages := []object{{"role": "system", "content": system}, {"role": "user", "content": prompts[0]}}
		for i, reply := range drawReplies(t) {
			var calls, after []object
			for _, c := range reply.Calls {
				calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Args}})
				r := resultOf(c.Name, c.Args)
				after = append(after, object{"role": "tool", "tool_call_id": c.ID, "content": r.Text, "is_error": r.IsError})
			}
			if len(calls) == 0 {
				after = []object{{"role": "user", "content": prompts[i%len(prompts)]}}
			}
			messages = append(append(messages, object{"role": "assistant", "content": reply.Text, "tool_calls": calls}), after...)
		}
		for run, err := range replay.Read(bytes.NewReader(must(json.Marshal(messages))), "test") {
			rules.check(t, "replay", must(must(run, err).Records(rules.policy())))
		}
	})
}
