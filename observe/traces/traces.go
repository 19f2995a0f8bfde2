// Package traces turns what an agent does into OpenTelemetry spans, in the GenAI
// semantic conventions. It imports only OpenTelemetry's API.
//
// Each call of Run or Resume is an invoke_agent span, beneath the span in its
// context. Beneath it are a chat span for each request and an execute_tool span for
// each call that runs, and beneath that a sub-agent's spans. Verdicts are events on
// the invoke_agent span.
package traces

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/observe/internal/genai"
)

// Options configures [Observer].
type Options struct {
	// Content adds each call's arguments and result, and the causes of verdicts
	// and errors, to the spans. Any of them may hold private data.
	Content bool
}

// Observer returns an observer that serves any number of runs at once.
func Observer(provider trace.TracerProvider, opts Options) fsm.Observer {
	t := &tracer{Options: opts, tracer: provider.Tracer(genai.Scope)}
	return t.observe
}

type tracer struct {
	Options
	tracer trace.Tracer
	// runs holds a *run for each *fsm.Config in progress, and under its run id
	// too, for its sub-agents to find.
	runs sync.Map
}

// run holds the open spans of one run, which only its own goroutine touches.
type run struct {
	agent trace.Span
	open  map[int]trace.Span // each call by its index, and the request at 0
	usage llm.Usage          // since the span began
}

func (t *tracer) observe(ctx context.Context, o fsm.Observation) {
	if o.Kind == fsm.ObserveBegin {
		t.begin(ctx, o.Run)
		return
	}
	entry, ok := t.runs.Load(o.Run)
	if !ok {
		return
	}
	switch r := entry.(*run); o.Kind {
	case fsm.ObserveEffect:
		t.effect(trace.ContextWithSpan(ctx, r.agent), r, o.Run, o.Effect)
	case fsm.ObserveRecord:
		t.record(r, o.Record)
	case fsm.ObserveEnd:
		t.runs.Delete(o.Run)
		t.runs.CompareAndDelete(o.Run.RunID, r)
		t.end(r, o.Result, o.Err)
	}
}

func (t *tracer) start(ctx context.Context, name string, kind trace.SpanKind, attrs ...attribute.KeyValue) trace.Span {
	_, span := t.tracer.Start(ctx, strings.TrimSpace(name), trace.WithSpanKind(kind), trace.WithAttributes(attrs...))
	return span
}

func (t *tracer) begin(ctx context.Context, c *fsm.Config) {
	if parent, ok := t.runs.Load(c.Parent); ok {
		// A hand-off is its parent's only open call.
		for _, span := range parent.(*run).open {
			ctx = trace.ContextWithSpan(ctx, span)
		}
	}
	attrs := append(genai.Model("invoke_agent", c.Models[0]), conversation(c))
	if c.Name != "" {
		attrs = append(attrs, attribute.String("gen_ai.agent.name", c.Name))
	}
	r := &run{agent: t.start(ctx, "invoke_agent "+c.Name, trace.SpanKindInternal, attrs...), open: map[int]trace.Span{}}
	t.runs.Store(c, r)
	t.runs.Store(c.RunID, r)
}

func conversation(c *fsm.Config) attribute.KeyValue {
	return attribute.String("gen_ai.conversation.id", c.RunID)
}

func (t *tracer) effect(ctx context.Context, r *run, c *fsm.Config, e fsm.Effect) {
	attrs := append(genai.Operation(c, e), attribute.Int("agentfsm.step", e.Step))
	if e.Kind == fsm.EffectRequest || e.Kind == fsm.EffectSummary {
		r.open[0] = t.start(ctx, "chat "+c.Models[e.Model].Name, trace.SpanKindClient, append(attrs, conversation(c))...)
		return
	}
	attrs = append(attrs, attribute.Int("agentfsm.index", e.Index), attribute.String("gen_ai.tool.type", "function"))
	if t.Content {
		attrs = append(attrs, attribute.String("gen_ai.tool.call.arguments", e.Args))
	}
	r.open[e.Index] = t.start(ctx, "execute_tool "+e.Tool, trace.SpanKindInternal, attrs...)
}

func (t *tracer) record(r *run, rec *fsm.Record) {
	t.endOperation(r, rec)
	for _, v := range rec.Verdicts {
		attrs := []attribute.KeyValue{
			attribute.String("agentfsm.guard", v.Guard), attribute.String("agentfsm.action", string(v.Action)), attribute.Int("agentfsm.step", rec.Step),
		}
		if t.Content {
			attrs = append(attrs, attribute.String("agentfsm.cause", v.Cause))
		}
		r.agent.AddEvent("agentfsm.verdict", trace.WithAttributes(attrs...))
	}
}

// endOperation ends the span of the request or call that a record ends, if there is one.
func (t *tracer) endOperation(r *run, rec *fsm.Record) {
	span := r.open[rec.Index]
	usage, failure, ends := genai.Outcome(rec)
	if span == nil || !ends {
		return
	}
	r.usage = r.usage.Add(usage)
	switch {
	case rec.Kind == fsm.EventResult && t.Content:
		span.SetAttributes(attribute.String("gen_ai.tool.call.result", rec.Result.Text))
	case rec.Kind == fsm.EventReply || rec.Kind == fsm.EventSummary:
		span.SetAttributes(usageAttributes(usage)...)
	}
	if rec.Err != nil {
		t.fail(span, failure, rec.Err.Message)
	} else if failure != "" {
		t.fail(span, failure, "")
	}
	span.End()
	delete(r.open, rec.Index)
}

func (t *tracer) end(r *run, result *fsm.Result, err error) {
	// A pause or a failed journal leaves spans open.
	for _, span := range r.open {
		span.End()
	}
	r.agent.SetAttributes(append(usageAttributes(r.usage), attribute.String("agentfsm.state", string(result.State)))...)
	if err != nil && !errors.Is(err, fsm.ErrDrained) {
		t.fail(r.agent, cmp.Or(string(result.Reason), genai.OtherError), err.Error())
	}
	r.agent.End()
}

func (t *tracer) fail(span trace.Span, kind, cause string) {
	if !t.Content {
		cause = ""
	}
	span.SetAttributes(attribute.String("error.type", kind))
	span.SetStatus(codes.Error, environ.Secrets().Hide(cause))
}

func usageAttributes(u llm.Usage) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.Int("gen_ai.usage.input_tokens", u.Input),
		attribute.Int("gen_ai.usage.output_tokens", u.Output),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", u.CacheRead),
		attribute.Int("gen_ai.usage.cache_creation.input_tokens", u.CacheWrite),
	}
}
