// Package journal keeps a run's records in a file of JSON Lines: a header with the
// format's version, then one record a line. Every later release reads what this
// one writes. A [Store] keeps many runs, and can list and delete them.
package journal

import (
	"io"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

// Read reads a journal. A torn last line is dropped, with a warning. Any other
// damage is an error that names the line.
func Read(r io.Reader) (records []fsm.Record, warnings []string, err error) {
	found, err := journalfile.ReadAll(r)
	return found.Records, found.Warnings, err
}
