package proxy

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/anthropic"
	"github.com/agentfsm/agentfsm/llm/gemini"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/ollama"
	"github.com/agentfsm/agentfsm/llm/openai"
)

func TestMain(m *testing.M) {
	// A -rapid.seed on the command line still wins.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	_ = flag.Set("rapid.shrinktime", "3s")
	_ = flag.Set("rapid.checks", "30")
	_ = os.Setenv(keyVariable, "the-key-of-the-tests")
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"), goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
}

// tb is what testing.T and rapid.T share.
type tb interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

func must(t tb, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func policy(t tb, text string) guards.Policy {
	t.Helper()
	p, _, err := guards.ParsePolicy([]byte(text))
	must(t, err)
	return p
}

// memoryStore is a store that has no more than its interface asks for.
type memoryStore struct{ journals, links sync.Map }

func (s *memoryStore) Journal(id string) fsm.Journal {
	j, _ := s.journals.LoadOrStore(id, new(fsm.MemoryJournal))
	return j.(fsm.Journal)
}

func (s *memoryStore) Link(_ context.Context, key, id string) error {
	s.links.Store(key, id)
	return nil
}

func (s *memoryStore) Linked(_ context.Context, key string) (string, error) {
	id, _ := s.links.Load(key)
	text, _ := id.(string)
	return text, nil
}

// rig is a proxy that can be started again under one URL.
type rig struct {
	t       tb
	options Options
	dir     string
	url     string
	handler atomic.Pointer[Handler]

	mu       sync.Mutex
	warnings []string
}

func newRig(t tb, upstream string, o Options) *rig {
	t.Helper()
	dir, err := os.MkdirTemp("", "proxy-test-")
	must(t, err)
	r := &rig{t: t, options: o, dir: dir}
	r.options.Upstream = upstream
	r.options.HaltWithMessage = true
	r.options.ApprovalTimeout = cmp.Or(o.ApprovalTimeout, time.Millisecond)
	if o.Store == nil {
		r.options.Store, err = Folder(dir)
		must(t, err)
	}
	r.options.OnWarning = func(err error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.warnings = append(r.warnings, err.Error())
	}
	r.restart()
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { r.handler.Load().ServeHTTP(w, req) }))
	r.url = front.URL
	t.Cleanup(func() {
		front.Close()
		must(t, r.handler.Load().Close())
		must(t, os.RemoveAll(dir))
	})
	return r
}

func (r *rig) restart() {
	h, err := New(r.options)
	must(r.t, err)
	if old := r.handler.Swap(h); old != nil {
		must(r.t, old.Close())
	}
}

// haltingWithError gives the proxy its default, under which a test cannot read a halt as an answer.
func (r *rig) haltingWithError() *rig {
	r.options.HaltWithMessage = false
	r.restart()
	return r
}

func (r *rig) warned() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.warnings, "\n")
}

// runs returns the records of each journal, which must verify.
func (r *rig) runs() (runs [][]fsm.Record) {
	r.t.Helper()
	paths, _ := filepath.Glob(filepath.Join(r.dir, "*.jsonl"))
	for _, path := range paths {
		j, _, err := journalfile.Look(path)
		must(r.t, err)
		records, err := j.Records(context.Background())
		must(r.t, err)
		must(r.t, fsm.Verify(records, guards.Policy{}, r.options.Guards...))
		runs = append(runs, records)
	}
	return runs
}

// verdicts lists those of the one journal that there must be.
func (r *rig) verdicts() string {
	r.t.Helper()
	runs := r.runs()
	if len(runs) != 1 {
		r.t.Fatalf("there are %d journals", len(runs))
	}
	var list []string
	for _, rec := range runs[0] {
		for _, v := range rec.Verdicts {
			list = append(list, fmt.Sprintf("%d %s", rec.Step, v.Action))
		}
	}
	return strings.Join(list, ", ")
}

type head struct {
	StatusCode int
	Header     http.Header
}

func (r *rig) post(path, body string, header ...string) (head, string) {
	r.t.Helper()
	req, err := http.NewRequest(http.MethodPost, r.url+path, strings.NewReader(body))
	must(r.t, err)
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := http.DefaultClient.Do(req)
	must(r.t, err)
	text, _ := io.ReadAll(resp.Body)
	must(r.t, resp.Body.Close())
	return head{resp.StatusCode, resp.Header}, string(text)
}

// scripted starts a proxy before a server that checks requests as the real ones do.
func scripted(t tb, o Options, turns ...llmtest.Turn) (*rig, *llmtest.Model) {
	model := llmtest.Script(turns...)
	return serving(t, o, model), model
}

func serving(t tb, o Options, model llm.Model) *rig {
	upstream := llmtest.NewServer(model)
	t.Cleanup(func() {
		upstream.Close()
		if err := upstream.Err(); err != nil {
			t.Errorf("the upstream refused: %v", err)
		}
	})
	return newRig(t, upstream.URL, o)
}

// mode is an API, streamed or plain.
type mode struct {
	api    string
	stream bool
}

var modes = []mode{
	{"chat", false}, {"chat", true}, {"responses", false}, {"responses", true}, {"messages", false}, {"messages", true},
	{"gemini", false}, {"gemini", true}, {"ollama", false}, {"ollama", true},
}

func inEachMode(t *testing.T, test func(*testing.T, mode)) {
	for _, m := range modes {
		t.Run(fmt.Sprintf("%s,stream=%t", m.api, m.stream), func(t *testing.T) {
			t.Parallel()
			test(t, m)
		})
	}
}

// client is an agent with no guards. It asks for reasoning, which the upstream
// signs for the history before it, so a lost notice or nudge is refused there.
type client struct {
	t       tb
	model   llm.Model
	system  string
	history []llm.Message
	ran     []string
	// between is called before each request.
	between func()
}

func (r *rig) client(m mode, more ...openai.Option) *client {
	opts := append([]openai.Option{openai.WithKey("key-of-the-client"), openai.WithStreaming(m.stream), openai.WithReasoningEffort("low")}, more...)
	c := &client{t: r.t, between: func() {}}
	switch m.api {
	case "chat":
		c.model = openai.New("m", append(opts, openai.WithBaseURL(r.url+"/v1"))...)
	case "responses":
		c.model = openai.NewResponses("m", append(opts, openai.WithBaseURL(r.url+"/v1"))...)
	case "gemini":
		c.model = gemini.New("gemini-3", append(opts, openai.WithBaseURL(r.url))...)
	case "ollama":
		c.model = ollama.New("m", append(opts, openai.WithBaseURL(r.url))...)
	default:
		c.model = anthropic.New("m", append(opts, openai.WithBaseURL(r.url))...)
	}
	return c
}

var clientTools = []llm.ToolSpec{{Name: "look"}, {Name: "fail"}, {Name: "pay"}, {Name: "wait"}}

func resultOf(name, args string) llm.Result {
	if name == "fail" {
		return llm.Result{Text: "Error: it is broken", IsError: true}
	}
	return llm.Result{Text: "ran " + name + args}
}

func (c *client) ask() (llm.Reply, error) {
	c.between()
	return c.model.Complete(context.Background(), c.request())
}

func (c *client) request() llm.Request {
	return llm.Request{System: "Be brief." + c.system, Messages: c.history, Tools: clientTools}
}

// step asks once and runs the calls.
func (c *client) step() (llm.Reply, error) {
	reply, err := c.ask()
	if err != nil {
		return reply, err
	}
	c.history = append(slices.Clip(c.history), llm.Message{Role: llm.Assistant, Text: reply.Text, Calls: reply.Calls, Payload: reply.Payload})
	results := llm.Message{Role: llm.Tool}
	for _, call := range reply.Calls {
		c.ran = append(c.ran, call.Name+call.Args)
		results.Results = append(results.Results, resultOf(call.Name, call.Args))
	}
	if len(reply.Calls) > 0 {
		c.history = append(c.history, results)
	}
	return reply, nil
}

func (c *client) steps(n int) *client {
	c.t.Helper()
	for range n {
		_, err := c.step()
		must(c.t, err)
	}
	return c
}

func (c *client) say(prompt string) *client {
	c.history = append(slices.Clip(c.history), llm.Message{Role: llm.User, Text: prompt})
	return c
}

// work goes on until there is an answer, or for 30 steps.
func (c *client) work() (string, error) {
	for range 30 {
		reply, err := c.step()
		if err != nil || len(reply.Calls) == 0 {
			return reply.Text, err
		}
	}
	return "still going", nil
}

func (c *client) run(prompt string) string {
	c.t.Helper()
	answer, err := c.say(prompt).work()
	must(c.t, err)
	return answer
}

// outline writes a history as one line for each message, call and result.
func outline(messages []llm.Message) (lines []string) {
	for _, m := range messages {
		if m.Text != "" {
			lines = append(lines, string(m.Role)+": "+m.Text)
		}
		for _, c := range m.Calls {
			lines = append(lines, "call: "+c.Name+c.Args)
		}
		for _, r := range m.Results {
			lines = append(lines, "result: "+r.Content())
		}
	}
	return lines
}

// lastSeen returns the model's last request.
func lastSeen(model *llmtest.Model) string {
	requests := model.Requests()
	return strings.Join(outline(requests[len(requests)-1].Messages), "\n")
}

// onlyGrew checks that each request began with the one before it.
func onlyGrew(t tb, model *llmtest.Model) {
	t.Helper()
	var before []string
	for i, req := range model.Requests() {
		now := outline(req.Messages)
		if len(now) < len(before) || !slices.Equal(now[:len(before)], before) {
			t.Fatalf("request %d was\n%s\nafter\n%s", i+1, strings.Join(now, "\n"), strings.Join(before, "\n"))
		}
		before = now
	}
}

func want[T comparable](t tb, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

func wantIn(t tb, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in\n%s", part, text)
		}
	}
}

const (
	notice = "[SYSTEM NOTICE]"
	halted = "agentfsm halted this run"
	// failsOnce is a check that passes from its second run on.
	failsOnce = "test -f seen || { touch seen; echo two tests fail; exit 1; }"
)

var look = llmtest.Call("look", `{"at":1}`)
