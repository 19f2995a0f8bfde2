package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/agentfsm/agentfsm/internal/base/registry"
)

// The registry is one note for each file. Journals keep notes for ever, so this
// format can grow but not change:
//
//	"file:PATH": "read HASH"         the run has seen these bytes
//	"file:PATH": "created HASH"      and it made the file
//	"file:PATH": "created OLD NEW"   a write was under way (also with "read")
//	"file:PATH": "creating HASH"     create_file was under way
//	"file:PATH": "shown 3 read HASH" a refused edit in step 3 showed a part of
//	                                 these bytes (also with "created")
const rightCreating = "creating"

var errNotCreated = fmt.Errorf(`%w, and the setting files.writable is "created"; write a new file with create_file, or ask the user to set files.writable to "read"`, registry.ErrNotCreated)

func hashOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// lookUp returns what the run knows of the file that now has this hash. It
// settles a create that a crash left open.
func (c *call) lookUp(name, hash string, info fs.FileInfo) registry.Entry {
	e := registry.Parse(c.inv.Notes[registry.NotePrefix+name])
	switch {
	case e.Right == registry.Read, e.Right == registry.Created:
		return e
	case e.Right == rightCreating && e.Hashes[0] == hash && c.published(name, info):
		return registry.Entry{Right: registry.Created, Hashes: e.Hashes}
	}
	return registry.Entry{}
}

// published reports whether the file that this run staged for name was put in
// place. If it lies there still, the same bytes at name are someone else's.
func (c *call) published(name string, info fs.FileInfo) bool {
	left, err := c.root.Lstat(c.stagePath(name, true))
	return errors.Is(err, fs.ErrNotExist) || err == nil && os.SameFile(left, info)
}

// note changes the registry; the zero entry forgets the file.
func (c *call) note(name string, e registry.Entry) {
	if value := e.String(); value != c.inv.Notes[registry.NotePrefix+name] {
		c.notes = map[string]string{registry.NotePrefix + name: value}
	}
}

// unseen returns [registry.ErrUnread] or [registry.ErrStale], unless the run has
// read or written the file as it is.
func (file loaded) unseen() error { return file.known.MayWrite(file.hash, false) }

// readFirst adds the way out to an error of [loaded.unseen].
func readFirst(unseen error) error {
	if errors.Is(unseen, registry.ErrStale) {
		return fmt.Errorf("%w, so nothing was written; read it again with read_file, then redo your change", unseen)
	}
	return fmt.Errorf(`%w, and the setting files.writable is "read"; read it with read_file first`, unseen)
}
