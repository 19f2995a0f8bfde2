// Package registry holds the rule that a file is overwritten only as it was last
// seen. Our file tools keep it, and the hooks keep it for other agents' tools.
package registry

import (
	"errors"
	"slices"
	"strconv"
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
	// Shown is set if the run knows the content only from an edit that was refused
	// in Step, and that showed the places which it would change.
	Shown bool
	Step  int
}

// NotePrefix and a file's path make the key of its entry among a run's notes.
const NotePrefix = "file:"

// ForgetContents makes every file count as unread. A run keeps its right to the
// files that it made, with a hash that no content has.
func ForgetContents(notes map[string]string) {
	for key, note := range notes {
		if !strings.HasPrefix(key, NotePrefix) {
			continue
		}
		if Parse(note).Right == Created {
			notes[key] = Entry{Right: Created, Hashes: []string{noContent}}.String()
		} else {
			delete(notes, key)
		}
	}
}

const noContent = "unread"

// Forgotten reports whether e is what [ForgetContents] left of a file that the run made.
func (e Entry) Forgotten() bool { return slices.Contains(e.Hashes, noContent) }

const shownMark = "shown"

// Parse reads what [Entry.String] wrote.
func Parse(s string) Entry {
	var e Entry
	fields := strings.Fields(s)
	if len(fields) > 2 && fields[0] == shownMark {
		step, err := strconv.Atoi(fields[1])
		if err != nil {
			return Entry{}
		}
		e = Entry{Shown: true, Step: step}
		fields = fields[2:]
	}
	if len(fields) < 2 {
		return Entry{}
	}
	e.Right = fields[0]
	e.Hashes = fields[1:]
	return e
}

func (e Entry) String() string {
	fields := append([]string{e.Right}, e.Hashes...)
	if e.Shown {
		fields = append([]string{shownMark, strconv.Itoa(e.Step)}, fields...)
	}
	return strings.Join(fields, " ")
}

// Seen returns the entry of a file that the run has now seen with this hash.
func (e Entry) Seen(hash string) Entry {
	if e.Right == Created {
		return Entry{Right: Created, Hashes: []string{hash}}
	}
	return Entry{Right: Read, Hashes: []string{hash}}
}

// ShownIn returns the entry of a file of which an edit, refused in this step, has
// shown a part.
func (e Entry) ShownIn(step int, hash string) Entry {
	shown := e.Seen(hash)
	shown.Shown = true
	shown.Step = step
	return shown
}

// ShownBefore reports whether the model had read a refused edit of this content
// when it wrote the reply of this step. It writes all calls of one reply before
// it reads the result of any.
func (e Entry) ShownBefore(step int, hash string) bool {
	return e.Shown && e.Step < step && slices.Contains(e.Hashes, hash)
}

// MayWrite says why a file that now has this hash must be left alone, if it must.
// With onlyCreated, to have read a file gives no right to write it.
func (e Entry) MayWrite(hash string, onlyCreated bool) error {
	switch {
	case onlyCreated && e.Right != Created:
		return ErrNotCreated
	case e.Right == "", e.Shown && e.Right == Read:
		return ErrUnread
	case e.Shown, !slices.Contains(e.Hashes, hash):
		return ErrStale
	}
	return nil
}
