package files

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"regexp"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

var errJournal = errors.New("it is the journal of this run, which the file tools do not touch; go on without it")

// subAgentSuffix is what a sub-agent's run id adds to its parent's: -STEP.INDEX.
var subAgentSuffix = regexp.MustCompile(`(-\d+\.\d+)+$`)

// ownJournal reports whether a file is the journal of this run, or of a parent or
// sub-agent of it. Such a file holds results as they were before a guard redacted
// them, and each search of it would find the searches before. It is known by its
// first record, so that it is hidden under any name and from any driver.
func (c *call) ownJournal(name string) bool {
	f, _, err := c.open(name, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	return c.holdsOwnJournal(f)
}

// holdsOwnJournal is ownJournal for a file that is open. It leaves the file's offset alone.
func (c *call) holdsOwnJournal(f *os.File) bool {
	id := journalRunID(io.NewSectionReader(f, 0, maxRewrite))
	return id != "" && subAgentSuffix.ReplaceAllString(id, "") == subAgentSuffix.ReplaceAllString(c.inv.RunID, "")
}

// journalRunID returns the id in a journal's first record, or "" for another file.
func journalRunID(r io.Reader) string {
	const headerSize = 64
	buffered := bufio.NewReaderSize(r, headerSize)
	if head, _ := buffered.Peek(headerSize); !bytes.Contains(head, []byte(`"agentfsm-journal"`)) {
		return ""
	}
	var header struct{}
	var first struct {
		Config struct {
			RunID string `json:"run_id"`
		} `json:"config"`
	}
	dec := json.NewDecoder(text.NewReader(buffered))
	if dec.Decode(&header) != nil || dec.Decode(&first) != nil {
		return ""
	}
	return first.Config.RunID
}
