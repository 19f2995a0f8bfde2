package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/wholefile"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

// A run keeps these files in the folder of journals:
//
//	ID.jsonl            its journal
//	.hooks/ID/session   what it shares with its sub-agents, if it is no sub-agent
//	.hooks/ID/state     its memory
//	.hooks/ID/HASH      the registry's entry for the file whose path has that hash
//
// An event reads only the state and the entry that it needs, so its cost does not
// grow with the run. Both can be lost: the run is then built from the journal
// again, and the model has to read a file once more before it writes it.

// memory is what one event leaves for the next. It is bounded.
type memory struct {
	// Run is the follower's state once the journal had JournalSize bytes.
	Run         json.RawMessage `json:"run"`
	JournalSize int64           `json:"journal_size"`
	Setup       string          `json:"setup"`  // a hash of the latest config
	Warned      string          `json:"warned"` // a hash of the latest warnings
	Dir         string          `json:"dir"`    // the top of the project in which the session began
	Turn        string          `json:"turn"`   // the client's id of the latest prompt
	Time        time.Time       `json:"time"`   // of the latest record
	// Unchecked and Planning say what kind of turn the latest stop ended.
	Unchecked bool `json:"unchecked"`
	Planning  bool `json:"planning"`
	// Asked is set once the user has been asked about the phase that waits.
	Asked bool `json:"asked"`

	Open     []openCall `json:"open"`
	Recorded []string   `json:"recorded"` // the ids of the latest calls in the journal
	Batched  bool       `json:"batched"`  // the client has sent a batch
	Owed     []string   `json:"owed"`     // notices that the model is yet to get
	Recent   recent     `json:"recent"`

	// Gemini CLI sends our Nudge back as a prompt, and its Answers again with the next.
	Nudge   string `json:"nudge"`
	Answers string `json:"answers"`
}

// store is a run's files while its session's lock is held. It holds the records back
// until save, so that a step is written whole.
type store struct {
	memory
	journalPath string
	side        string
	unsaved     bytes.Buffer
}

func sideFolder(folder, id string) string { return filepath.Join(folder, journalfile.HookFolder, id) }

func (s *store) statePath() string { return filepath.Join(s.side, "state") }

// openStore brings a new run to where the one with that id stands, if there is one.
func openStore(folder, id string, run *follow.Run) (*store, error) {
	s := &store{journalPath: journalfile.Path(folder, id), side: sideFolder(folder, id)}
	if err := os.MkdirAll(s.side, 0o700); err != nil {
		return nil, err
	}
	info, err := os.Stat(s.journalPath)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err != nil {
		return nil, err
	}
	data, _ := os.ReadFile(s.statePath()) // a state that cannot be read is lost
	if json.Unmarshal(data, &s.memory) == nil && s.JournalSize == info.Size() && run.UnmarshalJSON(s.Run) == nil {
		return s, nil
	}
	// A hook was killed between its two writes, or someone changed a file.
	s.memory = memory{}
	return s, s.rebuild(run, info.Mode().Perm())
}

// rebuild loads the run from its journal. Written anew, that loses a torn last line.
func (s *store) rebuild(run *follow.Run, mode fs.FileMode) error {
	data, err := os.ReadFile(s.journalPath)
	if err != nil {
		return err
	}
	records, _, err := journal.Read(bytes.NewReader(data))
	if err != nil {
		return fmt.Errorf("%s: %w", s.journalPath, err)
	}
	for i := range records {
		if err := s.add(&records[i]); err != nil {
			return err
		}
	}
	if err := wholefile.Replace(s.journalPath, s.unsaved.Bytes(), mode); err != nil {
		return err
	}
	s.JournalSize = int64(s.unsaved.Len())
	s.unsaved.Reset()
	err = run.Load(records...)
	run.Owed() // the model has had that, or it is too late
	return err
}

func (s *store) add(rec *fsm.Record) error {
	s.Time = rec.Time
	if rec.Seq == 1 {
		s.unsaved.WriteString(journalfile.Header)
	}
	return journalfile.Encode(&s.unsaved, *rec)
}

// save writes the new records, and then the memory. It does not wait for the disk:
// no call is ever run from this journal, so a power cut cannot repeat one.
func (s *store) save(run *follow.Run) (err error) {
	s.Run, err = run.MarshalJSON()
	if err != nil {
		return err
	}
	// Like the journal, the memory holds none of our secrets.
	s.Run = []byte(environ.Secrets().HideJSON(string(s.Run)))
	for i := range s.Open {
		s.Open[i].Call.Args = environ.Secrets().HideJSON(s.Open[i].Call.Args)
	}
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
	state, err := os.OpenFile(s.statePath(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(overwrite(state, s.memory), state.Close())
}

// overwrite makes v the content of a file. It does not empty the file first, since some
// file systems then wait for the disk.
func overwrite[V memory | session](file *os.File, v V) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, 0)
	return errors.Join(err, file.Truncate(int64(len(data))))
}
