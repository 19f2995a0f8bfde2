package journalfile

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// lockedByWriter takes a shared lock on the writer's byte, which closing the file
// gives up.
func lockedByWriter(file *os.File) bool {
	err := windows.LockFileEx(windows.Handle(file.Fd()), windows.LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &windows.Overlapped{OffsetHigh: math.MaxInt32})
	return errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}
