// Package journalfile holds what the stores of journals share: how records are
// spelt, read and appended, and where their files go.
package journalfile

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/agentfsm/agentfsm/fsm"
)

// Format is the name that a journal's header gives.
const Format = "agentfsm-journal"

// Header is the first line of a new journal.
var Header = HeaderOf(fsm.FormatVersion)

// HeaderOf returns the first line of a journal in that version of the format.
func HeaderOf(version int) string {
	return fmt.Sprintf(`{"format":%q,"version":%d}`+"\n", Format, version)
}

// Encode writes a record as one line.
func Encode(w io.Writer, rec fsm.Record) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc.Encode(rec)
}
