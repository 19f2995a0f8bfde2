package journaltest

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
)

func TestFile(t *testing.T) {
	dir := t.TempDir()
	Run(t, func(t *testing.T, runID string) fsm.Journal {
		path := filepath.Join(dir, runID+".jsonl")
		j, err := journal.Create(path)
		if errors.Is(err, fs.ErrExist) {
			j, err = journal.Open(path)
		}
		must(t, err)
		return j
	})
}

func TestMemoryJournal(t *testing.T) {
	earlier := map[string]*fsm.MemoryJournal{}
	Run(t, func(t *testing.T, runID string) fsm.Journal {
		j := new(fsm.MemoryJournal)
		if earlier[runID] != nil {
			data, err := json.Marshal(earlier[runID])
			must(t, err)
			must(t, json.Unmarshal(data, j))
		}
		earlier[runID] = j
		return j
	})
}
