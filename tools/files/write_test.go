package files

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCreate(t *testing.T) {
	r := newRun(t, t.TempDir(), Options{})
	r.gives("create_file", with("a/b/c.txt", "é\r\nno ending"), "Created a/b/c.txt (13 bytes).")
	r.fails("create_file", with("a/b/c.txt", "other"), "already exists")
	r.holds("a/b/c.txt", "é\r\nno ending")
	long := strings.Repeat("n", 250)
	r.ok("create_file", with(long, ""))
	r.ok("append_file", with(long, "x"))
}

func TestEdit(t *testing.T) {
	r := newRun(t, t.TempDir(), Options{})
	const content = "x = 1\n\ty = 2\nx = 1; x = 1\naaa\n"
	r.ok("create_file", with("a", content))
	r.fails("edit_file", change("a", "", "z"), "old_string is empty")
	r.fails("edit_file", change("a", "2\t\ty = 2", "z"), "without the line numbers")
	r.fails("edit_file", change("a", "    y = 2", "z"), "differs only in spaces")
	r.fails("edit_file", change("a", "x = 1", "z"), "occurs 3 times, on lines 1, 3;")
	r.fails("edit_file", change("a", "aa", "z"), "occurs 2 times, on line 4;")
	r.fails("edit_file", change("a", "y", "y"), "are the same")
	r.fails("append_file", with("a", ""), "content is empty")
	r.holds("a", content)
	r.gives("edit_file", change("a", "\ty = 2\n", ""), "Edited a: replaced 1 occurrence, on line 2.")
	r.gives("edit_file", args{"path": "a", "old_string": "x", "new_string": "$1xx", "replace_all": true},
		"Edited a: replaced 3 occurrences, on lines 1, 2.")
	r.holds("a", "$1xx = 1\n$1xx = 1; $1xx = 1\naaa\n")

	r.ok("create_file", with("decomposed", "Zu\u0308rich"))
	r.fails("edit_file", change("decomposed", "Zürich", "Bern"), `"Zu\u0308rich"`)

	r.ok("create_file", with("many", strings.Repeat("x\n", 5000)))
	r.fails("edit_file", change("many", "x", "y"), "5000 times, on lines 1, 2, 3,")
	r.fails("edit_file", change("many", "x", "y"), "19, 20, ...;")
}

func TestAStaleWriteIsRefusedUntilTheFileIsReadAgain(t *testing.T) {
	r := newRun(t, t.TempDir(), Options{})
	r.ok("create_file", with("a", "one\n"))
	save(t, r.path("a"), "one\ntheirs\n")
	r.ok("grep", args{"pattern": "."})
	r.fails("edit_file", change("a", "one", "1"), "has changed")
	r.fails("append_file", with("a", "two\n"), "read it again")
	r.holds("a", "one\ntheirs\n")
	r.ok("read_file", at("a"))
	r.ok("edit_file", change("a", "one", "1"))

	// An editor saves the same bytes as a new file.
	save(t, r.path("saved"), "1\ntheirs\n")
	must(t, os.Rename(r.path("saved"), r.path("a")))
	r.ok("append_file", with("a", "two\n"))
	r.holds("a", "1\ntheirs\ntwo\n")
}

func TestRightsBelongToOneRun(t *testing.T) {
	reader := among(t, map[string]string{"a": "a\n"})
	strict := newRun(t, reader.dir, Options{})
	strict.ok("read_file", at("a"))
	strict.fails("edit_file", change("a", "a", "b"), `files.writable is "created"`)
	strict.fails("append_file", with("a", "b"), `files.writable is "created"`)
	reader.fails("append_file", with("a", "b"), "files.writable")
	reader.ok("read_file", at("a"))

	sameTools := *reader
	sameTools.notes = map[string]string{}
	sameTools.fails("append_file", with("a", "b"), "read it with read_file first")
	reader.ok("append_file", with("a", "b"))
	reader.ok("create_file", with("mine", "x"))
	strict.ok("read_file", at("mine"))
	strict.fails("append_file", with("mine", "b"), "files.writable")
}

func TestADeletedFile(t *testing.T) {
	r := newRun(t, t.TempDir(), Options{})
	r.ok("create_file", with("a", "one"))
	must(t, os.Remove(r.path("a")))
	r.fails("append_file", with("a", "two"), "does not exist")
	r.ok("create_file", with("a", "again"))
	must(t, os.Remove(r.path("a")))
	r.fails("read_file", at("a"), "does not exist")
	save(t, r.path("a"), "theirs")
	r.ok("read_file", at("a"))
	r.fails("append_file", with("a", "two"), "you did not create it")
}

func TestFilesThatAreNotRewritten(t *testing.T) {
	r := among(t, map[string]string{"fixed": "a", "huge": "", "odd": "\xff\xfea\x00b"})
	must(t, os.Chmod(r.path("fixed"), 0o444))
	must(t, os.Truncate(r.path("huge"), maxRewrite+1))
	r.ok("read_file", at("fixed"))
	r.fails("edit_file", change("fixed", "a", "b"), "read-only")
	r.fails("append_file", with("huge", "b"), "64 MiB")
	r.fails("append_file", with("odd", "b"), "damaged UTF-16")
}

func TestAFailedWriteLeavesEverythingAsItWas(t *testing.T) {
	r := newRun(t, t.TempDir(), Options{})
	r.ok("create_file", with("a", "one\n"))
	r.ahead = func() error { return errors.New("disk full") }
	r.fails("append_file", with("a", "two\n"), "disk full")
	r.fails("create_file", with("b", "two\n"), "disk full")
	r.holds("a", "one\n")

	// Someone gets in while the write is being recorded.
	r.ahead = func() error { return os.WriteFile(r.path("a"), []byte("theirs"), 0o644) }
	r.fails("append_file", with("a", "two\n"), "read it again")
	r.holds("a", "theirs")
	r.ahead = func() error { return os.WriteFile(r.path("b"), []byte("theirs"), 0o644) }
	r.fails("create_file", with("b", "two\n"), "already exists")
	r.holds("b", "theirs")
	if entries, _ := os.ReadDir(r.dir); len(entries) != 2 {
		t.Errorf("left behind: %v", entries)
	}
}

// crash makes a call and returns two resumed runs: one that died after the note
// was written ahead, and one that died after the write, before its record.
func crash(t *testing.T, r *run, name string, a args) (early, late *run) {
	t.Helper()
	early, late = newRun(t, t.TempDir(), Options{}), newRun(t, r.dir, Options{})
	r.ahead = func() error {
		early.notes, late.notes = maps.Clone(r.notes), maps.Clone(r.notes)
		return os.CopyFS(early.dir, os.DirFS(r.dir))
	}
	r.ok(name, a)
	return early, late
}

func TestCrashInsideAnEdit(t *testing.T) {
	r := newRun(t, t.TempDir(), Options{})
	r.ok("create_file", with("a", "old\n"))
	early, late := crash(t, r, "edit_file", change("a", "old", "new"))
	early.gives("list_files", nil, "a")
	early.ok("append_file", with("a", "more"))
	early.holds("a", "old\nmore")
	if entries, _ := os.ReadDir(early.dir); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
	save(t, late.path("a"), "theirs\n")
	late.fails("append_file", with("a", "more"), "read it again")
	save(t, late.path("a"), "new\n")
	late.ok("append_file", with("a", "more"))
}

func TestCrashInsideACreate(t *testing.T) {
	crashed := func() (early, late *run) {
		return crash(t, newRun(t, t.TempDir(), Options{}), "create_file", with("a", "mine\n"))
	}
	early, late := crashed()
	late.ok("edit_file", change("a", "mine", "still mine"))
	early.ok("create_file", with("a", "second try"))
	early.ok("append_file", with("a", "more"))

	// The crash fell between the link and the removal of the staged file.
	early, late = crashed()
	left, _ := filepath.Glob(early.path(stagePrefix + "*"))
	must(t, os.Link(left[0], early.path("a")))
	early.ok("append_file", with("a", "more"))
	late.ok("read_file", at("a"))
	late.ok("append_file", with("a", "more"))

	for _, theirs := range []string{"theirs\n", "mine\n"} {
		early, _ = crashed()
		save(t, early.path("a"), theirs)
		early.fails("append_file", with("a", "more"), "you did not create it")
		early.ok("read_file", at("a"))
		early.fails("append_file", with("a", "more"), "you did not create it")
	}
	_, late = crashed()
	save(t, late.path("a"), "theirs\n")
	late.ok("read_file", at("a"))
	late.fails("append_file", with("a", "more"), "you did not create it")
}

// Journals hold these notes, so their format must not change.
func TestNoteFormat(t *testing.T) {
	const (
		a  = "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"
		ab = "fb8e20fc2e4c3f248c60c39bd652f3c1347298bb977b8b4d5903b85055620603"
	)
	r := among(t, nil)
	var got []string
	r.ahead = func() error { got = append(got, r.notes["file:sub/x"]); return nil }
	r.ok("create_file", with("sub/x", "a"))
	_ = r.ahead()
	r.ok("edit_file", change("sub/x", "a", "ab"))
	_ = r.ahead()
	clear(r.notes)
	r.ok("read_file", at("sub/x"))
	_ = r.ahead()
	want := []string{"creating " + a, "created " + a, "created " + a + " " + ab, "created " + ab, "read " + ab}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("got %q, want %q", got, want)
	}
	r.notes["file:sub/x"] = "unheard-of " + ab
	r.fails("append_file", with("sub/x", "c"), "have not read it")
}
