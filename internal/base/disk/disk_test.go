package disk_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/agentfsm/agentfsm/internal/base/argument"
	"github.com/agentfsm/agentfsm/internal/base/disk"
)

func TestAPatternHoldsThroughLinks(t *testing.T) {
	top := t.TempDir()
	root := filepath.Join(top, "linked")
	for _, dir := range []string{"real/private/deep", "real/docs"} {
		if err := os.MkdirAll(filepath.Join(top, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, link := range [][2]string{
		{"linked", "real"}, {"real/current", "private"}, {"real/deep", "private/deep"}, {"real/docs/out", "../private"},
		{"real/dangling", "current/new.txt"}, {"real/loop", "loop/loop"}, {"real/docs/same", "."},
	} {
		if err := os.Symlink(link[1], filepath.Join(top, link[0])); err != nil {
			t.Skip("there are no symbolic links here:", err)
		}
	}
	read := func(path string) argument.Args {
		args, _ := json.Marshal(map[string]string{"path": path})
		return argument.Read(string(args), disk.Look(root, string(args)))
	}
	for _, expr := range []string{"^private/", "/private/", "^" + root + "/private/", "^" + top + "/real/private/"} {
		deny, _ := argument.Compile("path", expr)
		for path, want := range map[string]bool{
			"private": true, "./private/": true, "current/a": true, "current/new/a": true, root + "/current": true, "deep/../a": true,
			"deep/../current/a": true, "dangling": true, "../linked/private/a": true, "docs/out/a": true,
			"docs/a": false, "privates": false, "loop/a": false, ".": false,
		} {
			if got := deny.MayMatch(read(path)); got != want {
				t.Errorf("%s on %s: got %v", expr, path, got)
			}
		}
	}
	for _, expr := range []string{"docs/.*", root + "/docs/.*"} {
		allow, _ := argument.Compile("path", expr)
		for path, want := range map[string]bool{"docs/a": true, root + "/docs/a": true, "docs/same/a": true, "docs/out/a": false, "/docs/a": false, "a": false} {
			if got := allow.MustMatch(read(path)); got != want {
				t.Errorf("allow %s on %s: got %v", expr, path, got)
			}
		}
	}
	if allow, _ := argument.Compile("path", ".*/real/.*"); allow.MustMatch(read("a")) {
		t.Error("a folder above the root allows what is in it")
	}
}
