package fsm

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/schema"
	"github.com/agentfsm/agentfsm/states"
)

// RunAs is [Agent.Run] for an answer of type T. The system prompt gains T's JSON
// Schema, and the run a check that the reply fits it. Unless the run is DONE, the
// answer is T's zero value.
func RunAs[T any](ctx context.Context, a *Agent, prompt string, opts ...Option) (T, Result, error) {
	return typed[T](opts, func(opts []Option) (Result, error) { return a.Run(ctx, prompt, opts...) })
}

// ResumeAs is [Agent.Resume] for a run that [RunAs] started.
func ResumeAs[T any](ctx context.Context, a *Agent, j Journal, opts ...Option) (T, Result, error) {
	return typed[T](opts, func(opts []Option) (Result, error) { return a.Resume(ctx, j, opts...) })
}

func typed[T any](opts []Option, drive func([]Option) (Result, error)) (answer T, result Result, err error) {
	raw, err := schema.Of(reflect.TypeFor[T]())
	if err != nil {
		return answer, result, err
	}
	validator, err := schema.Compile(raw)
	if err != nil {
		return answer, result, err
	}
	format := "Your final reply must be one JSON value, with no other text, that fits this JSON Schema:\n" + string(raw)
	decode := func(reply string) (value T, err error) {
		reply = unfence(reply)
		if err = validator.Check(reply); err == nil {
			err = json.Unmarshal([]byte(reply), &value)
		}
		return value, err
	}
	fits := func(_ context.Context, reply string) error {
		if _, err := decode(reply); err != nil {
			return fmt.Errorf("%w\n%s", err, format)
		}
		return nil
	}
	result, err = drive(append(slices.Clip(opts), WithCheck("typed answer", fits), func(o *options) { o.format = format }))
	if err == nil && result.State == states.Done {
		answer, err = decode(result.Final)
	}
	return answer, result, err
}

// unfence takes a reply out of the Markdown code block that models like to add.
func unfence(reply string) string {
	reply = strings.TrimSpace(reply)
	if body, ok := strings.CutPrefix(reply, "```"); ok && strings.HasSuffix(body, "```") {
		return strings.TrimSpace(strings.TrimPrefix(strings.TrimSuffix(body, "```"), "json"))
	}
	return reply
}
