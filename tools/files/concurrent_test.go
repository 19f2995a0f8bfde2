package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/internal/base/registry"
)

// agent is a run beside a naive model of what it may do.
type agent struct {
	*run
	writable string
	created  map[string]bool
	seen     map[string]string
}

// world is two agents and an outside writer in one folder. Every write adds a
// line of its own, and disk is what the files hold if none is lost.
type world struct {
	dir    string
	agents []*agent
	disk   map[string]string
	writes int
}

func (w *world) line() string {
	w.writes++
	return fmt.Sprintf("<%d>\n", w.writes)
}

func (w *world) pick(t *rapid.T) (*agent, string) {
	return w.agents[rapid.IntRange(0, 1).Draw(t, "agent")], rapid.SampledFrom([]string{"a", "b"}).Draw(t, "file")
}

func (w *world) read(t *rapid.T) {
	a, name := w.pick(t)
	if content, ok := w.disk[name]; ok {
		a.ok("read_file", args{"path": "./" + name, "limit": 1})
		a.seen[name] = content
		return
	}
	a.fails("read_file", at(name), "does not exist")
	delete(a.seen, name)
	delete(a.created, name)
}

func (w *world) create(t *rapid.T) {
	a, name := w.pick(t)
	line := w.line()
	if _, ok := w.disk[name]; ok {
		a.fails("create_file", with(name, line), "already exists")
		return
	}
	a.ok("create_file", with(name, line))
	w.disk[name], a.seen[name], a.created[name] = line, line, true
}

func (w *world) write(t *rapid.T) {
	a, name := w.pick(t)
	line := w.line()
	content, exists := w.disk[name]
	view, seen := a.seen[name]
	tool, in, next := "append_file", with(name, line), content+line
	if seen && rapid.Bool().Draw(t, "edit") {
		// The whole view is replaced, as by an agent that trusts its memory.
		tool, in, next = "edit_file", change(name, view, line+view), line+view
	}
	switch {
	case !exists:
		a.fails(tool, in, "does not exist")
	case !seen, a.writable == registry.Created && !a.created[name]:
		a.fails(tool, in, "files.writable")
	case view != content:
		// All calls are of one reply, so what a refusal shows counts for none.
		if got := a.refusal(tool, in); !strings.Contains(got, "has changed") && !strings.Contains(got, "have not read") {
			t.Fatalf("refused with %q", got)
		}
	case rapid.IntRange(0, 3).Draw(t, "overtaken") == 3:
		a.ahead = func() error { w.save(t, name, content+w.line()); return nil }
		a.fails(tool, in, "read it again")
		a.ahead = nil
	default:
		a.ok(tool, in)
		w.disk[name], a.seen[name] = next, next
	}
}

func (w *world) save(t *rapid.T, name, content string) {
	save(t, filepath.Join(w.dir, name), content)
	w.disk[name] = content
}

func (w *world) outside(t *rapid.T) {
	_, name := w.pick(t)
	content, exists := w.disk[name]
	switch action := rapid.SampledFrom([]string{"add", "save again", "delete"}).Draw(t, "action"); {
	case !exists, action == "add":
		w.save(t, name, content+w.line())
	case action == "save again":
		w.save(t, name, content)
	default:
		must(t, os.Remove(filepath.Join(w.dir, name)))
		delete(w.disk, name)
	}
}

func (w *world) check(t *rapid.T) {
	for name, content := range w.disk {
		w.agents[0].holds(name, content)
	}
	if entries, _ := os.ReadDir(w.dir); len(entries) != len(w.disk) {
		t.Fatalf("the folder holds %v", entries)
	}
}

func TestTwoAgentsAndAnOutsideWriterLoseNothing(t *testing.T) {
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(base, "")
		must(t, err)
		w := &world{dir: dir, disk: map[string]string{}}
		for range 2 {
			writable := rapid.SampledFrom([]string{Read, registry.Created}).Draw(t, "writable")
			w.agents = append(w.agents, &agent{newRun(t, dir, Options{Writable: writable}), writable, map[string]bool{}, map[string]string{}})
		}
		t.Repeat(map[string]func(*rapid.T){"read": w.read, "create": w.create, "write": w.write, "outside": w.outside, "": w.check})
	})
}

// appendLine does what a model is told to: read again until the write goes through.
func (r *run) appendLine(ctx context.Context, path, line string) error {
	for {
		if _, err := r.call(ctx, "read_file", at(path)); err != nil {
			return err
		}
		if _, err := r.call(ctx, "append_file", with(path, line)); !errors.Is(err, registry.ErrStale) {
			return err
		}
	}
}

func (r *run) holdsLines(name string, want []string) {
	r.t.Helper()
	data, err := os.ReadFile(r.path(name))
	must(r.t, err)
	if got := strings.Fields(string(data)); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		r.t.Fatalf("%d of %d lines are there: %q", len(got), len(want), got)
	}
}

func Test64GoroutinesAppendToOneFile(t *testing.T) {
	outer := among(t, map[string]string{"sub/log": ""})
	var wg sync.WaitGroup
	var want []string
	for i := range 64 {
		// Half of them come through a nested root.
		r, path := newRun(t, outer.dir, Options{Writable: Read}), "sub/log"
		if i%2 == 1 {
			r, path = newRun(t, outer.path("sub"), Options{Writable: Read}), "log"
		}
		line := fmt.Sprint("line", i)
		want = append(want, line)
		wg.Go(func() {
			if err := r.appendLine(t.Context(), path, line); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	outer.holdsLines("sub/log", want)
}

func TestOneOfManyCreatesWins(t *testing.T) {
	dir := t.TempDir()
	var wg sync.WaitGroup
	var winners atomic.Int32
	for range 16 {
		r := newRun(t, dir, Options{})
		wg.Go(func() {
			if _, err := r.call(t.Context(), "create_file", with("x/y/a", "same")); err == nil {
				winners.Add(1)
			} else if !errors.Is(err, errExists) || len(r.notes) > 0 {
				t.Errorf("%v; notes %v", err, r.notes)
			}
		})
	}
	if wg.Wait(); winners.Load() != 1 {
		t.Errorf("%d runs created the file", winners.Load())
	}
}

func TestNestedRootsShareALockThatCanBeGivenUpOn(t *testing.T) {
	outer := among(t, nil)
	outer.ok("create_file", with("sub/a", "one\n"))
	inner := newRun(t, outer.path("sub"), Options{Writable: Read})
	outer.ahead = func() error {
		// Readers do not wait, and see the whole of the old file.
		inner.gives("read_file", at("a"), "1\tone")
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		if _, err := inner.call(ctx, "append_file", with("a", "x")); err == nil || !strings.Contains(err.Error(), "another write") {
			t.Errorf("got %v", err)
		}
		return nil
	}
	outer.ok("append_file", with("sub/a", "two\n"))
	inner.holds("a", "one\ntwo\n")
}
