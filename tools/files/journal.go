package files

import (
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
	head := make([]byte, 64)
	_, _ = f.ReadAt(head, 0) // A file that is too short lacks the mark.
	if !bytes.Contains(head, []byte(`"agentfsm-journal"`)) {
		return false
	}
	var header struct{}
	var first struct {
		Config struct {
			RunID string `json:"run_id"`
		}
	}
	dec := json.NewDecoder(text.NewReader(io.LimitReader(f, maxRewrite)))
	if dec.Decode(&header) != nil || dec.Decode(&first) != nil || first.Config.RunID == "" {
		return false
	}
	return subAgentSuffix.ReplaceAllString(first.Config.RunID, "") == subAgentSuffix.ReplaceAllString(c.inv.RunID, "")
}
