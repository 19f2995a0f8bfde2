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
	mu         sync.Mutex
	limit      int
	head, tail []byte // each holds at least limit characters, once that many came
	partial    []byte // the start of a character whose end has not come
	count      int    // characters before partial
}

// New returns a Buffer whose String has at most limit characters.
func New(limit int) *Buffer { return &Buffer{limit: limit} }

// Write never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	data := p
	if len(b.partial) > 0 {
		data = append(b.partial, p...)
	}
	whole := wholeCharacters(data)
	b.count += utf8.RuneCount(data[:whole])
	b.partial = append([]byte(nil), data[whole:]...)

	room := b.limit * utf8.UTFMax
	b.head = append(b.head, p[:min(len(p), room-len(b.head))]...)
	b.tail = append(b.tail, p[max(len(p)-room, 0):]...)
	if len(b.tail) > 2*room {
		b.tail = append(b.tail[:0], b.tail[len(b.tail)-room:]...)
	}
	return len(p), nil
}

// String returns what was written so far, without its middle if it is too long.
// Each byte that is not UTF-8 becomes U+FFFD.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	head, tail := string([]rune(string(b.head))), string([]rune(string(b.tail)))
	total := b.count + len(b.partial)
	if total <= b.limit {
		return head
	}
	keep := max(b.limit-len(text.Gap(total)), 0)
	return text.Head(head, keep-keep/2) + text.Gap(total-keep) + text.Tail(tail, keep/2)
}

// wholeCharacters returns the length of data without an unfinished last character.
func wholeCharacters(data []byte) int {
	for i := max(len(data)-utf8.UTFMax+1, 0); i < len(data); i++ {
		if !utf8.FullRune(data[i:]) {
			return i
		}
	}
	return len(data)
}
