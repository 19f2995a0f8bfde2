// Package journalfile holds what the stores of journals share: how records are
// spelt, read and appended, and where their files go.
package journalfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/environ"
)

// Format is the name that a journal's header gives.
const Format = "agentfsm-journal"

// Header is the first line of a new journal.
var Header = HeaderOf(fsm.FormatVersion)

// HeaderOf returns the first line of a journal in that version of the format.
func HeaderOf(version int) string {
	return fmt.Sprintf(`{"format":%q,"version":%d}`+"\n", Format, version)
}

// Encode writes each record as one line, without the values of this process's secret
// variables. A session has masked them already, but a follower decides on the real text.
func Encode(w io.Writer, records ...fsm.Record) error {
	for _, rec := range records {
		var line strings.Builder
		enc := json.NewEncoder(&line)
		enc.SetEscapeHTML(false)
		if err := enc.Encode(rec); err != nil {
			return err
		}
		if _, err := io.WriteString(w, environ.Secrets().HideJSON(line.String())); err != nil {
			return err
		}
	}
	return nil
}

// WriteFile writes a whole journal, in place of any file at path.
func WriteFile(path string, records []fsm.Record) error {
	lines := bytes.NewBufferString(Header)
	if err := Encode(lines, records...); err != nil {
		return err
	}
	return os.WriteFile(path, lines.Bytes(), 0o600)
}
