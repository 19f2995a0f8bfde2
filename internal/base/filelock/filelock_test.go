package filelock

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestALookDoesNotKeepAWriterOut(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	open := func() *os.File {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = file.Close() })
		return file
	}
	// This is a Held that is slow to let go.
	looker := open()
	if err := lock(looker, shared); err != nil || Held(path) {
		t.Fatalf("a look counts as a writer: %v", err)
	}
	time.AfterFunc(20*time.Millisecond, func() { _ = looker.Close() })
	if err := Try(open()); err != nil {
		t.Fatal(err)
	}
	if err := Try(open()); !errors.Is(err, ErrHeld) || !Held(path) {
		t.Errorf("a second writer got %v", err)
	}
}
