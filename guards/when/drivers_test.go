package when_test

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/command/hook"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/openai"
	"github.com/agentfsm/agentfsm/proxy"
)

// In these tests the naive evaluator reads what the client knows that it did, and takes
// nothing from the driver but its verdicts.

func promptRecord(text string) fsm.Record {
	return fsm.Record{Event: fsm.Event{Kind: fsm.EventPrompt, Text: text}}
}

func resultRecord(step, index int, result llm.Result) fsm.Record {
	return fsm.Record{Event: fsm.Event{Kind: fsm.EventResult, Step: step, Index: index, Result: &result}}
}

func TestTheProxyAgrees(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		rules := drawRules(t)
		upstream := llmtest.NewServer(modelOf(drawReplies(t)))
		defer upstream.Close()
		var lock sync.Mutex
		known := []fsm.Record{{Event: fsm.Event{Kind: fsm.EventConfigure, Config: &fsm.Config{System: system}}}}
		note := func(rec fsm.Record) {
			lock.Lock()
			defer lock.Unlock()
			known = append(known, rec)
		}
		options := proxy.Options{
			Upstream: upstream.URL, Store: must(proxy.Folder(must(os.MkdirTemp(folder, "")))), Key: []byte(strings.Repeat("k", 32)),
			Policy: rules.policy(), ApprovalTimeout: time.Millisecond, HaltWithMessage: true,
			OnRecord: func(_ string, rec fsm.Record) {
				if rec.Kind == fsm.EventReply {
					note(rec)
				}
			},
		}
		request := llm.Request{System: system}
		for _, name := range toolNames {
			request.Tools = append(request.Tools, llm.ToolSpec{Name: name})
		}
		// Each request goes to a new proxy, which has only the journal.
		ask := func() llm.Reply {
			handler := must(proxy.New(options))
			defer func() { _ = handler.Close() }()
			server := httptest.NewServer(handler)
			defer server.Close()
			return must(openai.New("m", openai.WithBaseURL(server.URL+"/v1"), openai.WithKey("test")).Complete(t.Context(), request))
		}
		for _, prompt := range prompts {
			note(promptRecord(prompt))
			request.Messages = append(request.Messages, llm.Message{Role: llm.User, Text: prompt})
			for {
				reply := ask()
				request.Messages = append(request.Messages, llm.Message{Role: llm.Assistant, Text: reply.Text, Calls: reply.Calls})
				if len(reply.Calls) == 0 {
					break
				}
				judged, results := known[len(known)-1], llm.Message{Role: llm.Tool}
				for _, call := range reply.Calls {
					index := 1 + slices.IndexFunc(judged.Reply.Calls, func(c llm.Call) bool { return strings.HasSuffix(call.ID, c.ID) })
					if slices.ContainsFunc(judged.Verdicts, func(v guards.Ruling) bool { return v.Index == index }) {
						t.Fatalf("the client got the restricted call %v", call)
					}
					results.Results = append(results.Results, resultOf(call.Name, call.Args))
					note(resultRecord(judged.Step, index, resultOf(call.Name, call.Args)))
				}
				request.Messages = append(request.Messages, results)
			}
		}
		rules.check(t, "proxy", known)
	})
}

func TestTheHooksAgree(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		rules, dir := drawRules(t), must(os.MkdirTemp(folder, ""))
		p := rules.policy()
		for i := range p.Rules {
			p.Rules[i].Text = "<" + p.Rules[i].Name + ">"
		}
		config := filepath.Join(dir, "config.json")
		if err := os.WriteFile(config, must(json.Marshal(p)), 0o600); err != nil {
			t.Fatal(err)
		}
		type object = map[string]any
		tell := func(name string, event object) hook.Output {
			event["hook_event_name"], event["session_id"], event["cwd"] = name, "s", dir
			h := hook.Hook{Client: must(hook.FindClient("claude-code")), ConfigFile: config, Journals: dir, Log: io.Discard}
			return h.Answer(t.Context(), must(json.Marshal(event)))
		}
		var known []fsm.Record
		step := 0
		judged := func(reply llm.Reply, out hook.Output) {
			step++
			rec := fsm.Record{Event: fsm.Event{Kind: fsm.EventReply, Step: step, Reply: &reply}}
			_, name, _ := strings.Cut(cmp.Or(out.Specific.Why, out.Reason, out.StopReason, out.SystemMessage), "<")
			name, _, _ = strings.Cut(name, ">")
			rec.Verdicts = []guards.Ruling{{Guard: "rule", Index: len(reply.Calls), Verdict: guards.Verdict{Rule: name}}}
			known = append(known, rec)
		}
		waits := true
		for i, reply := range drawReplies(t) {
			if waits {
				tell("UserPromptSubmit", object{"prompt": prompts[i%len(prompts)]})
				known = append(known, promptRecord(prompts[i%len(prompts)]))
			}
			if waits = false; len(reply.Calls) == 0 {
				out := tell("Stop", object{"last_assistant_message": reply.Text})
				judged(reply, out)
				waits = out.Decision != "block"
			}
			for _, call := range reply.Calls {
				event := object{"tool_name": call.Name, "tool_input": json.RawMessage(call.Args), "tool_use_id": call.ID}
				out := tell("PreToolUse", event)
				judged(llm.Reply{Calls: []llm.Call{call}}, out)
				result := resultOf(call.Name, call.Args)
				switch {
				case out.Specific.Permission == "deny":
					continue
				case result.IsError:
					event["error"] = result.Text
					tell("PostToolUseFailure", event)
				default:
					event["tool_response"] = json.RawMessage(result.Text)
					tell("PostToolUse", event)
				}
				tell("PostToolBatch", object{"tool_calls": []object{event}})
				known = append(known, resultRecord(step, 1, result))
			}
		}
		rules.check(t, "hooks", known)
	})
}
