// Package genai words requests and calls as OpenTelemetry's GenAI conventions do, for
// traces and metrics alike.
package genai

import (
	"cmp"

	"go.opentelemetry.io/otel/attribute"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
)

const (
	// Scope names the instrumentation.
	Scope = "github.com/agentfsm/agentfsm"
	// OtherError is the conventions' type for an error that has none.
	OtherError = "_OTHER"
)

// Model returns the attributes of an operation with a model.
func Model(operation string, info llm.ModelInfo) []attribute.KeyValue {
	provider := cmp.Or(info.API, "unknown")
	if provider == "responses" {
		provider = "openai"
	}
	return []attribute.KeyValue{
		attribute.String("gen_ai.operation.name", operation),
		attribute.String("gen_ai.provider.name", provider),
		attribute.String("gen_ai.request.model", info.Name),
	}
}

// Operation returns the attributes of a request or a call.
func Operation(c *fsm.Config, e fsm.Effect) []attribute.KeyValue {
	if e.Kind == fsm.EffectRequest || e.Kind == fsm.EffectSummary {
		return Model("chat", c.Models[e.Model])
	}
	return []attribute.KeyValue{attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", e.Tool)}
}

// Outcome reports whether a record ends the call at its index, or at 0 the request. If
// so, it returns what that used, and its type of error if it failed.
func Outcome(rec *fsm.Record) (usage llm.Usage, failure string, ends bool) {
	switch rec.Kind {
	case fsm.EventReply:
		return rec.Reply.Usage, "", true
	case fsm.EventSummary:
		return rec.Usage, "", true
	case fsm.EventError:
		return rec.Err.Usage, cmp.Or(string(rec.Err.Class), OtherError), true
	case fsm.EventCancel, fsm.EventTimeout:
		return rec.Usage, "cancelled", true
	case fsm.EventResult:
		if rec.Result.IsError {
			failure = "tool_error"
		}
		return rec.Usage, failure, true
	}
	return llm.Usage{}, "", false
}
