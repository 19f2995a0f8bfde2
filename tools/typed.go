package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/schema"
)

// New makes a tool from a function. In is a struct, whose json and jsonschema
// tags give the schema of the arguments: a field is required unless it is
// omitempty or omitzero. A string or an [Output] is returned as it is, and any
// other Out as JSON.
//
// If In has no schema, the agent that is given the tool reports it.
func New[In, Out any](name, description string, fn func(context.Context, In) (Out, error), opts ...Option) Tool {
	t := &typed[In, Out]{spec: Spec{Name: name, Description: description}, fn: fn}
	t.spec.Schema, t.err = schema.Of(reflect.TypeFor[In]())
	for _, opt := range opts {
		opt(&t.spec)
	}
	return t
}

// Option sets a field of the [Spec] that [New] makes.
type Option func(*Spec)

// ReadOnly sets [Spec.ReadOnly].
func ReadOnly() Option { return func(s *Spec) { s.ReadOnly = true } }

// Idempotent sets [Spec.Idempotent].
func Idempotent() Option { return func(s *Spec) { s.Idempotent = true } }

// Polling sets [Spec.Polling].
func Polling() Option { return func(s *Spec) { s.Polling = true } }

// Approval sets [Spec.Approval].
func Approval() Option { return func(s *Spec) { s.Approval = true } }

// IgnoreArgs sets [Spec.IgnoreArgs].
func IgnoreArgs(names ...string) Option { return func(s *Spec) { s.IgnoreArgs = names } }

// Timeout sets [Spec.Timeout].
func Timeout(d time.Duration) Option { return func(s *Spec) { s.Timeout = d } }

// InvocationFrom returns the invocation behind the context that a function
// given to [New] receives, and the zero value for any other context.
func InvocationFrom(ctx context.Context) Invocation {
	inv, _ := ctx.Value(invocationKey{}).(Invocation)
	return inv
}

type invocationKey struct{}

type typed[In, Out any] struct {
	spec Spec
	err  error
	fn   func(context.Context, In) (Out, error)
}

func (t *typed[In, Out]) Spec() Spec { return t.spec }

// Err lets an agent refuse a tool whose input type has no schema.
func (t *typed[In, Out]) Err() error { return t.err }

func (t *typed[In, Out]) Call(ctx context.Context, inv Invocation) (Output, error) {
	var in In
	if len(inv.Args) > 0 {
		if err := schema.Decode(inv.Args, &in); err != nil {
			return Output{}, fmt.Errorf("the arguments do not fit: %w", err)
		}
	}
	out, err := t.fn(context.WithValue(ctx, invocationKey{}, inv), in)
	switch out := any(out).(type) {
	case string:
		return Output{Text: out}, err
	case Output:
		return out, err
	}
	if err != nil {
		return Output{}, err
	}
	data, err := json.Marshal(out)
	if err != nil {
		return Output{}, fmt.Errorf("the tool ran, but its result is not JSON: %w", err)
	}
	return Output{Text: string(data)}, nil
}
