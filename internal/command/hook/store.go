package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/filelock"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/base/wholefile"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/transitions"
)

// A run keeps these files in the folder of journals:
//
//	ID.jsonl            its journal
//	.hooks/ID/state     its memory, and the lock that makes events take turns
//	.hooks/ID/HASH      the registry's entry for the file whose path has that hash
//
// An event reads only the state and the entry that it needs, so its cost does not
// grow with the run. Both can be lost: the machine is then built from the journal
// again, and the model has to read a file once more before it writes it.

// lockWait is well below the time after which a client gives up on a hook, and
// lets the call run unjudged.
const lockWait = 20 * time.Second

// memory is what one event leaves for the next. It is bounded.
type memory struct {
	// Machine is the machine's state once the journal had JournalSize bytes.
	Machine     json.RawMessage `json:"machine"`
	JournalSize int64           `json:"journal_size"`
	Setup       string          `json:"setup"` // a hash of the latest config
	Dir         string          `json:"dir"`   // the top of the project in which the session began
	Turn        string          `json:"turn"`  // the client's id of the latest prompt
	Time        time.Time       `json:"time"`  // of the latest record
	Halt        string          `json:"halt"`  // why a guard has ended the turn

	Open     []openCall `json:"open"`
	Recorded []string   `json:"recorded"` // the ids of the latest calls in the journal
	Batched  bool       `json:"batched"`  // the client has sent a batch
	Owed     []string   `json:"owed"`     // notices that the model is yet to get

	// Gemini CLI sends our Nudge back as a prompt, and its Answers again with the next.
	Nudge   string `json:"nudge"`
	Answers string `json:"answers"`
}

// note takes from a record what the memory keeps of it.
func (m *memory) note(rec fsm.Record) {
	m.Time = rec.Time
	if rec.Kind == fsm.EventPrompt {
		m.Halt = ""
	}
	for _, v := range rec.Verdicts {
		switch {
		case v.Ignored:
		case v.Action == guards.Halt:
			m.Halt = fmt.Sprintf("agentfsm halted the run (%s): %s. A new prompt lifts the halt.", rec.Reason, text.Line(rec.Cause))
		case v.Action == guards.Finish && v.Hook == transitions.ResultHook:
			m.Halt = fmt.Sprintf("agentfsm ended the turn, and the last answer stands: %s. A new prompt lifts the halt.", text.Line(v.Cause))
		}
	}
}

// store is a run's files while its lock is held. As an [fsm.Journal] it holds the
// records back until save, so that a step is written whole.
type store struct {
	memory
	journalPath string
	side        string
	state       *os.File
	unsaved     bytes.Buffer
}

// openStore waits for the run's lock. The caller closes the store.
func openStore(ctx context.Context, folder, id string) (*store, error) {
	s := &store{journalPath: journalfile.Path(folder, id), side: filepath.Join(folder, journalfile.HookFolder, id)}
	err := os.MkdirAll(s.side, 0o700)
	if err != nil {
		return nil, err
	}
	s.state, err = os.OpenFile(filepath.Join(s.side, "state"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := filelock.Wait(ctx, s.state, lockWait); err != nil {
		s.close()
		return nil, fmt.Errorf("%s: %w", s.state.Name(), err)
	}
	return s, nil
}

func (s *store) close() { _ = s.state.Close() } // save has reported any failure to write

// load returns the run's session, which has no records if the run is new.
func (s *store) load(ctx context.Context) (*fsm.Session, error) {
	session := fsm.NewSession(s)
	info, err := os.Stat(s.journalPath)
	if errors.Is(err, fs.ErrNotExist) {
		return session, nil
	}
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(s.state)
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(data, &s.memory) == nil && s.JournalSize == info.Size() && session.Machine().UnmarshalJSON(s.Machine) == nil {
		return session, nil
	}
	// A hook was killed between its two writes, or someone changed a file.
	s.memory = memory{}
	records, err := s.Records(ctx)
	if err != nil {
		return nil, err
	}
	// Written anew, the journal loses a torn last line.
	for _, rec := range records {
		s.note(rec)
		if err := s.Append(ctx, rec); err != nil {
			return nil, err
		}
	}
	if err := wholefile.Replace(s.journalPath, s.unsaved.Bytes(), info.Mode().Perm()); err != nil {
		return nil, err
	}
	s.JournalSize = int64(s.unsaved.Len())
	s.unsaved.Reset()
	return session, session.Load(records)
}

// save writes the new records, and then the memory. It does not wait for the disk:
// no call is ever run from this journal, so a power cut cannot repeat one.
func (s *store) save(machine *fsm.Machine) error {
	if s.unsaved.Len() > 0 {
		file, err := os.OpenFile(s.journalPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		written, err := s.unsaved.WriteTo(file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		s.JournalSize += written
	}
	var err error
	s.Machine, err = machine.MarshalJSON()
	if err != nil {
		return err
	}
	data, err := json.Marshal(s.memory)
	if err != nil {
		return err
	}
	_, err = s.state.WriteAt(data, 0)
	return errors.Join(err, s.state.Truncate(int64(len(data))))
}

// Append implements [fsm.Journal].
func (s *store) Append(_ context.Context, rec fsm.Record) error {
	if rec.Seq == 1 {
		s.unsaved.WriteString(journalfile.Header)
	}
	return journalfile.Encode(&s.unsaved, rec)
}

// Records implements [fsm.Journal], for the records that have been saved.
func (s *store) Records(ctx context.Context) ([]fsm.Record, error) {
	file, err := journal.OpenReadOnly(s.journalPath)
	if err != nil {
		return nil, err
	}
	records, err := file.Records(ctx)
	return records, errors.Join(err, file.Close())
}

// Child implements [fsm.Journal].
func (s *store) Child(context.Context, int, int) (fsm.Journal, error) {
	return nil, errors.New("a client does not say which call a sub-agent belongs to")
}
