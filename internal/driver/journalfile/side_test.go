package journalfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestOnlyOldOrphansAreRemoved(t *testing.T) {
	folder := t.TempDir()
	files := []struct {
		name, content string
		age           time.Duration
		stays         bool
	}{
		{"kept.jsonl", "", 2 * time.Hour, true},
		{".hooks/kept", "", 2 * time.Hour, true},
		{".hooks/gone", "", 2 * time.Hour, false},
		{".hooks/new", "", 0, true},
		{".links/link-1", "kept", 2 * time.Hour, true},
		{".links/link-2", "gone", 2 * time.Hour, false},
		{".links/link-3", "", 0, true},
	}
	for _, f := range files {
		path := filepath.Join(folder, f.name)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(f.content), 0o600),
			os.Chtimes(path, time.Time{}, time.Now().Add(-f.age)))
		if err != nil {
			t.Fatal(err)
		}
	}
	RemoveOrphans(folder)
	for _, f := range files {
		if _, err := os.Stat(filepath.Join(folder, f.name)); (err == nil) != f.stays {
			t.Errorf("%s: got %v, want it to stay: %t", f.name, err, f.stays)
		}
	}
}
