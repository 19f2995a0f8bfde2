package hook

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/filelock"
)

// lockWait is well below the time after which a client gives up on a hook, and
// lets the call run unjudged.
const lockWait = 20 * time.Second

// session is what the agent of a client's session shares with its sub-agents. The lock
// of its file makes all of their events take turns. If the file is lost, checks bind
// the turn, and the transcripts are read again.
type session struct {
	Changes changes `json:"changes"`
	// Notification is the client's id of the latest turn that no user began.
	Notification string `json:"notification,omitempty"`
	// Halt says why a rule has halted a sub-agent, and with it the session.
	Halt string `json:"halt,omitempty"`
	// Heard has the id of each sub-agent's run, and whether the top run knows all that it did.
	Heard map[string]bool `json:"heard"`
	// Scripts holds, for each check, the files that it executed when the session first had it.
	Scripts map[string][]string `json:"scripts,omitempty"`
	Meter   meter               `json:"meter,omitzero"`

	file *os.File
}

// openSession waits for the lock of the session whose top run has that side folder.
// The caller closes the session.
func openSession(ctx context.Context, side string) (*session, error) {
	if err := os.MkdirAll(side, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(side, "session"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	s := &session{file: file, Heard: map[string]bool{}}
	if err := filelock.Wait(ctx, file, lockWait); err != nil {
		s.close()
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	if data, err := io.ReadAll(file); err != nil || json.Unmarshal(data, s) != nil {
		s = &session{file: file, Heard: map[string]bool{}}
	}
	return s, nil
}

func (s *session) close() { _ = s.file.Close() } // save has reported any failure to write

func (s *session) save() error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return endWith(s.file, 0, data)
}
