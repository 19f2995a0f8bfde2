// Package journal keeps a run's records in a file of JSON Lines: a header with the
// format's version, then one record a line. Every later release reads what this
// one writes.
package journal

import (
	"io"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

// Read reads a journal. A torn last line is dropped, with a warning. Any other
// damage is an error that names the line.
func Read(r io.Reader) (records []fsm.Record, warnings []string, err error) {
	data, err := io.ReadAll(text.NewReader(r))
	if err != nil {
		return nil, nil, err
	}
	// Having a machine apply each record finds damage that is still JSON.
	found, err := new(journalfile.Cursor).Parse(data, fsm.NewMachine().Apply)
	return found.Records, found.Warnings, err
}
