package history

import (
	"fmt"
	"iter"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// A history is a list from its newest entry back. So that a search need not read all
// of it, each entry has a Bloom filter of the keys in a stretch that ends with it:
// every 16th entry covers 16, every 256th covers 256, and so on. A search skips each
// stretch that lacks its keys.
const fanOut = 16

// Entry is one call or text of a history. Histories share it, so it must not be changed.
type Entry struct {
	item
	before *Entry
	skip   *Entry // the newest entry before this one's stretch
	count  int    // of the entries up to this one
	total  int    // their size

	// These are worked out when they are first needed.
	digest   lazy[uint64]
	args     lazy[map[string]any]
	fields   lazy[map[string]any]
	searched lazy[string]
	keys     lazy[[]uint32]
	stretch  lazy[filter]
}

type lazy[T any] struct {
	once  sync.Once
	value T
}

func (l *lazy[T]) get(compute func() T) T {
	l.once.Do(func() { l.value = compute() })
	return l.value
}

func newEntry(it item, before *Entry) *Entry {
	e := &Entry{item: it, before: before, skip: before, count: 1, total: before.bytes() + it.size()}
	if before != nil {
		e.count += before.count
	}
	if e.Run == "" {
		e.Serial = e.count
	}
	span := 1
	for e.count%(span*fanOut) == 0 {
		span *= fanOut
	}
	for e.skip != nil && e.skip.count > e.count-span {
		e.skip = e.skip.skip
	}
	return e
}

func (e *Entry) bytes() int {
	if e == nil {
		return 0
	}
	return e.total
}

// search returns, newest first, at least the entries whose keys satisfy may.
func (h History) search(may func(filter) bool) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for e := h.newest; e != nil; {
			if !may(e.stretch.get(e.newFilter)) {
				e = e.skip
				continue
			}
			if !yield(e) {
				return
			}
			e = e.before
		}
	}
}

func (e *Entry) newKeys() []uint32 {
	keys := append(argumentKeys(e.arguments()), toolKey(strings.ToLower(e.Tool)))
	if e.IsText {
		keys = append(keys, textKey(e.Result))
	}
	return appendWordKeys(keys, e.searchedText())
}

func toolKey(name string) uint32 { return ^textKey(name) }

func textKey(s string) uint32 { return uint32(xxhash.Sum64String(s)) }

// argumentKeys has a key for each argument that is a string or a whole number.
func argumentKeys(args map[string]any) (keys []uint32) {
	for name, value := range args {
		switch value.(type) {
		case string, int64:
			keys = append(keys, textKey(name)+textKey(fmt.Sprint(value)))
		}
	}
	return keys
}

// A filter has two bits set for each of its keys.
type filter []uint32

func (e *Entry) newFilter() filter {
	count := 0
	for in := e; in != e.skip; in = in.before {
		count += len(in.keys.get(in.newKeys))
	}
	f := make(filter, count+1)
	for in := e; in != e.skip; in = in.before {
		for _, key := range in.keys.get(in.newKeys) {
			word, bits := f.place(key)
			*word |= bits
		}
	}
	return f
}

func (f filter) place(key uint32) (word *uint32, bits uint32) {
	return &f[uint64(key)*uint64(len(f))>>32], 1<<(key%32) | 1<<(key/32%32)
}

func (f filter) has(key uint32) bool {
	word, bits := f.place(key)
	return *word&bits == bits
}

func hasAll(keys ...uint32) func(filter) bool {
	return func(f filter) bool {
		for _, key := range keys {
			if !f.has(key) {
				return false
			}
		}
		return true
	}
}
