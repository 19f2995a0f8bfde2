//go:build unix

package journal_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

func TestALostFileStopsTheRunBeforeItsNextSideEffect(t *testing.T) {
	for name, c := range map[string]struct {
		harm  func(path string) error
		saved bool
	}{
		"deleted":            {os.Remove, true},
		"its folder deleted": {func(path string) error { return os.RemoveAll(filepath.Dir(path)) }, true},
		"moved":              {func(path string) error { return os.Rename(path, path+".old") }, true},
		"replaced by a copy": {func(path string) error {
			data, err := os.ReadFile(path)
			return errors.Join(err, os.Remove(path), os.WriteFile(path, data, 0o600))
		}, true},
		"overwritten": {func(path string) error { return os.WriteFile(path, []byte(journalfile.Header), 0o600) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "run.jsonl")
			t.Setenv("TMPDIR", t.TempDir())
			calls := 0
			work := tools.New("work", "", func(context.Context, struct{}) (string, error) {
				calls++
				if calls == 1 {
					must(t, c.harm(path))
				}
				return "ok", nil
			})
			model := llmtest.Script(llmtest.Call("work", "{}"), llmtest.Call("work", "{}"), llmtest.Say("done"), llmtest.Say("done"), llmtest.Say("done"))
			agent, err := fsm.NewAgent(model, fsm.WithTools(work))
			must(t, err)
			j, err := journal.Create(path)
			must(t, err)
			_, err = agent.Run(t.Context(), "go", fsm.WithJournal(j))
			must(t, j.Close())
			lost, ok := errors.AsType[*journalfile.LostError](err)
			if !ok || !errors.Is(err, fsm.ErrJournal) || calls != 1 || (lost.Saved != "") != c.saved {
				t.Fatalf("%d calls, and the error %v", calls, err)
			}
			if !c.saved {
				return
			}
			j, err = journal.Open(lost.Saved)
			must(t, err)
			_, err = agent.Resume(t.Context(), j)
			if must(t, errors.Join(err, j.Close())); calls != 2 {
				t.Errorf("%d calls in all", calls)
			}
		})
	}
}
