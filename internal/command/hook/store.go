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
//	.hooks/ID/history   the entries of the history that conditions ask about
//	.hooks/ID/HASH      the registry's entry for the file whose path has that hash
//
// An event reads only the state and the entry that it needs, so without conditions its
// cost does not grow with the run. All but the journal can be lost: the run is then built
// from that again, and the model has to read a file once more before it writes it.

// memory is what one event leaves for the next. It is bounded.
type memory struct {
	// Run is the follower's state once the journal had JournalSize bytes.
	Run         json.RawMessage `json:"run"`
	JournalSize int64           `json:"journal_size"`
	// Run leaves out the entries of its history. There are so many, of that size in all.
	Entries     int   `json:"entries"`
	EntriesSize int64 `json:"entries_size"`

	Setup  string    `json:"setup"`  // a hash of the latest config
	Warned string    `json:"warned"` // a hash of the latest warnings
	Dir    string    `json:"dir"`    // the top of the project in which the session began
	Turn   string    `json:"turn"`   // the client's id of the latest prompt
	Time   time.Time `json:"time"`   // of the latest record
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
	run         *follow.Run
	journalPath string
	side        string
	unsaved     bytes.Buffer
}

func sideFolder(folder, id string) string { return filepath.Join(folder, journalfile.HookFolder, id) }

func (s *store) statePath() string { return filepath.Join(s.side, "state") }

func (s *store) historyPath() string { return filepath.Join(s.side, "history") }

// openStore returns the run with that id as it stands, which has no records if it is new.
func openStore(folder, id string, host follow.Host) (*store, error) {
	s := &store{run: host.NewRun(), journalPath: journalfile.Path(folder, id), side: sideFolder(folder, id)}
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
	if json.Unmarshal(data, &s.memory) == nil && s.JournalSize == info.Size() && s.restore() == nil {
		return s, nil
	}
	// A hook was killed between its two writes, or someone changed a file.
	s.memory = memory{}
	s.run = host.NewRun()
	return s, s.rebuild(info.Mode().Perm())
}

func (s *store) restore() error {
	if err := s.run.UnmarshalJSON(s.Run); err != nil || s.Entries == 0 {
		return err
	}
	packed, err := os.ReadFile(s.historyPath())
	if err != nil {
		return err
	}
	h := s.run.Machine().History()
	*h, err = h.WithPacked(string(packed))
	if err == nil && h.Len() != s.Entries {
		return errors.New("the history is not that of the state")
	}
	return err
}

func (s *store) records() ([]fsm.Record, error) {
	data, err := os.ReadFile(s.journalPath)
	if err != nil {
		return nil, err
	}
	records, _, err := journal.Read(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.journalPath, err)
	}
	return records, nil
}

// rebuild loads the run from its journal. Written anew, that loses a torn last line.
func (s *store) rebuild(mode fs.FileMode) error {
	records, err := s.records()
	if err != nil {
		return err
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
	err = s.run.Load(records...)
	s.run.Owed() // the model has had that, or it is too late
	return err
}

func (s *store) add(rec *fsm.Record) error {
	s.Time = rec.Time
	if rec.Shared != nil && rec.Shared.Whole != nil {
		s.Entries = 0 // They are all written anew.
		s.EntriesSize = 0
	}
	if rec.Seq == 1 {
		s.unsaved.WriteString(journalfile.Header)
	}
	return journalfile.Encode(&s.unsaved, *rec)
}

// save writes the new records, and then the memory. It does not wait for the disk:
// no call is ever run from this journal, so a power cut cannot repeat one. Like the
// journal, the other files hold none of our secrets.
func (s *store) save() error {
	hide := environ.Secrets().HideJSON
	h := s.run.Machine().History()
	entries := h.Pack(s.Entries, hide)
	rest := s.run.Clone()
	*rest.Machine().History() = h.WithoutEntries()
	state, err := rest.MarshalJSON()
	if err != nil {
		return err
	}
	if err := errors.Join(writeAt(s.journalPath, s.JournalSize, s.unsaved.Bytes()), writeAt(s.historyPath(), s.EntriesSize, entries)); err != nil {
		return err
	}
	s.JournalSize += int64(s.unsaved.Len())
	s.EntriesSize += int64(len(entries))
	s.Entries = h.Len()
	s.Run = []byte(hide(string(state)))
	for i := range s.Open {
		s.Open[i].Call.Args = hide(s.Open[i].Call.Args)
	}
	data, err := json.Marshal(s.memory)
	if err != nil {
		return err
	}
	return writeAt(s.statePath(), 0, data)
}

// writeAt makes a file end with data, if there is any, from an offset on. It never
// empties the file first, since some file systems then wait for the disk.
func writeAt(path string, offset int64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(endWith(file, offset, data), file.Close())
}

func endWith(file *os.File, offset int64, data []byte) error {
	_, err := file.WriteAt(data, offset)
	return errors.Join(err, file.Truncate(offset+int64(len(data))))
}
