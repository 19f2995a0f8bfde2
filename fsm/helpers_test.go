package fsm_test

import (
	"context"
	"encoding/json"
	"flag"
	"testing"

	"go.uber.org/goleak"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
)

func TestMain(m *testing.M) {
	// A -rapid.seed on the command line still wins.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	goleak.VerifyTestMain(m)
}

// tb is what testing.T and rapid.T share.
type tb interface {
	Helper()
	Fatal(args ...any)
	Fatalf(format string, args ...any)
}

func must(t tb, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func recordsOf(t tb, j fsm.Journal) []fsm.Record {
	t.Helper()
	records, err := j.Records(context.Background())
	must(t, err)
	return records
}

func toJSON(t tb, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	must(t, err)
	return string(data)
}

func throughJSON[T any](t tb, v T) (out T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(toJSON(t, v)), &out))
	return out
}

func newAgent(t tb, model llm.Model, opts ...fsm.Option) *fsm.Agent {
	t.Helper()
	agent, err := fsm.NewAgent(model, opts...)
	must(t, err)
	return agent
}

// trusting lets an answer stand.
var trusting = fsm.WithPolicy(guards.Policy{Nudge: guards.NudgePolicy{OnFinish: new(false)}})

type funcTool struct {
	spec tools.Spec
	call func(context.Context, tools.Invocation) (tools.Output, error)
}

func (f funcTool) Spec() tools.Spec { return f.spec }

func (f funcTool) Call(ctx context.Context, inv tools.Invocation) (tools.Output, error) {
	return f.call(ctx, inv)
}

// fixed is a tool that always says the same.
func fixed(name, text string, opts ...tools.Option) tools.Tool {
	return tools.New(name, "", func(context.Context, map[string]any) (string, error) { return text, nil }, opts...)
}

// resultsOf lists the results in a history.
func resultsOf(messages []llm.Message) (results []llm.Result) {
	for _, msg := range messages {
		results = append(results, msg.Results...)
	}
	return results
}

// nudging turns the plain nudge on.
var nudging = fsm.WithPolicy(guards.Policy{Nudge: guards.NudgePolicy{OnFinish: new(true)}})
