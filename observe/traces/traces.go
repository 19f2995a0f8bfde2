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
	"strings"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
)

// Options configures [Observer].
type Options struct {
	// Content adds each call's arguments and result, and the causes of verdicts
	// and errors, to the spans. Any of them may hold private data.
	Content bool
}

// Observer returns an observer that serves any number of runs at once.
func Observer(provider trace.TracerProvider, opts Options) fsm.Observer {
	t := &tracer{Options: opts, tracer: provider.Tracer("github.com/agentfsm/agentfsm")}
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
	agent   trace.Span
	request trace.Span
	calls   map[int]trace.Span // by index
	usage   llm.Usage          // since the span began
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

func (t *tracer) start(ctx context.Context, operation, subject string, kind trace.SpanKind, attrs ...attribute.KeyValue) trace.Span {
	_, span := t.tracer.Start(ctx, strings.TrimSpace(operation+" "+subject), trace.WithSpanKind(kind),
		trace.WithAttributes(append(attrs, attribute.String("gen_ai.operation.name", operation))...))
	return span
}

func (t *tracer) begin(ctx context.Context, c *fsm.Config) {
	if parent, ok := t.runs.Load(c.Parent); ok {
		// A hand-off is its parent's only open call.
		for _, span := range parent.(*run).calls {
			ctx = trace.ContextWithSpan(ctx, span)
		}
	}
	attrs := modelAttributes(c, 0)
	if c.Name != "" {
		attrs = append(attrs, attribute.String("gen_ai.agent.name", c.Name))
	}
	r := &run{agent: t.start(ctx, "invoke_agent", c.Name, trace.SpanKindInternal, attrs...), calls: map[int]trace.Span{}}
	t.runs.Store(c, r)
	t.runs.Store(c.RunID, r)
}

func modelAttributes(c *fsm.Config, model int) []attribute.KeyValue {
	info := c.Models[model]
	provider := cmp.Or(info.API, "unknown")
	if provider == "responses" {
		provider = "openai"
	}
	return []attribute.KeyValue{
		attribute.String("gen_ai.provider.name", provider),
		attribute.String("gen_ai.request.model", info.Name),
		attribute.String("gen_ai.conversation.id", c.RunID),
	}
}

func (t *tracer) effect(ctx context.Context, r *run, c *fsm.Config, e fsm.Effect) {
	step := attribute.Int("agentfsm.step", e.Step)
	if e.Kind == fsm.EffectRequest || e.Kind == fsm.EffectSummary {
		r.request = t.start(ctx, "chat", c.Models[e.Model].Name, trace.SpanKindClient, append(modelAttributes(c, e.Model), step)...)
		return
	}
	span := t.start(ctx, "execute_tool", e.Tool, trace.SpanKindInternal, step, attribute.Int("agentfsm.index", e.Index),
		attribute.String("gen_ai.tool.name", e.Tool), attribute.String("gen_ai.tool.type", "function"))
	if t.Content {
		span.SetAttributes(attribute.String("gen_ai.tool.call.arguments", e.Args))
	}
	r.calls[e.Index] = span
}

func (t *tracer) record(r *run, rec *fsm.Record) {
	if r.request != nil && rec.Kind != fsm.EventSteer {
		t.endRequest(r, rec)
	}
	if span := r.calls[rec.Index]; span != nil && rec.Kind == fsm.EventResult {
		r.usage = r.usage.Add(rec.Usage)
		if t.Content {
			span.SetAttributes(attribute.String("gen_ai.tool.call.result", rec.Result.Text))
		}
		if rec.Result.IsError {
			t.fail(span, "tool_error", "")
		}
		span.End()
		delete(r.calls, rec.Index)
	}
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

func (t *tracer) endRequest(r *run, rec *fsm.Record) {
	switch rec.Kind {
	case fsm.EventReply:
		r.usage = r.usage.Add(rec.Reply.Usage)
		r.request.SetAttributes(usageAttributes(rec.Reply.Usage)...)
	case fsm.EventSummary:
		r.usage = r.usage.Add(rec.Usage)
		r.request.SetAttributes(usageAttributes(rec.Usage)...)
	case fsm.EventError:
		t.fail(r.request, cmp.Or(string(rec.Err.Class), otherError), rec.Err.Message)
	default:
		t.fail(r.request, "cancelled", "")
	}
	r.request.End()
	r.request = nil
}

const otherError = "_OTHER" // the conventions' word

func (t *tracer) end(r *run, result *fsm.Result, err error) {
	// A pause or a failed journal leaves spans open.
	if r.request != nil {
		r.request.End()
	}
	for _, span := range r.calls {
		span.End()
	}
	r.agent.SetAttributes(append(usageAttributes(r.usage), attribute.String("agentfsm.state", string(result.State)))...)
	if err != nil {
		t.fail(r.agent, cmp.Or(string(result.Reason), otherError), err.Error())
	}
	r.agent.End()
}

func (t *tracer) fail(span trace.Span, kind, cause string) {
	if !t.Content {
		cause = ""
	}
	span.SetAttributes(attribute.String("error.type", kind))
	span.SetStatus(codes.Error, cause)
}

func usageAttributes(u llm.Usage) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.Int("gen_ai.usage.input_tokens", u.Input),
		attribute.Int("gen_ai.usage.output_tokens", u.Output),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", u.CacheRead),
		attribute.Int("gen_ai.usage.cache_creation.input_tokens", u.CacheWrite),
	}
}
