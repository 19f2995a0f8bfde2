// Package metrics measures what an agent does, with OpenTelemetry's API. No attribute
// holds a run's id, or any text of a user, model or tool.
//
//	gen_ai.client.operation.duration  each request ("chat") and call ("execute_tool"), with any error.type
//	gen_ai.client.token.usage         each request's tokens, by gen_ai.token.type
//	agentfsm.verdicts                 by agentfsm.guard and agentfsm.action
//	agentfsm.runs                     each return of Run, Resume or a sub-agent, by agentfsm.state and agentfsm.reason
package metrics

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/observe/internal/genai"
)

// These are the buckets that the GenAI conventions advise.
var (
	secondBuckets = metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92)
	tokenBuckets  = metric.WithExplicitBucketBoundaries(1, 1<<2, 1<<4, 1<<6, 1<<8, 1<<10, 1<<12, 1<<14, 1<<16, 1<<18, 1<<20, 1<<22, 1<<24, 1<<26)
)

// Observer returns an observer that serves any number of runs at once.
func Observer(provider metric.MeterProvider) (fsm.Observer, error) {
	meter := provider.Meter(genai.Scope)
	duration, durationErr := meter.Float64Histogram("gen_ai.client.operation.duration", metric.WithUnit("s"), secondBuckets)
	tokens, tokensErr := meter.Int64Histogram("gen_ai.client.token.usage", metric.WithUnit("{token}"), tokenBuckets)
	verdicts, verdictsErr := meter.Int64Counter("agentfsm.verdicts", metric.WithUnit("{verdict}"))
	runs, runsErr := meter.Int64Counter("agentfsm.runs", metric.WithUnit("{run}"))
	m := &instruments{duration: duration, tokens: tokens, verdicts: verdicts, runs: runs}
	return m.observe, errors.Join(durationErr, tokensErr, verdictsErr, runsErr)
}

type instruments struct {
	duration       metric.Float64Histogram
	tokens         metric.Int64Histogram
	verdicts, runs metric.Int64Counter
	// open holds the operations of each *fsm.Config in progress.
	open sync.Map
}

// operations holds a run's open calls by their index, and its request at 0. Only the
// run's own goroutine touches it.
type operations map[int]operation

type operation struct {
	began time.Time
	attrs metric.MeasurementOption
}

func (m *instruments) observe(ctx context.Context, o fsm.Observation) {
	if o.Kind == fsm.ObserveBegin {
		m.open.Store(o.Run, operations{})
	}
	entry, ok := m.open.Load(o.Run)
	if !ok {
		return
	}
	agent := attribute.String("gen_ai.agent.name", o.Run.Name)
	switch open := entry.(operations); o.Kind {
	case fsm.ObserveEffect:
		open[o.Effect.Index] = operation{time.Now(), metric.WithAttributes(append(genai.Operation(o.Run, o.Effect), agent)...)}
	case fsm.ObserveRecord:
		m.end(ctx, open, o.Record)
		for _, v := range o.Record.Verdicts {
			m.verdicts.Add(ctx, 1, metric.WithAttributes(agent, attribute.String("agentfsm.guard", v.Guard), attribute.String("agentfsm.action", string(v.Action))))
		}
	case fsm.ObserveEnd:
		m.open.Delete(o.Run)
		m.runs.Add(ctx, 1, metric.WithAttributes(agent,
			attribute.String("agentfsm.state", string(o.Result.State)), attribute.String("agentfsm.reason", string(o.Result.Reason))))
	}
}

// end measures the operation that a record ends, if there is one.
func (m *instruments) end(ctx context.Context, open operations, rec *fsm.Record) {
	op, isOpen := open[rec.Index]
	usage, failure, ends := genai.Outcome(rec)
	if !isOpen || !ends {
		return
	}
	delete(open, rec.Index)
	var attrs []attribute.KeyValue
	if failure != "" {
		attrs = append(attrs, attribute.String("error.type", failure))
	}
	m.duration.Record(ctx, time.Since(op.began).Seconds(), op.attrs, metric.WithAttributes(attrs...))
	// A sub-agent's tokens have been counted with its own requests.
	if rec.Kind != fsm.EventResult && usage != (llm.Usage{}) {
		m.tokens.Record(ctx, int64(usage.Input), op.attrs, metric.WithAttributes(attribute.String("gen_ai.token.type", "input")))
		m.tokens.Record(ctx, int64(usage.Output), op.attrs, metric.WithAttributes(attribute.String("gen_ai.token.type", "output")))
	}
}
