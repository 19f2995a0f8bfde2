package journalfile

import "os"

// HasWriter reports whether a process has the journal at path open for writing.
// It finds that out by locking the file for an instant, so do not ask in a loop
// about a journal that has none.
func HasWriter(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // nothing was written
	return lockedByWriter(file)
}
