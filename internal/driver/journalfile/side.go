package journalfile

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

// These folders lie among journals, and hold none.
const (
	// HookFolder has a folder for each run, with what hooks keep between two events.
	HookFolder = ".hooks"
	// LinkFolder has the files by which the proxy finds runs. Each holds a run's id.
	LinkFolder = ".links"
)

// IsSideFolder reports whether a search for journals can skip the folder of that name.
func IsSideFolder(name string) bool { return name == HookFolder || name == LinkFolder }

// Path returns where the proxy and the hooks keep a run's journal.
func Path(folder, id string) string { return filepath.Join(folder, id+".jsonl") }

// Exists reports whether a run may have a journal at its [Path].
func Exists(folder, id string) bool {
	_, err := os.Stat(Path(folder, id))
	return !errors.Is(err, fs.ErrNotExist)
}

// RemoveOrphans removes what the hooks and the proxy keep for runs whose journals have
// been deleted. It spares what is new, since a journal may be about to be written.
// What it cannot remove stays for the next time.
func RemoveOrphans(folder string) {
	_ = removeSides(folder, func(id string, written time.Time) bool {
		return time.Since(written) > time.Hour && !Exists(folder, url.QueryEscape(id))
	})
}

// RemoveSides removes what the hooks and the proxy keep for these deleted runs.
func RemoveSides(folder string, ids map[string]bool) error {
	return removeSides(folder, func(id string, _ time.Time) bool { return ids[id] && !Exists(folder, url.QueryEscape(id)) })
}

func removeSides(folder string, should func(id string, written time.Time) bool) (failures error) {
	for _, side := range []string{HookFolder, LinkFolder} {
		entries, _ := os.ReadDir(filepath.Join(folder, side))
		for _, entry := range entries {
			path := filepath.Join(folder, side, entry.Name())
			info, err := entry.Info()
			id := []byte(entry.Name())
			if err == nil && side == LinkFolder {
				id, err = os.ReadFile(path)
			}
			if err == nil && should(string(id), info.ModTime()) {
				failures = errors.Join(failures, os.RemoveAll(path))
			}
		}
	}
	return failures
}
