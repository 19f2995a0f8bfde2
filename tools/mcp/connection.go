package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentfsm/agentfsm/internal/base/excerpt"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

const (
	// connectTimeout is long enough for a launcher to download its server.
	connectTimeout = time.Minute
	// grace is how long a server gets to end after its input is closed, and again after
	// it is asked to.
	grace = 2 * time.Second
)

// A connection is one life of a server's process, or one session over HTTP.
type connection struct {
	client *sdk.ClientSession
	log    *excerpt.Buffer // what the server has written beside its messages
	// cut ends the connection by force, so that whatever waits on it returns.
	cut func()

	calls    atomic.Int32 // under way
	timedOut atomic.Bool  // a call did, so the server may hang
}

// dial starts or reaches a server, and then runs greet, if there is one, within
// the same time.
func dial(ctx context.Context, server Server, greet func(context.Context, *sdk.ClientSession) error) (*connection, error) {
	life, cut := context.WithCancel(context.Background())
	c := &connection{log: excerpt.New(text.MaxResult), cut: cut}
	var transport sdk.Transport = stdio{life, server, c.log}
	if server.URL != "" {
		transport = overHTTP(life, server)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	keep := context.AfterFunc(ctx, cut)
	// No capabilities: a server gets no roots, sampling or questions to the user.
	client := sdk.NewClient(&sdk.Implementation{Name: "agentfsm", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	var err error
	c.client, err = client.Connect(ctx, transport, nil)
	if err != nil {
		err = fmt.Errorf("cannot connect: %w", err)
	} else if greet != nil {
		err = greet(ctx, c.client)
	}
	if !keep() {
		err = fmt.Errorf("gave up waiting for its answer: %w", ctx.Err())
	}
	if err != nil {
		_ = c.close() // The first error is the one that explains.
		return nil, c.explain(err)
	}
	return c, nil
}

// close may be called more than once, and returns only when the server has ended.
func (c *connection) close() error {
	defer c.cut()
	if c.client == nil {
		return nil
	}
	// The SDK waits for calls under way, which a hung server never answers.
	defer time.AfterFunc(2*grace, c.cut).Stop()
	return c.client.Close()
}

// explain adds the server's log to err.
func (c *connection) explain(err error) error {
	if said := strings.TrimSpace(c.log.String()); said != "" {
		return fmt.Errorf("%w\nits log:\n%s", err, text.Block(said))
	}
	return err
}

// A call's fate is how far it got. Only the transport knows that, so the fate travels
// to it in the call's context. A call that the SDK never hands over has lost its connection.
const (
	connectionLost int32 = iota // it did not run, and the connection is of no more use
	turnedAway                  // it did not run, but a later call may
	delivered                   // it may have run
)

type fateKey struct{}

// fateIn returns a fate that nobody reads for a message that is no call.
func fateIn(ctx context.Context) *atomic.Int32 {
	if fate, ok := ctx.Value(fateKey{}).(*atomic.Int32); ok {
		return fate
	}
	return new(atomic.Int32)
}

// call makes one call, and says how far it got.
func (c *connection) call(ctx context.Context, params *sdk.CallToolParams) (result *sdk.CallToolResult, fate int32, err error) {
	if c.hangs(ctx) {
		return nil, connectionLost, errors.New("it does not answer")
	}
	c.calls.Add(1)
	defer c.calls.Add(-1)
	ctx, cancel := context.WithCancel(context.WithValue(ctx, fateKey{}, new(atomic.Int32)))
	defer cancel()
	result, err = heed(ctx, func() (*sdk.CallToolResult, error) { return c.client.CallTool(ctx, params) })
	if err != nil && ctx.Err() != nil {
		c.timedOut.Store(errors.Is(ctx.Err(), context.DeadlineExceeded))
		// The call may still be on its way.
		return nil, delivered, ctx.Err()
	}
	if errors.Is(err, sdk.ErrConnectionClosed) {
		// The server's log is whole, and can explain the failure, once it has ended.
		_ = c.close()
	}
	return result, fateIn(ctx).Load(), err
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
	_, _ = heed(brief, func() (*sdk.CallToolResult, error) { return nil, c.client.Ping(brief, nil) })
	return brief.Err() != nil && ctx.Err() == nil
}

// heed returns when ctx ends, which a write to a server that has stopped reading
// does not.
func heed(ctx context.Context, ask func() (*sdk.CallToolResult, error)) (*sdk.CallToolResult, error) {
	var answer *sdk.CallToolResult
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
		return nil, ctx.Err()
	}
}

// endWith returns a context that also ends when life does.
func endWith(ctx, life context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(life, cancel)
	context.AfterFunc(ctx, func() { stop() })
	return ctx, cancel
}
