package files

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSpecs(t *testing.T) {
	want := map[string]string{
		"read_file": "true [path]", "grep": "true [pattern]", "list_files": "true []",
		"create_file": "false [path content]", "append_file": "false [path content]",
		"edit_file": "false [path old_string new_string]",
	}
	r := among(t, nil)
	for name, summary := range want {
		spec := r.tools[name].Spec()
		var schema struct {
			Required   []string
			Properties map[string]struct{ Description string }
		}
		must(t, json.Unmarshal(spec.Schema, &schema))
		if got := fmt.Sprint(spec.ReadOnly, schema.Required); got != summary || spec.Approval || spec.Idempotent {
			t.Errorf("%s: %s, want %s; %+v", name, got, summary, spec)
		}
		for property, p := range schema.Properties {
			if !strings.HasSuffix(p.Description, ".") {
				t.Errorf("%s: %s is described as %q", name, property, p.Description)
			}
		}
	}
}

func TestNewRefusesBadSettings(t *testing.T) {
	r := among(t, map[string]string{"file": ""})
	for _, c := range []struct {
		dir  string
		opts Options
		want string
	}{
		{r.dir, Options{Writable: "all"}, `files.writable is "all"`},
		{r.dir, Options{Allow: []string{"[a"}}, `files.allow: "[a"`},
		{r.path("absent"), Options{}, "absent"},
		{r.path("file"), Options{}, "working folder"},
	} {
		if _, err := New(c.dir, c.opts); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestNoPathLeavesTheRoot(t *testing.T) {
	outer := among(t, map[string]string{"secret": "secret", "root/sub/a": "a", "root-beside/secret": "secret"})
	r := newRun(t, outer.path("root"), Options{Writable: Read})
	symlink(t, "../secret", r.path("relative"))
	symlink(t, outer.path("secret"), r.path("absolute"))
	symlink(t, "..", r.path("up"))
	symlink(t, "../new", r.path("dangling"))
	for _, path := range []string{
		"..", "../secret", "sub/../../secret", "absent/../../secret", "../new", "relative", "absolute", "dangling",
		"up/secret", "up/new/file", outer.path("secret"), outer.path("root-beside/secret"), r.dir + "/../secret",
	} {
		r.refusedByAll(path, "outside the working folder")
	}
	r.gives("grep", args{"pattern": "secret"}, "[No matches.]\n[Skipped 4 symbolic links: absolute, dangling, relative, up]")
	r.gives("list_files", nil, "absolute\ndangling\nrelative\nsub/\nsub/a\nup")
	outer.holds("secret", "secret")
	outer.fails("list_files", at("new"), "does not exist")
}

func TestSpellingsShareAnEntry(t *testing.T) {
	outer := among(t, map[string]string{"root/sub/deep/keep": ""})
	symlink(t, "root", outer.path("alias"))
	r := newRun(t, outer.path("alias"), Options{})
	symlink(t, "sub/a.txt", r.path("link"))
	symlink(t, r.path("sub/a.txt"), r.path("sub/deep/absolute"))
	symlink(t, "sub/deep", r.path("folder"))
	r.ok("create_file", with("sub/a.txt", ""))
	spellings := []string{
		"./sub/a.txt", "sub//a.txt", "sub/deep/../a.txt", "link", "folder/absolute", "folder/../a.txt",
		r.path("sub/a.txt"), outer.path("root/sub/a.txt"),
	}
	for _, path := range spellings {
		r.gives("append_file", with(path, "x\n"), "Appended 1 line to sub/a.txt.")
	}
	r.holds("sub/a.txt", strings.Repeat("x\n", len(spellings)))
	if target, err := os.Readlink(r.path("link")); err != nil || len(r.notes) != 1 {
		t.Errorf("the link is now %q, %v; notes %v", target, err, r.notes)
	}
}

func TestAFileIsCreatedWhereItsLinkLeads(t *testing.T) {
	r := among(t, map[string]string{"sub/deep/keep": ""})
	symlink(t, "sub/deep", r.path("folder"))
	symlink(t, "folder/../new", r.path("link"))
	r.gives("create_file", with("link", "x"), "Created sub/new (1 byte).")
	r.holds("link", "x")
}

func TestAnEndlessPathIsRefused(t *testing.T) {
	among(t, nil).fails("create_file", with(strings.Repeat("./", 3000)+"a", "x"), "the path is too long")
}

func TestSpellingOnDiskWins(t *testing.T) {
	r := among(t, map[string]string{"Notes.txt": "one\n", "other": ""})
	root, err := os.OpenRoot(r.dir)
	must(t, err)
	defer func() { must(t, root.Close()) }()
	info, err := root.Lstat("Notes.txt")
	must(t, err)
	if got := (&call{root: root}).spelling(".", "NOTES.TXT", info); got != "Notes.txt" {
		t.Errorf("got %q", got)
	}

	r.ok("read_file", at("Notes.txt"))
	if _, err := root.Stat("notes.txt"); err == nil {
		r.ok("append_file", with("notes.txt", "two\n"))
		r.holds("Notes.txt", "one\ntwo\n")
		return
	}
	// Where case matters, the same bytes under the other name are another file.
	save(t, r.path("notes.txt"), "one\n")
	r.fails("append_file", with("notes.txt", "two\n"), "have not read it")
}

func TestProtectedNames(t *testing.T) {
	names := []string{
		".env", ".env.local", ".envrc", "app/.ENV", ".envs/prod/db", ".git/config", "vendor/x/.git", "tls/Server.PEM",
		"a.key", "a.p12", "id_rsa", "keys/id_ed25519_work", ".ssh/config", ".netrc", "b.key.",
	}
	r := among(t, map[string]string{"id_rsa.pub": "public", ".gitignore": "", "environment.go": ""})
	for _, name := range names {
		r.refusedByAll(name, "files.allow")
		save(t, r.path(name), "secret")
		r.refusedByAll(name, "files.allow")
	}
	r.gives("grep", args{"pattern": "secret|public"}, "id_rsa.pub:1:public")
	r.gives("list_files", nil, ".gitignore\napp/\nenvironment.go\nid_rsa.pub\nkeys/\ntls/\nvendor/\nvendor/x/")

	symlink(t, ".env", r.path("innocent"))
	symlink(t, ".git", r.path("folder"))
	symlink(t, "id_rsa.pub", r.path(".env.link"))
	for _, name := range []string{"innocent", "folder/config", "folder/hooks/pre-commit", ".env.link"} {
		r.refusedByAll(name, "files.allow")
	}
}

func TestAllowLiftsOnlyWhatItNames(t *testing.T) {
	allowed := []string{".env.example", "app/.env.example", "test/a/b.pem", ".git/HEAD", ".envs/dev/db"}
	refused := []string{".env", "b.pem", ".git/config", ".git/.env.example", ".envs/dev/a.key"}
	dir := t.TempDir()
	r := newRun(t, dir, Options{Allow: []string{".env.example", "./test/**/*.pem", ".git/HEAD", ".envs/", "config"}})
	for _, name := range allowed {
		r.ok("create_file", with(name, "x"))
		r.gives("read_file", at(name), "1\tx")
	}
	for _, name := range refused {
		save(t, filepath.Join(dir, name), "x")
		r.refusedByAll(name, "files.allow")
	}
}

func TestPathsThatAreNoFiles(t *testing.T) {
	r := among(t, map[string]string{"sub/a": "a"})
	r.fails("read_file", at("sub"), "use list_files")
	r.fails("append_file", with("sub", "x"), "is a folder")
	r.fails("create_file", with("sub", "x"), "already exists")
	r.fails("create_file", with("new/", "x"), "names a folder")
	r.fails("create_file", with("", "x"), "path is empty")
	r.fails("create_file", with("sub/a/b", "x"), `cannot create "sub/a/b"`)
	r.fails("create_file", with("a\x00b", "x"), `cannot create "a\x00b"`)
	r.fails("read_file", at("absent"), "use list_files to find it")
	r.fails("edit_file", change("absent/a", "a", "b"), "does not exist")
	symlink(t, "circle", r.path("circle"))
	r.refusedByAll("circle", "circle")
}

func TestCredentialsAndProtectedGlobs(t *testing.T) {
	hidden := []string{
		".npmrc", "a/.docker/config.json", ".kube/config", "prod.ENV", "terraform.tfstate.backup", "home/.config/gh/hosts.yml",
		"Payroll/2026.csv", "a/b.sqlite", "data/private/x", "abs/x",
	}
	content := map[string]string{"config.json": "word", "environment.go": "word", "private/x": "word", "ok.sqlite": "word"}
	for _, name := range hidden {
		content[name] = "word"
	}
	outer := among(t, content)
	symlink(t, "Payroll", outer.path("link"))
	r := newRun(t, outer.dir, Options{Protect: []string{"payroll/", "*.SQLite", "./data/private/**", outer.path("abs")}, Allow: []string{"ok.sqlite"}})
	for _, name := range append(hidden, "link/2026.csv", "a/../Payroll/new", outer.path("a/b.sqlite")) {
		r.refusedByAll(name, "is protected")
	}
	r.gives("grep", args{"pattern": "word"}, "config.json:1:word\nenvironment.go:1:word\nok.sqlite:1:word\nprivate/x:1:word\n[Skipped 1 symbolic link: link]")
	r.gives("list_files", at("data"), "[The folder is empty, or holds only ignored or protected files.]")
}
