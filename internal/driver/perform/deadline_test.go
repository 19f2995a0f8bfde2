package perform

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentfsm/agentfsm/tools"
)

func TestACallsContextIsLikeAnyOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var kept context.Context
		keep := tools.New("keep", "", func(ctx context.Context, _ struct{}) (string, error) { kept = ctx; return "", nil })
		if Call(t.Context(), keep, tools.Invocation{}, time.Minute); !errors.Is(kept.Err(), context.Canceled) {
			t.Errorf("after the call its context has the error %v", kept.Err())
		}

		late := tools.New("late", "", func(ctx context.Context, _ struct{}) (string, error) {
			time.Sleep(40 * time.Second)
			derived, cancel := context.WithCancel(ctx)
			defer cancel()
			<-derived.Done()
			return context.Cause(derived).Error(), nil
		})
		start := time.Now()
		if out := Call(t.Context(), late, tools.Invocation{}, time.Minute); time.Since(start) != time.Minute || out.Text != "context deadline exceeded" {
			t.Errorf("after %v: %+v", time.Since(start), out)
		}
	})
}
