package journal_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
)

func TestAFolderNoticesAFileThatWasDeletedOrReplaced(t *testing.T) {
	// The older copy is padded, so that its size does not give it away.
	older := func(whole string) string {
		return strings.Join(strings.SplitAfter(whole, "\n")[:2], "") + strings.Repeat(" ", len(whole))
	}
	for name, c := range map[string]struct {
		replacement func(whole string) string
		goesOn      bool
	}{
		"emptied":       {func(string) string { return "" }, false},
		"an older copy": {older, false},
		"saved by an editor": {func(whole string) string {
			return "\ufeff" + strings.TrimSpace(strings.ReplaceAll(whole, "\n", "\r\n"))
		}, true},
	} {
		dir := t.TempDir()
		j, path := journal.Folder(dir).Journal("run"), filepath.Join(dir, "run.jsonl")
		add := func(seq int) error { return j.Append(t.Context(), fsm.Record{Seq: seq}) }
		err := errors.Join(add(1), add(2))
		whole, readErr := os.ReadFile(path)
		err = errors.Join(err, readErr, os.WriteFile(path+".new", []byte(c.replacement(string(whole))), 0o600), os.Rename(path+".new", path))
		if err != nil {
			t.Fatal(err)
		}
		if err := add(3); (err == nil) != c.goesOn {
			t.Errorf("%s: appending gave %v", name, err)
		}
		if records, err := j.Records(t.Context()); err != nil || (len(records) == 3) != c.goesOn {
			t.Errorf("%s: %d records, %v", name, len(records), err)
		}
	}
}

func TestAnOlderJournalGetsTodaysVersionWithItsNextRecord(t *testing.T) {
	const record = `{"seq":1,"kind":"configure","config":{"meta":{"version":"1"},"host":{"version":1}}}` + "\n"
	for _, header := range []string{`{"format":"agentfsm-journal","version":%d}` + "\n", "\ufeff{\r\n  \"version\": %d,\r\n  \"format\": \"agentfsm-journal\"\r\n}\r\n"} {
		dir := t.TempDir()
		j, path := journal.Folder(dir).Journal("run"), filepath.Join(dir, "run.jsonl")
		err := os.WriteFile(path, []byte(fmt.Sprintf(header, 1)+record), 0o600)
		_, readErr := j.Records(t.Context())
		if err := errors.Join(err, readErr); err != nil || !strings.HasPrefix(contentOf(t, path), fmt.Sprintf(header, 1)) {
			t.Fatalf("reading gave %v, and left %s", err, contentOf(t, path))
		}
		if err := j.Append(t.Context(), fsm.Record{Seq: 2}); err != nil || !strings.HasPrefix(contentOf(t, path), fmt.Sprintf(header, fsm.FormatVersion)+record) {
			t.Errorf("appending gave %v, and left %s", err, contentOf(t, path))
		}
	}
}

func TestAFolderAfterACrash(t *testing.T) {
	path, whole := written(t, 0)
	records, _, err := journal.Read(strings.NewReader(whole))
	must(t, err)
	open := func() fsm.Journal { return journal.Folder(filepath.Dir(path)).Journal("run") }
	header := strings.Index(whole, "\n") + 1
	for _, size := range []int{0, 10, header, header + 10, len(whole) - 10, len(whole) - 1} {
		must(t, os.WriteFile(path, []byte(whole[:size]), 0o600))
		left, err := open().Records(t.Context())
		must(t, err)
		for _, rec := range records[len(left):] {
			must(t, open().Append(t.Context(), rec))
		}
		// A record that lacks only its line break is whole.
		if mended := contentOf(t, path); strings.TrimSuffix(mended, "\n")+"\n" != whole {
			t.Errorf("from %d bytes it became %s", size, mended)
		}
	}
	for content, want := range map[string]string{"notes\n": "line 1: this is no agentfsm journal", whole[:header] + "{,}\n": "line 2: the record is damaged"} {
		must(t, os.WriteFile(path, []byte(content), 0o600))
		if err := open().Append(t.Context(), records[0]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
