package proxy

import (
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/states"
)

// replyWriter writes the one reply to a request. While events are held back it keeps the
// stream alive, because a check can outlast a client's patience.
type replyWriter struct {
	w        http.ResponseWriter
	api      *dialect.API // nil if the path is no API's
	interval time.Duration
	// status and header go out with the first bytes, after which streaming is set.
	status    int
	header    http.Header
	streaming bool

	mu    sync.Mutex
	timer *time.Timer // nil unless events are held back
}

// answerAs sets the head of a reply that is not the upstream's.
func (c *replyWriter) answerAs(status int, contentType string) {
	c.status = status
	c.header = http.Header{"Content-Type": {contentType}}
}

// writeHead leaves out what the upstream has said of its own connection and body.
func (c *replyWriter) writeHead() {
	const usual = "Connection, Keep-Alive, Upgrade, Proxy-Authenticate, Proxy-Connection, Content-Length, "
	for name := range strings.SplitSeq(usual+strings.Join(c.header.Values("Connection"), ","), ",") {
		c.header.Del(strings.TrimSpace(name))
	}
	maps.Copy(c.w.Header(), c.header)
	c.w.WriteHeader(c.status)
}

// Write sends a piece of the reply at once.
func (c *replyWriter) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.flush(data)
}

func (c *replyWriter) flush(data []byte) (int, error) {
	if !c.streaming {
		c.writeHead()
		c.streaming = true
	}
	n, err := c.w.Write(data)
	_ = http.NewResponseController(c.w).Flush() // If the client has gone, its context says so.
	return n, err
}

// Holding implements [dialect.Sink].
func (c *replyWriter) Holding(keepAlive []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(c.interval, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.timer != nil {
			_, _ = c.flush(keepAlive) // The next real event meets the same error.
			c.timer.Reset(c.interval)
		}
	})
}

func (c *replyWriter) stopKeepAlive() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		c.timer.Stop() // It would keep the request in memory until it fired.
		c.timer = nil
	}
}

// end sends the last of the reply, and then what the upstream has left, which may be nil.
// It returns [errBrokenOff] if the reply does not end whole.
func (c *replyWriter) end(last []byte, rest io.WriterTo) error {
	c.stopKeepAlive()
	if !c.streaming && rest == nil {
		c.w.Header().Set("Content-Length", strconv.Itoa(len(last)))
		c.writeHead()
		_, _ = c.w.Write(last) // It fails only if the client has gone.
		return nil
	}
	_, err := c.Write(last)
	if err == nil && rest != nil {
		_, err = rest.WriteTo(c)
	}
	if err != nil {
		return errBrokenOff
	}
	return nil
}

func (c *replyWriter) refuse(r *dialect.Refusal) {
	c.stopKeepAlive()
	if c.streaming {
		_ = c.end(r.Event(c.api), nil) // It fails only if the client has gone.
		return
	}
	c.answerAs(r.Status, "application/json")
	if r.Code == dialect.HaltCode || r.Code == dialect.RefusedCode {
		c.header.Set("X-Should-Retry", "false")
	}
	_ = c.end(r.Body(c.api), nil) // It fails only if the client has gone.
}

// nameHalt tells the client that the reply is a halt, and why.
func (c *replyWriter) nameHalt(reason states.Reason) {
	c.stopKeepAlive()
	name := "X-Agentfsm-Halt"
	if c.streaming {
		name = http.TrailerPrefix + name
	}
	c.w.Header().Set(name, string(reason))
}
