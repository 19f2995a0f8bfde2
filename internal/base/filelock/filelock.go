// Package filelock keeps other processes from writing a file. A lock is released
// when its file is closed, and so dies with its process.
package filelock

import (
	"errors"
	"os"
)

// ErrHeld is the error for a file that someone else has locked.
var ErrHeld = errors.New("another process holds its lock")

// Try locks the file, or returns [ErrHeld] at once.
func Try(file *os.File) error { return try(file) }
