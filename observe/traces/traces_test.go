package traces_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/observe/traces"
	"github.com/agentfsm/agentfsm/tools"
)

func Example() {
	spans := tracetest.NewSpanRecorder()
	provider := sdk.NewTracerProvider(sdk.WithSpanProcessor(spans))

	agent, _ := fsm.NewAgent(llmtest.Script(llmtest.Say("Hello.")),
		fsm.WithName("greeter"), fsm.WithObserver(traces.Observer(provider, traces.Options{})))
	_, _ = agent.Run(context.Background(), "Say hello.")

	for _, span := range spans.Started() {
		fmt.Println(strings.Fields(span.Name())[0])
	}
	// Output:
	// invoke_agent
	// chat
}

type named struct{ llm.Model }

func (named) Describe() llm.ModelInfo { return llm.ModelInfo{API: "responses", Name: "m"} }

// tree runs an agent with a failing tool and a sub-agent, and draws its spans.
func tree(t *testing.T, opts traces.Options, keys ...attribute.Key) string {
	t.Helper()
	answer := llmtest.Turn{Reply: llm.Reply{Text: "done", Usage: llm.Usage{Input: 7}}}
	helper, _ := fsm.NewAgent(named{llmtest.Script(answer)})
	broken := tools.New("broken", "", func(context.Context, map[string]string) (string, error) { return "", errors.New("private") })
	spans := tracetest.NewSpanRecorder()
	agent, err := fsm.NewAgent(
		named{llmtest.Script(llmtest.Fail(llm.RejectedCall, "no"), llmtest.Call("broken", `{"a":"private"}`), llmtest.Call("helper", `{"task":"help"}`), answer)},
		fsm.WithName("main"), fsm.WithTools(broken, helper.AsTool("helper", "")),
		fsm.WithPolicy(guards.Policy{Nudge: guards.NudgePolicy{OnFinish: new(false), Evidence: new(false)}}),
		fsm.WithObserver(traces.Observer(sdk.NewTracerProvider(sdk.WithSpanProcessor(spans)), opts)))
	if err == nil {
		_, err = agent.Run(t.Context(), "go")
	}
	if err != nil || len(spans.Started()) != len(spans.Ended()) {
		t.Fatalf("error %v; %d spans started and %d ended", err, len(spans.Started()), len(spans.Ended()))
	}
	var out strings.Builder
	indent := map[string]string{}
	for _, span := range spans.Started() {
		own := indent[span.Parent().SpanID().String()]
		indent[span.SpanContext().SpanID().String()] = own + "  "
		out.WriteString(own + span.Name())
		attrs := attribute.NewSet(span.Attributes()...)
		for _, key := range keys {
			if value, ok := attrs.Value(key); ok {
				fmt.Fprintf(&out, " %v", value.AsInterface())
			}
		}
		out.WriteString(strings.Repeat(" verdict", len(span.Events())) + "\n")
	}
	return out.String()
}

func TestSpans(t *testing.T) {
	const want = `invoke_agent main openai 14 verdict
  chat m openai rejected_call
  chat m openai 0
  execute_tool broken broken tool_error
  chat m openai 0
  execute_tool helper helper
    invoke_agent helper openai 7
      chat m openai 7
  chat m openai 7
`
	if got := tree(t, traces.Options{}, "gen_ai.provider.name", "gen_ai.tool.name", "gen_ai.usage.input_tokens", "error.type"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestContentIsOptIn(t *testing.T) {
	for content, want := range map[bool]int{false: 0, true: 2} {
		got := tree(t, traces.Options{Content: content}, "gen_ai.tool.call.arguments", "gen_ai.tool.call.result")
		if strings.Count(got, "private") != want {
			t.Errorf("with Content %t:\n%s", content, got)
		}
	}
}
