package proxy

import (
	"io"
	"sync"
	"time"
)

// clientStream writes a streamed reply to the client. While events are held back it
// keeps the stream alive, because a check can outlast a client's patience.
type clientStream struct {
	writer   io.Writer
	interval time.Duration

	mu    sync.Mutex
	timer *time.Timer // nil unless events are held back
}

func (c *clientStream) Pass(events []byte) error {
	if len(events) == 0 {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.writer.Write(events)
	return err
}

func (c *clientStream) Holding(keepAlive []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(c.interval, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.timer == nil {
			return
		}
		if _, err := c.writer.Write(keepAlive); err == nil {
			c.timer.Reset(c.interval)
		}
	})
}

func (c *clientStream) stopKeepAlive() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
}
