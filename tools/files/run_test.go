package files

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/tools"
)

// reporter is what *testing.T and *rapid.T have in common.
type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

type args = map[string]any

// run calls the tools as a driver does, and keeps the notes.
type run struct {
	t     reporter
	id    string
	dir   string
	tools map[string]tools.Tool
	notes map[string]string
	step  int
	// ahead, if set, runs after notes were written ahead and before the write.
	ahead func() error
}

func newRun(t reporter, dir string, opts Options) *run {
	t.Helper()
	list, err := New(dir, opts)
	if err != nil {
		t.Fatalf("%v", err)
	}
	r := &run{t: t, id: "run", dir: dir, tools: map[string]tools.Tool{}, notes: map[string]string{}}
	for _, tool := range list {
		r.tools[tool.Spec().Name] = tool
	}
	return r
}

// among starts a run that may write what it has read, in a folder of these files.
func among(t testing.TB, files map[string]string) *run {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		save(t, filepath.Join(dir, name), content)
	}
	return newRun(t, dir, Options{Writable: Read})
}

func (r *run) fold(notes map[string]string) {
	maps.Copy(r.notes, notes)
	maps.DeleteFunc(r.notes, func(_, value string) bool { return value == "" })
}

func (r *run) call(ctx context.Context, name string, a args) (string, error) {
	raw, _ := json.Marshal(a)
	inv := tools.Invocation{RunID: r.id, Step: r.step, Args: raw, Notes: r.notes}
	if !r.tools[name].Spec().ReadOnly {
		inv.WriteAhead = func(notes map[string]string) error {
			if r.fold(notes); r.ahead != nil {
				return r.ahead()
			}
			return nil
		}
	}
	out, err := r.tools[name].Call(ctx, inv)
	r.fold(out.Notes)
	return out.Text, err
}

func (r *run) ok(name string, a args) string {
	r.t.Helper()
	out, err := r.call(context.Background(), name, a)
	if err != nil {
		r.t.Fatalf("%s: %v", name, err)
	}
	return out
}

func (r *run) gives(name string, a args, want string) {
	r.t.Helper()
	if got := r.ok(name, a); got != want {
		r.t.Fatalf("%s %v gave\n%q, want\n%q", name, a, got, want)
	}
}

// fails also checks that a failed write left the registry alone, unless it
// showed lines of the file.
func (r *run) fails(name string, a args, want string) {
	r.t.Helper()
	before := maps.Clone(r.notes)
	out, err := r.call(context.Background(), name, a)
	if err == nil || !strings.Contains(err.Error(), want) {
		r.t.Fatalf("%s %v gave %q, %v; want an error with %q", name, a, out, err, want)
	}
	showed := name == "edit_file" && strings.Contains(err.Error(), "\t")
	if name != "read_file" && !showed && !maps.Equal(before, r.notes) {
		r.t.Fatalf("a failed %s changed the notes from %v to %v", name, before, r.notes)
	}
}

func (r *run) path(name string) string { return filepath.Join(r.dir, name) }

func (r *run) holds(name, want string) {
	r.t.Helper()
	if got, err := os.ReadFile(r.path(name)); err != nil || string(got) != want {
		r.t.Fatalf("%s holds\n%q (%v), want\n%q", name, got, err, want)
	}
}

func save(t reporter, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func must(t reporter, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func symlink(t *testing.T, target, link string) {
	t.Helper()
	if err := os.Symlink(target, link); err != nil {
		t.Skip("no symbolic links here:", err)
	}
}

func at(path string) args { return args{"path": path} }

func with(path, content string) args { return args{"path": path, "content": content} }

func change(path, old, text string) args {
	return args{"path": path, "old_string": old, "new_string": text}
}

// refusedByAll expects every tool to turn path down.
func (r *run) refusedByAll(path, want string) {
	r.t.Helper()
	for name := range r.tools {
		r.fails(name, args{"path": path, "content": "x", "old_string": "secret", "new_string": "x", "pattern": "."}, want)
	}
}
