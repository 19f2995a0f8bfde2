// Package registry holds the rule that a file is overwritten only as it was last
// seen. Our file tools keep it, and the hooks keep it for other agents' tools.
package registry

import (
	"errors"
	"slices"
	"strings"
)

// The rights that a run can have to a file.
const (
	Read    = "read"    // it has seen the file
	Created = "created" // and it made the file
)

// The reasons to leave a file alone. The caller adds what the model can do next,
// since that depends on its tools.
var (
	ErrNotCreated = errors.New("you did not create it")
	ErrUnread     = errors.New("you have not read it")
	ErrStale      = errors.New("it has changed since you last saw it")
)

// Entry is what a run knows of one file. The zero entry knows nothing and gives no
// right.
type Entry struct {
	Right string
	// Hashes are those of the contents that the run has seen. There are two while
	// a write is under way.
	Hashes []string
}

// Parse reads what [Entry.String] wrote.
func Parse(s string) Entry {
	fields := strings.Fields(s)
	if len(fields) < 2 {
		return Entry{}
	}
	return Entry{Right: fields[0], Hashes: fields[1:]}
}

func (e Entry) String() string { return strings.Join(append([]string{e.Right}, e.Hashes...), " ") }

// Seen returns the entry of a file that the run has now seen with this hash.
func (e Entry) Seen(hash string) Entry {
	if e.Right == Created {
		return Entry{Right: Created, Hashes: []string{hash}}
	}
	return Entry{Right: Read, Hashes: []string{hash}}
}

// MayWrite says why a file that now has this hash must be left alone, if it must.
// With onlyCreated, to have read a file gives no right to write it.
func (e Entry) MayWrite(hash string, onlyCreated bool) error {
	switch {
	case onlyCreated && e.Right != Created:
		return ErrNotCreated
	case e.Right == "":
		return ErrUnread
	case !slices.Contains(e.Hashes, hash):
		return ErrStale
	}
	return nil
}
