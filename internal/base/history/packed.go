package history

import (
	"encoding/binary"
	"errors"
	"slices"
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

// fields lists all that an item holds.
func (it *item) fields() ([]*string, []*int, []*bool) {
	return []*string{&it.Tool, &it.Args, &it.Result, &it.Run},
		[]*int{&it.Step, &it.Index, &it.Serial, &it.Reply},
		[]*bool{&it.InDoubt, &it.IsText, &it.NoResult, &it.Searched}
}

// Pack returns the entries after the first n, with each text as hide leaves it.
func (h History) Pack(n int, hide func(string) string) (packed []byte) {
	var items []item
	for e := h.newest; e != nil && e.count > n; e = e.before {
		items = append(items, e.item)
	}
	for _, it := range slices.Backward(items) {
		texts, numbers, flags := it.fields()
		for _, text := range texts {
			hidden := hide(*text)
			packed = binary.AppendUvarint(packed, uint64(len(hidden)))
			packed = append(packed, hidden...)
		}
		for _, number := range numbers {
			packed = binary.AppendUvarint(packed, uint64(*number))
		}
		for _, flag := range flags {
			packed, _ = binary.Append(packed, binary.LittleEndian, *flag) // a bool has a fixed size
		}
	}
	return packed
}

// WithPacked returns h with the entries of any number of packs at its end.
func (h History) WithPacked(packed string) (History, error) {
	damaged := false
	next := func(most int) int {
		n, size := binary.Uvarint([]byte(packed[:min(len(packed), binary.MaxVarintLen64)]))
		if size <= 0 || n > uint64(most) {
			damaged = true
			return 0
		}
		packed = packed[size:]
		return int(n)
	}
	for packed != "" && !damaged {
		var it item
		texts, numbers, flags := it.fields()
		for _, text := range texts {
			size := next(Limit)
			size = min(size, len(packed)) // The numbers that follow are then missing.
			*text, packed = packed[:size], packed[size:]
		}
		for _, number := range numbers {
			*number = next(Limit)
		}
		for _, flag := range flags {
			*flag = next(1) == 1
		}
		h = h.keep(it)
	}
	if damaged {
		return History{}, errors.New("the packed history is damaged")
	}
	return h, nil
}
