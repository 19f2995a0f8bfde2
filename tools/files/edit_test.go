package files

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func (r *run) refusal(name string, a args) string {
	r.t.Helper()
	out, err := r.call(context.Background(), name, a)
	if err == nil {
		r.t.Fatalf("%s %v gave %q, want an error", name, a, out)
	}
	return err.Error()
}

func everywhere(path, old, text string) args {
	return args{"path": path, "old_string": old, "new_string": text, "replace_all": true}
}

func TestARefusedEditWorksFromTheNextReplyOn(t *testing.T) {
	const content = "a\nb\nx\nc\nd\ne\nx x\nf\nx\n"
	r := among(t, map[string]string{"a": content})
	r.step = 1
	const places = ":\n2\tb\n3\tx\n4\tc\n6\te\n7\tx x\n8\tf\n9\tx\nThe file is not edited yet."
	r.fails("edit_file", everywhere("a", "x", "y"), places)
	r.fails("edit_file", everywhere("a", "x", "y"), places)
	if want := "shown 1 read " + hashOf([]byte(content)); r.notes["file:a"] != want {
		t.Errorf("the note is %q, want %q", r.notes["file:a"], want)
	}
	r.step++
	r.fails("append_file", with("a", "z"), "have not read it")
	r.holds("a", content)
	r.ok("edit_file", everywhere("a", "x", "y"))
	r.holds("a", strings.ReplaceAll(content, "x", "y"))
}

func TestWhatARefusalShowedGoesStale(t *testing.T) {
	r := newRun(t, t.TempDir(), Options{})
	r.ok("create_file", with("a", "one\n"))
	for _, theirs := range []string{"two", "three"} {
		save(t, r.path("a"), "one\n"+theirs)
		r.step++
		r.fails("edit_file", change("a", "one", "1"), "has changed since you last saw it. The edit would change this text:\n1\tone\n2\t"+theirs)
	}
	r.step++
	r.fails("append_file", with("a", "z"), "read it again")
	r.ok("edit_file", change("a", "one", "1"))
	r.ok("append_file", with("a", "z"))
	r.holds("a", "1\nthree\nz")
}

func TestRefusalsThatCountForNothing(t *testing.T) {
	reader := among(t, map[string]string{"a": "private\n", "many": strings.Repeat("x\n", 5000), "wide": strings.Repeat("-", pageSize) + "x"})
	strict := newRun(t, reader.dir, Options{})
	for step := 1; step <= 2; step++ {
		reader.step, strict.step = step, step
		reader.fails("append_file", with("a", "x"), "read_file first")
		reader.fails("edit_file", change("a", "privat3", "x"), "1\tprivate")
		reader.fails("edit_file", everywhere("many", "x", "y"), "read_file first")
		reader.fails("edit_file", change("wide", "x", "y"), "read_file first")
		strict.fails("edit_file", change("a", "private", "x"), "you did not create it")
	}
	if len(reader.notes)+len(strict.notes) > 0 {
		t.Errorf("notes: %v, %v", reader.notes, strict.notes)
	}
}

func TestAnAmbiguousEditOfAnUnreadFileShowsItsPlaces(t *testing.T) {
	r := among(t, map[string]string{"a": "x\ny\nx\ny\n"})
	r.fails("edit_file", change("a", "x\ny", "z"), "replace_all to true:\n1\tx\n2\ty\n3\tx\n4\ty")
	r.step++
	r.ok("edit_file", everywhere("a", "x\ny", "z"))
}

func TestALookAlikeIsSpeltOutSoThatItCanBeCopied(t *testing.T) {
	for _, c := range []struct{ has, old, want string }{
		{"costs 5\u202f€ each", "5 €", `"5\u202f€"`},
		{"say “hi” – it’s", `"hi" - it's`, `"\u201chi\u201d \u2013 it\u2019s"`},
		{`say "hi"`, "“hi”", `"\"hi\""`},
		{"the cafe\u0301.", "the café", `"the cafe\u0301"`},
		{"the café.", "cafe\u0301", `"caf\u00e9"`},
		{"p\u0430ss\u200bword", "password", `"p\u0430ss\u200bword"`},
		{"wait… ﬁne 𝐀", "wait... fine A", `"wait\u2026 \ufb01ne \ud835\udc00"`},
		{"if X {\n\tgo()\n}", "if x {\n    go()", `"if X {\n\tgo()"`},
	} {
		r := among(t, map[string]string{"a": "first\n" + c.has + "\n"})
		r.ok("read_file", at("a"))
		r.fails("edit_file", change("a", c.old, "z"), "on line 2. As a JSON string it is "+c.want)
		var copied string
		must(t, json.Unmarshal([]byte(c.want), &copied))
		r.ok("edit_file", change("a", copied, "z"))
	}
}

func TestAMissingOldStringGetsTheNearestLines(t *testing.T) {
	filler := strings.Repeat("pad ", 500)
	r := among(t, map[string]string{"a": "host: example\nport: 8080\ntimeout: 30\n" + filler + "retries: 5 " + filler})
	for old, want := range map[string]string{
		"port = 8080":             "is:\n2\tport: 8080",
		"port: 8081\ntimeout: 60": "is:\n2\tport: 8080\n3\ttimeout: 30",
		"3\ttimeout: 30":          "is:\n3\ttimeout: 30",
		"retries = 7":             "pad retries: 5 pad",
		"colour: blue":            "nor any text like it",
		" \n\n":                   "nor any text like it",
	} {
		r.fails("edit_file", change("a", old, "z"), want)
	}
}

func TestAMissingPathGetsTheNearestNames(t *testing.T) {
	r := among(t, map[string]string{
		"src/config.yaml": "", "notes.txt": "", "docs/notes.md": "", "other.txt": "", "notes.key": "",
		".gitignore": "build\n", "build/notes.txt": "",
	})
	for missing, want := range map[string]string{
		"config.yml":        `did you mean "src/config.yaml"?`,
		"scr/Config.yaml":   `did you mean "src/config.yaml"?`,
		"ntoes.txt":         `did you mean "notes.txt" or "docs/notes.md"?`,
		r.path("doc/notes"): `did you mean "docs/notes.md" or "notes.txt"?`,
		"doc":               `did you mean "docs/"?`,
		"zebra.txt":         "use list_files to find it",
	} {
		for _, tool := range []string{"read_file", "edit_file", "append_file", "grep", "list_files"} {
			got := r.refusal(tool, args{"path": missing, "content": "x", "old_string": "a", "new_string": "b", "pattern": "."})
			if !strings.HasSuffix(got, fmt.Sprintf("%q: file does not exist; %s", missing, want)) {
				t.Errorf("%s: %s; want %s", tool, got, want)
			}
		}
	}
}
