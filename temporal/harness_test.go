package temporal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/internal/testkit/devserver"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

func TestMain(m *testing.M) {
	defer devserver.Stop()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got\n%.2000v\nwant\n%.2000v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// rig is a task queue and a store of one test's own.
type rig struct {
	Client
	t     *testing.T
	ctx   context.Context
	store anyStore
}

func newRig(t *testing.T) *rig {
	address := devserver.Temporal(t)
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
	t.Cleanup(cancel)
	c, err := client.DialContext(ctx, client.Options{HostPort: address, Identity: "test", Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	must(t, err)
	t.Cleanup(c.Close)
	return &rig{Client: Client{Temporal: c, TaskQueue: runid.New()}, t: t, ctx: ctx, store: Folder(t.TempDir())}
}

// serve starts a worker, and returns what stops it.
func (r *rig) serve(agent *fsm.Agent, opts ...func(*Options)) (stop func()) {
	o := Options{TaskQueue: r.TaskQueue, Store: r.store}
	for _, opt := range opts {
		opt(&o)
	}
	w, err := NewWorker(r.Temporal, agent, o)
	must(r.t, err)
	must(r.t, w.Start())
	stop = sync.OnceFunc(w.Stop)
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) start(prompt string) string {
	r.t.Helper()
	id, err := r.Start(r.ctx, Request{Prompt: prompt})
	must(r.t, err)
	return id
}

// rest waits for a pause or any end.
func (r *rig) rest(id string) Status {
	r.t.Helper()
	status, err := r.Wait(r.ctx, id)
	if !errors.As(err, new(*fsm.Error)) {
		must(r.t, err)
	}
	return status
}

func (r *rig) records(id string) []fsm.Record {
	r.t.Helper()
	records, err := r.store.Journal(id).Records(r.ctx)
	must(r.t, err)
	return records
}

// histories returns those of a workflow's latest chain of executions, oldest first.
func (r *rig) histories(id string) (chain []*history.History) {
	for execution := ""; ; {
		h := new(history.History)
		for events := r.Temporal.GetWorkflowHistory(r.ctx, id, execution, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			must(r.t, err)
			h.Events = append(h.Events, event)
		}
		chain = append([]*history.History{h}, chain...)
		if execution = h.Events[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId(); execution == "" {
			return chain
		}
	}
}

func asJSON[T any](t *testing.T, v T) string {
	data, err := json.Marshal(v)
	must(t, err)
	return string(data)
}

func kinds(records []fsm.Record) string {
	var all []string
	for _, rec := range records {
		all = append(all, string(rec.Kind))
	}
	return strings.Join(all, " ")
}

func ids(waiting []fsm.Waiting) (all []string) {
	for _, w := range waiting {
		all = append(all, w.ID)
	}
	return all
}

// script picks its turn by the replies in the history, so that a request can be
// made again. The last turn repeats.
func script(turns ...llmtest.Turn) llm.Model {
	return llm.ModelFunc(func(_ context.Context, req llm.Request) (llm.Reply, error) {
		turn := turns[min(replies(req), len(turns)-1)]
		return turn.Reply, turn.Err
	})
}

func replies(req llm.Request) (n int) {
	for _, m := range req.Messages {
		if m.Role == llm.Assistant {
			n++
		}
	}
	return n
}

// newAgent makes one that is not nudged.
func newAgent(t *testing.T, model llm.Model, opts ...fsm.Option) *fsm.Agent {
	t.Helper()
	quiet := fsm.WithPolicy(guards.Policy{Nudge: guards.NudgePolicy{OnFinish: new(false)}})
	agent, err := fsm.NewAgent(model, append([]fsm.Option{quiet}, opts...)...)
	must(t, err)
	return agent
}

type tool struct {
	spec tools.Spec
	call func(context.Context, tools.Invocation) (string, error)
}

func (t tool) Spec() tools.Spec { return t.spec }

func (t tool) Call(ctx context.Context, inv tools.Invocation) (tools.Output, error) {
	if t.call == nil {
		return tools.Output{Text: t.spec.Name + " ran"}, nil
	}
	text, err := t.call(ctx, inv)
	return tools.Output{Text: text}, err
}

// gate is a tool's body that says when it has begun, and then waits.
type gate struct{ entered, open chan struct{} }

func newGate() gate { return gate{make(chan struct{}, 100), make(chan struct{})} }

func (g gate) call(ctx context.Context, _ tools.Invocation) (string, error) {
	g.entered <- struct{}{}
	select {
	case <-g.open:
		return "through", nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (r *rig) await(signal <-chan struct{}) {
	r.t.Helper()
	select {
	case <-signal:
	case <-r.ctx.Done():
		r.t.Fatal("it never happened")
	}
}
