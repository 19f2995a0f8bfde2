package history

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Detail says how much conditions can tell of when calls were made.
type Detail int

// The levels of detail.
const (
	Contents Detail = iota // only the order within each list of calls
	Order                  // also which of any two calls has the later step
	Numbers                // also the numbers of the steps
)

// Digest is equal for histories that no condition can tell apart, if it asks for no more
// than they keep, and in no more detail.
func (h History) Digest(detail Detail) uint64 {
	sum := xxhash.Sum64String(h.Prompt)
	for _, glob := range h.needs.Calls {
		sum = mix(sum, 0)
		for e := h.newest; e != nil; e = e.before {
			if !e.IsText && Fits(glob, e.Tool) {
				sum = mix(sum, e.digest.get(e.newDigest))
			}
		}
	}
	var searched []uint64
	later := 0
	for e := h.newest; e != nil; e = e.before {
		if e.Searched {
			searched = append(searched, e.digest.get(e.newDigest))
		}
		if detail == Contents || e.IsText {
			continue
		}
		step := e.Reply
		if detail == Order {
			step = min(later-e.Reply, 1) // It is 0 if the next call is of the same reply.
		}
		later = e.Reply
		sum = mix(sum, e.digest.get(e.newDigest), uint64(max(step, 0)), uint64(e.Index))
	}
	// A value is seen or not, wherever and however often it stands.
	slices.Sort(searched)
	return mix(sum, slices.Compact(searched)...)
}

func (e *Entry) newDigest() uint64 {
	sum := mix(xxhash.Sum64String(e.Tool), xxhash.Sum64String(e.Args), xxhash.Sum64String(e.Result))
	if e.InDoubt {
		return mix(sum, 1)
	}
	return sum
}

func mix(sum uint64, parts ...uint64) uint64 {
	var both [16]byte
	for _, part := range parts {
		binary.LittleEndian.PutUint64(both[:8], sum)
		binary.LittleEndian.PutUint64(both[8:], part)
		sum = xxhash.Sum64(both[:])
	}
	return sum
}
