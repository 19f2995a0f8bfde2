//go:build unix

package cli_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/fsm/journal/postgres"
	"github.com/agentfsm/agentfsm/internal/testkit/devserver"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/openai"
)

// insistentPayer tries to pay in answer to every prompt. It says how many denials it was
// shown, which only the proxy can have put back into the history.
func insistentPayer(_ context.Context, req llm.Request) (llm.Reply, error) {
	denials := 0
	for _, m := range req.Messages {
		if len(m.Results) > 0 && strings.Contains(m.Results[0].Text, "not run") {
			denials++
		}
	}
	for i := len(req.Messages) - 1; !strings.HasPrefix(req.Messages[i].Text, "Pay."); i-- {
		if req.Messages[i].Role == llm.Tool {
			return llm.Reply{Text: fmt.Sprint(denials, " denied")}, nil
		}
	}
	return llm.Reply{Calls: []llm.Call{{Name: "pay", Args: "{}"}}}, nil
}

func TestTwoProxiesShareADatabaseThroughRollingRestarts(t *testing.T) {
	const restarts, users, turns = 100, 3, 6
	database := devserver.Postgres(t)
	defer devserver.Stop()
	upstream := llmtest.NewServer(llm.ModelFunc(insistentPayer))
	defer upstream.Close()

	type replica struct {
		cmd *exec.Cmd
		url *url.URL
	}
	launch := func() *replica {
		cmd := guarded(t, nil, "proxy", "--upstream", upstream.URL, "--journals", database,
			"--set", "workflow={start: open, phases: {open: {after: {pay: paid}}, paid: {tools: [look]}}}")
		cmd.Env = append(cmd.Env, "AGENTFSM_PROXY_KEY=the-key-of-both")
		address, _ := url.Parse(startProxy(t, cmd))
		return &replica{cmd, address}
	}
	stop := func(r *replica) {
		if _ = r.cmd.Process.Signal(syscall.SIGTERM); r.cmd.Wait() != nil {
			t.Errorf("a proxy ended with %v", r.cmd.ProcessState)
		}
	}
	var replicas [2]atomic.Pointer[replica]
	for i := range replicas {
		replicas[i].Store(launch())
		defer func() { stop(replicas[i].Load()) }()
	}
	balancer := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(replicas[len(r.In.Header.Get("Turn"))].Load().url) },
		Transport:    &http.Transport{DisableKeepAlives: true},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusMisdirectedRequest) },
	})
	defer balancer.Close()

	converse := func(user string) {
		var history []llm.Message
		requests, paid := 0, 0
		ask := func() llm.Reply {
			for {
				time.Sleep(20 * time.Millisecond) // the proxies need the processors to start
				requests++
				model := openai.New("m", openai.WithBaseURL(balancer.URL+"/v1"), openai.WithKey(user), openai.WithHeader("Turn", "x"[:requests%2]))
				reply, err := model.Complete(t.Context(), llm.Request{Messages: history, Tools: []llm.ToolSpec{{Name: "pay"}, {Name: "look"}}})
				if strings.Contains(fmt.Sprint(err), "421") {
					continue // that proxy had stopped listening
				} else if err != nil {
					t.Error(err)
				}
				history = append(history, llm.Message{Role: llm.Assistant, Text: reply.Text, Calls: reply.Calls})
				return reply
			}
		}
		for turn := range turns {
			history = append(history, llm.Message{Role: llm.User, Text: "Pay."})
			reply := ask()
			for ; len(reply.Calls) > 0; reply = ask() {
				paid++
				history = append(history, llm.Message{Role: llm.Tool, Results: []llm.Result{{Text: "paid"}}})
			}
			if paid != 1 || strings.TrimSpace(reply.Text) != fmt.Sprint(turn, " denied") {
				t.Errorf("turn %d ended with %q after %d payments", turn, reply.Text, paid)
			}
		}
	}
	var clients sync.WaitGroup
	var conversations atomic.Int64
	var over atomic.Bool
	for user := range users {
		clients.Go(func() {
			for !over.Load() && !t.Failed() {
				conversations.Add(1)
				converse(fmt.Sprint("key", user))
			}
		})
	}
	for i := range restarts {
		stop(replicas[i%2].Swap(launch()))
	}
	over.Store(true)
	clients.Wait()

	store, err := postgres.Open(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	if runs, err := store.List(t.Context(), journal.Query{Meta: map[string]string{"model": "m"}}); err != nil || int64(len(runs)) != conversations.Load() {
		t.Errorf("%d conversations left %d runs: %v", conversations.Load(), len(runs), err)
	}
	t.Log(conversations.Load(), "conversations")
}
