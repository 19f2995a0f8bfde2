package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

var errFrozen = errors.New("it is protected from changes; reach the goal without changing it, or ask the user to add it to the setting files.allow")

// checkFrozen refuses to change a file of [Options.Frozen] that no glob allows.
// Files are compared by identity, so a link or another spelling is no way round.
func (f folder) checkFrozen(name string, info fs.FileInfo) error {
	frozen := slices.ContainsFunc(f.frozen, func(path string) bool {
		if !filepath.IsAbs(path) {
			path = filepath.Join(f.dir, path)
		}
		other, err := os.Stat(path)
		return err == nil && os.SameFile(info, other)
	})
	if frozen && !f.allow.lifts(name, name) {
		return errFrozen
	}
	return nil
}
