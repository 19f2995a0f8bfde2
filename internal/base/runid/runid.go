// Package runid makes the ids of runs.
package runid

import (
	"crypto/rand"
	"encoding/hex"
)

// New returns a random id that is safe in file names and URLs.
func New() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}
