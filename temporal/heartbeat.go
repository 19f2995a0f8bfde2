package temporal

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
)

// grace is how long a stopping worker goes on with work that another can redo.
const grace = 5 * time.Second

// keepAlive sends heartbeats until stop is called. The context that it returns ends
// when the run is cancelled, when the server has given the attempt up, and when the
// worker will wait no longer: for a side effect that is its stop timeout.
func keepAlive(sdkCtx context.Context, sideEffect bool) (ctx context.Context, stop func()) {
	steady := context.WithoutCancel(sdkCtx)
	ctx, end := context.WithCancelCause(steady)
	done := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		ticker := time.NewTicker(heartbeatEvery / 2)
		defer ticker.Stop()
		ended, stopping := sdkCtx.Done(), activity.GetWorkerStopChannel(sdkCtx)
		var graceOver <-chan time.Time
		for {
			select {
			case <-ticker.C:
				activity.RecordHeartbeat(steady)
			case <-ended:
				if cause := context.Cause(sdkCtx); final(cause) {
					end(cause)
				}
				ended = nil
			case <-stopping:
				stopping = nil
				if !sideEffect {
					graceOver = time.After(grace)
				}
			case <-graceOver:
				end(worker.ErrWorkerShutdown)
			case <-done:
				return
			}
		}
	})
	return ctx, func() {
		close(done)
		beating.Wait()
		end(nil)
	}
}

// final is false for a heartbeat that did not get through, on which the SDK also
// ends an activity's context. A server that is away for a moment is no reason to
// break off a side effect.
func final(cause error) bool {
	return sdk.IsCanceledError(cause) || errors.As(cause, new(*serviceerror.NotFound)) || errors.Is(cause, worker.ErrWorkerShutdown) ||
		errors.Is(cause, activity.ErrActivityPaused) || errors.Is(cause, activity.ErrActivityReset)
}
