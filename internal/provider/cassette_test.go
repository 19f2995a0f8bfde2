package provider_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfsm/agentfsm/internal/testkit/shareddata"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/openai"
)

type recorded struct {
	Status      int
	ContentType string `json:"content_type"`
	Body        string
}

var cassetteErrors = map[string]llm.Class{
	"error_400_context": llm.ContextFull, "error_400_context_deepseek": llm.ContextFull,
	"error_401": llm.BadKey, "error_401_deepseek": llm.BadKey,
	"error_404": llm.UnknownModel, "error_404_openai": llm.UnknownModel,
	"error_400_groq_tool_use_failed": llm.RejectedCall, "error_midstream_groq": llm.RejectedCall,
	"error_429_openrouter":       llm.Transient,
	"error_midstream_openrouter": "", "error_400_orphan_reasoning": "",
}

func TestCassettes(t *testing.T) {
	for folder, api := range map[string]string{"openai-chat": "openai", "openai-responses": "responses", "anthropic": "anthropic"} {
		paths, _ := filepath.Glob(filepath.Join(shareddata.Path(t, "cassettes", folder), "*.json"))
		if len(paths) == 0 {
			t.Fatalf("no cassettes in %s", folder)
		}
		for _, path := range paths {
			name := strings.TrimSuffix(filepath.Base(path), ".json")
			t.Run(folder+"/"+name, func(t *testing.T) { playCassette(t, api, name, path) })
		}
	}
}

func playCassette(t *testing.T, api, name, path string) {
	var cassette struct{ Exchanges []struct{ Response recorded } }
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &cassette) != nil {
		t.Fatalf("cannot read %s: %v", path, err)
	}
	var next atomic.Pointer[recorded]
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		r := next.Load()
		w.Header().Set("Content-Type", r.ContentType)
		w.WriteHeader(r.Status)
		_, _ = io.WriteString(w, r.Body)
	})
	req := ask()
	for i, exchange := range cassette.Exchanges {
		r := exchange.Response
		next.Store(&r)
		var streamed string
		req.OnText = func(delta string) { streamed += delta }
		reply, err := client(api, url, openai.WithStreaming(true)).Complete(t.Context(), req)
		want := readNaively(r)
		if want.failed {
			class, listed := cassetteErrors[name]
			if !listed {
				t.Skipf("no class is listed for this error: %v", err)
			}
			_ = failure(t, err, class)
			continue
		}
		var got []string
		for _, c := range reply.Calls {
			got = append(got, c.Name+" "+canonical(c.Args))
		}
		if err != nil || reply.Text != want.text || streamed != want.text || !cmp.Equal(got, want.calls()) || reply.Stop != "" || reply.Usage.Input == 0 || reply.Usage.Output == 0 {
			t.Fatalf("exchange %d: got %+v, %v, streamed %q\nwant %q and %q", i, reply, err, streamed, want.text, want.calls())
		}
		carried := want.reasoning()
		req.Messages = journaled(t, append(req.Messages, said(reply, func(j int) llm.Result {
			carried = append(carried, fmt.Sprintf("result %d.%d", i, j))
			return llm.Result{Text: carried[len(carried)-1]}
		})...))
		followUp := stringsOf(sent(t, apis[api], "m", req, openai.WithBaseURL(url)))
		for _, c := range reply.Calls {
			carried = append(carried, c.ID)
		}
		for _, s := range carried {
			if s != "" && !followUp[s] {
				t.Errorf("exchange %d: the next request lacks %.60q", i, s)
			}
		}
	}
}

// naive is a second reading of a response, by field names alone.
type naive struct {
	failed      bool
	text        string
	names, args []string
	thoughts    map[string]string // by field, put together
	opaque      []string
	streamed    bool
}

func readNaively(r recorded) *naive {
	n := &naive{failed: r.Status != http.StatusOK, thoughts: map[string]string{}}
	events := []string{r.Body}
	if n.streamed = strings.Contains(r.ContentType, "event-stream"); n.streamed {
		events = strings.Split(r.Body, "\n")
	}
	for _, event := range events {
		var v map[string]any
		if json.Unmarshal([]byte(strings.TrimPrefix(event, "data:")), &v) != nil {
			continue
		}
		n.failed = n.failed || v["error"] != nil
		if kind, _ := v["type"].(string); !strings.HasPrefix(kind, "response.") || kind == "response.output_item.done" {
			n.walk(v)
		}
	}
	return n
}

func (n *naive) walk(value any) {
	if list, ok := value.([]any); ok {
		for _, element := range list {
			n.walk(element)
		}
	}
	v, ok := value.(map[string]any)
	if !ok {
		return
	}
	str := func(name string) string { s, _ := v[name].(string); return s }
	if str("name") != "" {
		n.names, n.args = append(n.names, str("name")), append(n.args, "")
	}
	if args := str("arguments") + str("partial_json"); args != "" {
		n.args[len(n.args)-1] += args
	} else if v["input"] != nil && !n.streamed {
		data, _ := json.Marshal(v["input"])
		n.args[len(n.args)-1] = string(data)
	}
	if kind := str("type"); kind == "reasoning.text" {
		n.thoughts[kind] += str("text")
	} else if kind == "summary_text" {
		n.opaque = append(n.opaque, str("text"))
	} else {
		n.text += str("content") + str("text")
	}
	for _, name := range []string{"reasoning", "reasoning_content", "thinking", "signature"} {
		n.thoughts[name] += str(name)
	}
	n.opaque = append(n.opaque, str("encrypted_content"), str("data"), str("thought_signature"), str("phase"))
	for _, name := range []string{"choices", "message", "delta", "content", "content_block", "output", "item", "summary", "tool_calls", "function", "reasoning_details", "extra_content", "google"} {
		n.walk(v[name])
	}
}

func (n *naive) calls() (out []string) {
	for i, name := range n.names {
		out = append(out, name+" "+canonical(n.args[i]))
	}
	return out
}

func (n *naive) reasoning() []string {
	out := n.opaque
	for _, s := range n.thoughts {
		out = append(out, s)
	}
	return out
}

func canonical(args string) string {
	v := map[string]any{}
	if args != "" && json.Unmarshal([]byte(args), &v) != nil {
		return "invalid: " + args
	}
	data, _ := json.Marshal(v)
	return string(data)
}

func stringsOf(body string) map[string]bool {
	found := map[string]bool{}
	dec := json.NewDecoder(strings.NewReader(body))
	for token, err := dec.Token(); err == nil; token, err = dec.Token() {
		if s, ok := token.(string); ok {
			found[s] = true
		}
	}
	return found
}
