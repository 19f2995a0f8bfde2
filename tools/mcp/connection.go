package mcp

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// connectTimeout is long enough for a launcher to download its server.
const connectTimeout = time.Minute

// A connection is one life of a server's process, or one session over HTTP.
type connection struct {
	link   link
	client *sdk.ClientSession
	close  func() error

	calls    atomic.Int32 // under way
	timedOut atomic.Bool  // a call did, so the server may hang
}

// dial starts or reaches a server, and then runs greet, if there is one, within
// the same time.
func dial(ctx context.Context, server Server, greet func(context.Context, *sdk.ClientSession) error) (*connection, error) {
	link, err := newLink(server)
	if err != nil {
		return nil, err
	}
	c := &connection{link: link}
	c.close = sync.OnceValue(c.shutDown)
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	keep := context.AfterFunc(ctx, link.cut)
	// No capabilities: a server gets no roots, sampling or questions to the user.
	client := sdk.NewClient(&sdk.Implementation{Name: "agentfsm", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	c.client, err = client.Connect(ctx, link.transport, nil)
	if err != nil {
		err = fmt.Errorf("cannot connect: %w", err)
	} else if greet != nil {
		err = greet(ctx, c.client)
	}
	if !keep() {
		err = fmt.Errorf("gave up waiting for its answer: %w", ctx.Err())
	}
	if err != nil {
		// The first error is the one that explains.
		_ = c.close()
		return nil, link.explain(err)
	}
	return c, nil
}

func (c *connection) shutDown() error {
	defer c.link.sweep()
	defer c.link.cut()
	if c.client == nil {
		return nil
	}
	// The SDK waits for calls under way, which a hung server never answers.
	defer time.AfterFunc(2*grace, c.link.cut).Stop()
	err := c.client.Close()
	if _, exited := errors.AsType[*exec.ExitError](err); exited || errors.Is(err, exec.ErrWaitDelay) {
		// How a server ends when it is told to is its own affair.
		return nil
	}
	return err
}

// discard ends a lost connection at once, so that its process is gone before
// another takes its place.
func (c *connection) discard() {
	c.link.cut()
	_ = c.close() // it has failed already
}

// call makes one call, and says how far it got.
func (c *connection) call(ctx context.Context, params *sdk.CallToolParams) (*sdk.CallToolResult, fate, error) {
	if c.hangs(ctx) {
		return nil, connectionLost, errors.New("it does not answer")
	}
	c.calls.Add(1)
	defer c.calls.Add(-1)
	tracked, delivery := track(ctx)
	result, err := heed(ctx, func() (*sdk.CallToolResult, error) { return c.client.CallTool(tracked, params) })
	if err != nil && ctx.Err() != nil {
		c.timedOut.Store(errors.Is(ctx.Err(), context.DeadlineExceeded))
		// The call may still be on its way.
		return nil, delivered, ctx.Err()
	}
	if errors.Is(err, sdk.ErrConnectionClosed) {
		// The server's log is whole, and can explain the failure, once it has ended.
		_ = c.close()
	}
	return result, delivery.fate(), err
}

// hangs reports whether a server that let a call time out ignores a ping too.
// One that is busy with other calls is given the benefit of the doubt.
func (c *connection) hangs(ctx context.Context) bool {
	if c.calls.Load() > 0 || !c.timedOut.Swap(false) {
		return false
	}
	patience := grace
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// Any answer will do, also that it knows no ping.
	_, _ = heed(brief, func() (struct{}, error) { return struct{}{}, c.client.Ping(brief, nil) })
	return brief.Err() != nil && ctx.Err() == nil
}

// heed returns when ctx ends, which a write to a server that has stopped reading
// does not.
func heed[T any](ctx context.Context, ask func() (T, error)) (T, error) {
	var answer, none T
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = ask()
		done <- err
	}()
	select {
	case err := <-done:
		return answer, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
