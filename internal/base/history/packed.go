package history

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json"
)

// A driver that takes a run up in a new process for each event cannot afford to write
// the whole history as JSON each time. It keeps the entries in a file that only grows.

// Len returns the number of entries.
func (h History) Len() int {
	if h.newest == nil {
		return 0
	}
	return h.newest.count
}

// WithoutEntries returns all of h but its entries.
func (h History) WithoutEntries() History {
	h.newest = nil
	h.tools = nil
	return h
}

// Pack returns the entries after the first n, each as a line of JSON that has passed hide.
func (h History) Pack(n int, hide func(string) string) []byte {
	var lines [][]byte
	for e := h.newest; e != nil && e.count > n; e = e.before {
		line, _ := json.Marshal(&e.item, anyText) // An item is plain data.
		lines = append(lines, []byte(hide(string(line))+"\n"))
	}
	slices.Reverse(lines)
	return slices.Concat(lines...)
}

// WithPacked returns h with the entries of any number of packs at its end.
func (h History) WithPacked(packed []byte) (History, error) {
	for line := range bytes.Lines(packed) {
		var it item
		if err := json.Unmarshal(line, &it); err != nil {
			return History{}, err
		}
		h = h.keep(it)
	}
	return h, nil
}
