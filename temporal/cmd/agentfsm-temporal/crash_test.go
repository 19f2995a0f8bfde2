package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal/postgres"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/testkit/devserver"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/temporal"
	"github.com/agentfsm/agentfsm/tools"
)

// callOnce makes the call for the prompt, and then answers with its result.
func callOnce(call func(prompt string) llm.Call) llm.ModelFunc {
	return func(_ context.Context, req llm.Request) (llm.Reply, error) {
		if last := req.Messages[len(req.Messages)-1]; last.Role == llm.Tool {
			return llm.Reply{Text: last.Results[0].Text}, nil
		}
		return llm.Reply{Calls: []llm.Call{call(req.Messages[0].Text)}}, nil
	}
}

// sized returns the size that the docs report if AGENTFSM_TEST_FULL is set.
func sized(quick, full int) int {
	if os.Getenv("AGENTFSM_TEST_FULL") != "" {
		return full
	}
	return quick
}

func TestWorkerKilledInASideEffect(t *testing.T) {
	runs := sized(50, 200)
	victim := runs * 3 / 10
	s := online(t)
	flags := s.model(callOnce(func(prompt string) llm.Call {
		command := "echo " + prompt + " >> effects"
		if prompt == strconv.Itoa(victim) {
			command += "; echo $PPID > victim; while kill -0 $PPID; do sleep 1; done"
		}
		return llm.Call{Name: "shell", Args: fmt.Sprintf(`{"command":%q}`, command)}
	}))
	flags = append(flags, "--yes", "--store", devserver.Postgres(t))
	workers := []*process{s.worker(flags...), s.worker(flags...)}
	began, ids := time.Now(), make([]string, runs)
	for i := range ids {
		var err error
		ids[i], err = s.Start(s.ctx, temporal.Request{Prompt: strconv.Itoa(i)})
		must(t, err)
	}
	s.until("the side effect", func() bool { return strings.HasSuffix(s.read("victim"), "\n") })
	workers[slices.IndexFunc(workers, func(p *process) bool { return fmt.Sprintln(p.Process.Pid) == s.read("victim") })].kill()

	unknown := map[int]bool{}
	for i, id := range ids {
		status, err := s.Wait(s.ctx, id)
		must(t, err)
		if strings.Contains(status.Answer, "outcome of this call is unknown") {
			unknown[i] = true
		} else if status.Answer != "exit code 0" {
			t.Errorf("run %d: %+v", i, status)
		}
	}
	if !unknown[victim] {
		t.Error("the model was not told that the outcome is unknown")
	}
	happened := map[string]int{}
	for line := range strings.FieldsSeq(s.read("effects")) {
		happened[line]++
	}
	for i := range runs {
		if n := happened[strconv.Itoa(i)]; n > 1 || n == 0 && !unknown[i] {
			t.Errorf("the side effect of run %d happened %d times", i, n)
		}
	}
	t.Logf("%d runs in %v; %d side effects, %d unknown outcomes", runs, time.Since(began), len(happened), len(unknown))
}

func TestWorkerKilledInEveryKindOfWork(t *testing.T) {
	s := online(t)
	var killed atomic.Bool
	var hanging atomic.Int64
	hang := func(ctx context.Context) {
		if !killed.Load() {
			hanging.Add(1)
			<-ctx.Done()
		}
	}
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hang(r.Context())
		fmt.Fprint(w, "a page")
	}))
	t.Cleanup(page.Close)
	model := callOnce(func(prompt string) llm.Call {
		if prompt == "call" {
			return llm.Call{Name: "shell", Args: `{"command":"echo once >> effects; while kill -0 $PPID; do sleep 1; done"}`}
		}
		return llm.Call{Name: "http_get", Args: fmt.Sprintf(`{"url":%q}`, page.URL)}
	})
	flags := append(s.model(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		if req.Messages[0].Text == "request" {
			hang(ctx)
		}
		return model(ctx, req)
	}), "--yes", "--set", "http.allow_private=true")

	doomed := s.worker(flags...)
	want := map[string]string{"request": "result", "read": "result", "call": "start lost"}
	for prompt := range want {
		_, err := s.Start(s.ctx, temporal.Request{ID: s.TaskQueue + prompt, Prompt: prompt})
		must(t, err)
	}
	s.until("all three", func() bool { return hanging.Load() >= 2 && s.read("effects") != "" })
	killed.Store(true)
	doomed.kill()
	died := time.Now()
	s.worker(flags...)
	for prompt, middle := range want {
		_, err := s.Wait(s.ctx, s.TaskQueue+prompt)
		must(t, err)
		records := s.exported(s.TaskQueue + prompt)
		contains(t, kinds(records), "<configure prompt reply approval "+middle+" reply>")
		t.Logf("the run killed in a %s ended %v later", prompt, records[len(records)-1].Time.Sub(died))
	}
	contains(t, "<"+s.read("effects")+">", "<once\n>")
}

func TestLongRun(t *testing.T) {
	steps := sized(200, 1000)
	s := online(t)
	url := devserver.Postgres(t)
	s.env = append(s.env, "AGENTFSM_STORE="+url)
	store, err := postgres.Open(s.ctx, url)
	must(t, err)
	defer store.Close()

	content := func(n int) string { return strings.Repeat(fmt.Sprintf("page %04d ", n), 1024) }
	var last atomic.Pointer[llm.Request]
	agent, err := fsm.NewAgent(llm.ModelFunc(func(_ context.Context, req llm.Request) (llm.Reply, error) {
		last.Store(&req)
		if n := len(req.Messages) / 2; n < steps-1 {
			return llm.Reply{Calls: []llm.Call{{Name: "turn", Args: fmt.Sprintf(`{"Page":%d}`, n)}}}, nil
		}
		return llm.Reply{Text: "Read."}, nil
	}), fsm.WithPolicy(guards.Policy{Budget: guards.Budget{Steps: steps}}),
		fsm.WithTools(tools.New("turn", "", func(_ context.Context, in struct{ Page int }) (string, error) { return content(in.Page), nil })))
	must(t, err)
	w, err := temporal.NewWorker(s.Temporal, agent, temporal.Options{TaskQueue: s.TaskQueue, Store: store})
	must(t, err)
	must(t, w.Start())
	defer w.Stop()

	began := time.Now()
	result := s.do(0, "run", "--json", "Read it all.").result()
	took, messages := time.Since(began), last.Load().Messages
	if result.Steps != steps || len(messages) != 2*steps-1 {
		t.Fatalf("%d steps, and %d messages in the last request", result.Steps, len(messages))
	}
	for n := range steps - 1 {
		if messages[2+2*n].Results[0].Text != content(n) {
			t.Fatalf("the last request lacks result %d", n)
		}
	}
	executions, size, largest := s.measure(result.RunID)
	if executions <= steps/200 || size > 4000*steps || largest > 64<<10 {
		t.Error("the run should have continued as new every 200 steps, on a small history")
	}
	t.Logf("%d steps in %v: %d executions, %d bytes of history, largest event %d; %d records",
		steps, took, executions, size, largest, len(s.exported(result.RunID)))
}

func (s *site) measure(id string) (executions, size, largest int) {
	for execution := ""; executions == 0 || execution != ""; executions++ {
		for events := s.Temporal.GetWorkflowHistory(s.ctx, id, execution, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			must(s.t, err)
			if size, largest = size+event.Size(), max(largest, event.Size()); event.EventId == 1 {
				execution = event.GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId()
			}
		}
	}
	return executions, size, largest
}
