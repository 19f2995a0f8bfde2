package provider_test

import (
	"context"
	"encoding/json"
	"flag"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/openai"
)

// Seeded, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

var (
	texts = rapid.SampledFrom([]string{"", "", " ", "\n\n", "Done.", "ends in space \n", "<b>&\u2028é😀\x00", "bad \xff\xfe"})
	files = rapid.SampledFrom([][]llm.Attachment{nil, nil, nil, {image}, {pdf, image}})
	calls = rapid.Custom(func(t *rapid.T) llm.Call {
		return llm.Call{
			ID:   rapid.SampledFrom([]string{"", "a", "a", "functions.add:0", "é\xff", strings.Repeat("x", 70)}).Draw(t, "id"),
			Name: rapid.SampledFrom([]string{"read", "read", "", "fs.read <|x|>", strings.Repeat("я", 70)}).Draw(t, "name"),
			Args: rapid.SampledFrom([]string{"", "{}", `{"b": 1, "a": "<"}`, `{"a":`, "[1]", "null", `"s"`, `{"a":"\ud800"}`, "{\"a\":\"\xff\"}", `{"a":1,"a":2}`, "{}{}"}).Draw(t, "args"),
		}
	})
	replies = rapid.Custom(func(t *rapid.T) llm.Reply {
		r := llm.Reply{Text: texts.Draw(t, "text"), Stop: rapid.SampledFrom([]llm.Stop{"", "", llm.CutOff, llm.Paused, llm.Refusal}).Draw(t, "stop")}
		if rapid.Bool().Draw(t, "calls") {
			r.Calls = rapid.SliceOfN(calls, 1, 3).Draw(t, "calls")
		}
		return r
	})
)

// A hostile model talks through a random API at each step, as after fallbacks.
// Every history on the way must suit them all, also after a trip through JSON.
func TestEveryHistoryIsAccepted(t *testing.T) {
	var next atomic.Pointer[llm.Reply]
	model := llm.ModelFunc(func(context.Context, llm.Request) (llm.Reply, error) { return *next.Load(), nil })
	names := slices.Sorted(maps.Keys(apis))
	rapid.Check(t, func(t *rapid.T) {
		server := llmtest.NewServer(model)
		defer server.Close()
		req := llm.Request{System: texts.Draw(t, "system"), Tools: []llm.ToolSpec{{Name: "read"}}, Messages: []llm.Message{user(texts.Draw(t, "prompt"))}}
		effort := openai.WithReasoningEffort(rapid.SampledFrom([]string{"", "low", "low"}).Draw(t, "effort"))
		opts := []provider.Option{effort, openai.WithStreaming(rapid.Bool().Draw(t, "stream"))}
		clients := map[string]*provider.Client{}
		for _, name := range names {
			clients[name] = client(name, server.URL, opts...)
		}
		before := map[string][]string{}
		api := rapid.SampledFrom(names).Draw(t, "api")
		for range rapid.IntRange(1, 7).Draw(t, "steps") {
			next.Store(new(replies.Draw(t, "reply")))
			got := map[string]llm.Reply{}
			for _, name := range names {
				var body []byte
				req := req
				if name == "ollama" {
					req.Messages = withoutPDFs(req.Messages)
				}
				got[name], body = sendTwice(t, server, clients[name], client(name, server.URL, opts...), req)
				now := elements(t, body)
				if old := before[name]; len(now) < len(old) || !slices.Equal(old, now[:len(old)]) {
					t.Fatalf("%s: the request does not start with the one before:\n%s", name, cmp.Diff(old, now))
				}
				before[name] = now
				// A user turn can take the place of the one that the adapter added.
				if strings.Contains(now[len(now)-1], "Continue.") {
					before[name] = now[:len(now)-1]
				}
			}
			if rapid.IntRange(0, 3).Draw(t, "fall back") == 0 {
				api = rapid.SampledFrom(names).Draw(t, "api")
			}
			if r := got[api]; r.Text != "" || r.Calls != nil || r.Payload != nil {
				req.Messages = append(req.Messages, said(r, func(int) llm.Result {
					return llm.Result{Text: texts.Draw(t, "result"), IsError: rapid.Bool().Draw(t, "failed")}.WithAttachments(files.Draw(t, "files")...)
				})...)
			}
			if rapid.Bool().Draw(t, "nudge") {
				req.Messages = append(req.Messages, llm.Message{Role: llm.User, Text: texts.Draw(t, "nudge"), Attachments: files.Draw(t, "files")})
			}
			if rapid.IntRange(0, 7).Draw(t, "compact") == 7 {
				req.Messages = compacted(t, req.Messages)
				clear(before)
			}
		}
	})
}

// sendTwice sends req through a client that has followed the conversation, and what
// a journal makes of it through one that is new to it.
func sendTwice(t *rapid.T, server *llmtest.Server, old, fresh *provider.Client, req llm.Request) (llm.Reply, []byte) {
	var reply llm.Reply
	var bodies [2][]byte
	for i, history := range [][]llm.Message{req.Messages, journaled(t, req.Messages)} {
		req.Messages = history
		var err error
		reply, err = []*provider.Client{old, fresh}[i].Complete(t.Context(), req)
		seen := server.Requests()
		if bodies[i] = seen[len(seen)-1].Body; err != nil {
			t.Fatalf("%v\n%s", err, bodies[i])
		}
	}
	if diff := cmp.Diff(string(bodies[0]), string(bodies[1])); diff != "" {
		t.Fatalf("the journal, or a new client, changed the request:\n%s", diff)
	}
	return reply, bodies[0]
}

var cacheMark = regexp.MustCompile(`,"cache_control":\{"type":"ephemeral"\}`)

// elements returns a request's messages, items or blocks.
func elements(t *rapid.T, body []byte) (out []string) {
	var r struct{ Messages, Input, Contents []json.RawMessage }
	if err := json.Unmarshal(cacheMark.ReplaceAll(body, nil), &r); err != nil {
		t.Fatal(err)
	}
	for _, raw := range slices.Concat(r.Messages, r.Input, r.Contents) {
		var m struct{ Content []json.RawMessage }
		if json.Unmarshal(raw, &m) != nil || m.Content == nil {
			m.Content = []json.RawMessage{raw}
		}
		for _, block := range m.Content {
			out = append(out, string(block))
		}
	}
	return out
}

func compacted(t *rapid.T, history []llm.Message) []llm.Message {
	history = journaled(t, history)
	for _, m := range history {
		if m.Payload != nil {
			m.Payload.Stale = true
		}
		for i := range m.Results {
			m.Results[i].Text = "[stub]"
		}
	}
	return history
}

func withoutPDFs(history []llm.Message) []llm.Message {
	images := func(all []llm.Attachment) []llm.Attachment {
		return slices.DeleteFunc(slices.Clone(all), func(a llm.Attachment) bool { return !a.IsImage() })
	}
	history = slices.Clone(history)
	for i := range history {
		m := &history[i]
		m.Attachments, m.Results = images(m.Attachments), slices.Clone(m.Results)
		for j, r := range m.Results {
			m.Results[j] = r.WithAttachments(images(r.Attachments())...)
		}
	}
	return history
}
