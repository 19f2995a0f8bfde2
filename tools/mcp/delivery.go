package mcp

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
)

// A fate is how far a call got.
type fate int32

const (
	connectionLost fate = iota // it did not run, and the connection is of no more use
	turnedAway                 // it did not run, but a later call may
	delivered                  // it may have run
)

// A delivery travels in a call's context to the transport, which alone knows the
// call's fate. A call that the SDK never hands over has lost its connection.
type delivery struct{ state atomic.Int32 }

type deliveryKey struct{}

func track(ctx context.Context) (context.Context, *delivery) {
	d := &delivery{}
	return context.WithValue(ctx, deliveryKey{}, d), d
}

// deliveryOf returns a delivery that nobody reads for a message that is no call.
func deliveryOf(ctx context.Context) *delivery {
	if d, ok := ctx.Value(deliveryKey{}).(*delivery); ok {
		return d
	}
	return &delivery{}
}

func (d *delivery) fate() fate { return fate(d.state.Load()) }

func (d *delivery) set(f fate) { d.state.Store(int32(f)) }

// fateOf judges a call over HTTP by its answer, whose body stays readable.
func fateOf(resp *http.Response, inSession bool) fate {
	switch resp.StatusCode {
	case http.StatusNotFound:
		if inSession { // which has expired, by the specification
			return connectionLost
		}
		return turnedAway
	case http.StatusBadRequest:
		// Many servers say with this status that they do not know the session.
		if inSession && strings.Contains(strings.ToLower(peek(resp)), "session") {
			return connectionLost
		}
		return turnedAway
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return turnedAway // so far: the request that follows decides
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusRequestEntityTooLarge, http.StatusTooManyRequests:
		return turnedAway
	}
	return delivered
}

// peek returns the start of a response's body, and leaves it to be read again.
func peek(resp *http.Response) string {
	buffered := bufio.NewReader(resp.Body)
	start, _ := buffered.Peek(buffered.Size()) // a short body is no fault
	resp.Body = struct {
		io.Reader
		io.Closer
	}{buffered, resp.Body}
	return string(start)
}
