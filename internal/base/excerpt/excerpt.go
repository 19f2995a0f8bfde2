// Package excerpt keeps the head and tail of a stream of any length in bounded
// memory.
package excerpt

import (
	"sync"
	"unicode/utf8"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Buffer is [text.Clip] for a stream. It is safe for concurrent use.
type Buffer struct {
	mu      sync.Mutex
	limit   int
	head    string // is set once characters are dropped after it
	dropped int
	rest    []byte
}

// New returns a Buffer whose String has at most limit characters.
func New(limit int) *Buffer { return &Buffer{limit: limit} }

// Write never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.rest = append(b.rest, p...)
	if len(b.rest) <= 2*utf8.UTFMax*b.limit {
		return len(p), nil
	}
	rest := string(b.rest)
	if b.head == "" {
		b.head = text.Head(rest, b.limit)
		rest = rest[len(b.head):]
	}
	tail := text.Tail(rest, b.limit)
	b.dropped += utf8.RuneCountInString(rest[:len(rest)-len(tail)])
	b.rest = append(b.rest[:0], tail...)
	return len(p), nil
}

// String returns what was written so far, without its middle if it is too long.
// Each byte that is not UTF-8 becomes U+FFFD.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	kept := b.head
	if b.dropped > 0 {
		kept += text.Gap(b.dropped) // Clip counts this gap into its own.
	}
	return text.Clip(string([]rune(kept+string(b.rest))), b.limit)
}
