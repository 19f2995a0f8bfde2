//go:build unix

package journalfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// lockedByWriter takes a shared lock, which closing the file gives up.
func lockedByWriter(file *os.File) bool {
	return errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}
