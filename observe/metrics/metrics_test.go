package metrics_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/observe/metrics"
	"github.com/agentfsm/agentfsm/tools"
)

// calling is a model that makes these calls, one a reply, and then answers.
func calling(names ...string) llm.Model {
	return llm.ModelFunc(func(_ context.Context, req llm.Request) (llm.Reply, error) {
		reply := llm.Reply{Text: "PRIVATE", Usage: llm.Usage{Input: 100, Output: 7}}
		if step := len(req.Messages) / 2; step < len(names) {
			reply.Calls = []llm.Call{{Name: names[step], Args: `{"task":"PRIVATE"}`}}
		}
		return reply, nil
	})
}

func TestARunWithASubAgent(t *testing.T) {
	reader := sdk.NewManualReader()
	observer, err := metrics.Observer(sdk.NewMeterProvider(sdk.WithReader(reader)))
	type args struct {
		Task string `json:"task"`
	}
	broken := tools.New("broken", "", func(context.Context, args) (string, error) { return "", errors.New("PRIVATE") })
	sub, subErr := fsm.NewAgent(calling(), fsm.WithName("sub"))
	agent, topErr := fsm.NewAgent(calling("PRIVATE", "broken", "helper"), fsm.WithName("top"), fsm.WithTools(broken, sub.AsTool("helper", "")), fsm.WithObserver(observer),
		fsm.WithPolicy(guards.Policy{Nudge: guards.NudgePolicy{OnFinish: new(false), Evidence: new(false)}}))
	_, runErr := agent.Run(t.Context(), "PRIVATE")
	var data metricdata.ResourceMetrics
	if err := errors.Join(err, subErr, topErr, runErr, reader.Collect(t.Context(), &data)); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, m := range data.ScopeMetrics[0].Metrics {
		add := func(attrs attribute.Set, value any) {
			var values []string
			for _, attr := range attrs.ToSlice() {
				values = append(values, attr.Value.AsString())
			}
			got = append(got, fmt.Sprintf("%s %s = %v", m.Name, strings.Join(values, ","), value))
		}
		switch points := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, p := range points.DataPoints {
				add(p.Attributes, p.Value)
			}
		case metricdata.Histogram[int64]:
			for _, p := range points.DataPoints {
				add(p.Attributes, p.Sum)
			}
		case metricdata.Histogram[float64]:
			for _, p := range points.DataPoints {
				add(p.Attributes, p.Count)
			}
		}
	}
	slices.Sort(got)
	want := []string{
		"agentfsm.runs completed,DONE,sub = 1",
		"agentfsm.runs completed,DONE,top = 1",
		"agentfsm.verdicts deny,validate,top = 1",
		"gen_ai.client.operation.duration sub,chat,unknown, = 1",
		"gen_ai.client.operation.duration tool_error,top,execute_tool,broken = 1",
		"gen_ai.client.operation.duration top,chat,unknown, = 4",
		"gen_ai.client.operation.duration top,execute_tool,helper = 1",
		"gen_ai.client.token.usage sub,chat,unknown,,input = 100",
		"gen_ai.client.token.usage sub,chat,unknown,,output = 7",
		"gen_ai.client.token.usage top,chat,unknown,,input = 400",
		"gen_ai.client.token.usage top,chat,unknown,,output = 28",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
