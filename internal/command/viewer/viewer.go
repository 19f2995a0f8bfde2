// Package viewer shows runs in a browser: as a page served on loopback, which
// follows them as they are written and replays them under any policy, or as one
// self-contained file.
//
// The front end is in web/, and web/types.d.ts describes what this package sends it.
package viewer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/filelock"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/internal/transcript"
	"github.com/agentfsm/agentfsm/replay"
)

// Viewer holds the runs under some paths. Its handler is safe for concurrent use.
type Viewer struct {
	// Good says which runs succeeded. It may be set until the viewer is served.
	Good summary.Label

	paths []string
	stdin io.Reader
	// policy is what the user set, unresolved. The form's changes lie over it.
	policy guards.Policy

	mu       sync.Mutex
	files    map[string]*file // by their cleaned paths
	runs     []*run           // in the order of the input
	problems []string
	// revision grows whenever the runs change. It starts from the clock, so that
	// a page which outlives its server takes all that the next one has for new.
	revision int64
	nextLook time.Time
}

// Open reads the runs under paths, which are files, folders or "-" for stdin, and
// those of their sub-agents. It fails only if ctx ends: see [Viewer.Contents].
func Open(ctx context.Context, paths []string, stdin io.Reader, p guards.Policy) (*Viewer, error) {
	v := &Viewer{paths: paths, stdin: stdin, policy: p, revision: time.Now().UnixMilli()}
	return v, v.look(ctx)
}

// Contents returns each run's meta, each file that gave a run or could not be read, and
// what is wrong with the input that gave none. It is for use before the viewer is served.
func (v *Viewer) Contents() (metas []map[string]json.RawMessage, sources, problems []string) {
	for _, r := range v.runs {
		metas = append(metas, r.Meta)
	}
	for _, f := range v.files {
		if len(f.runs)+len(f.problems) > 0 {
			sources = append(sources, f.Path)
		}
	}
	return metas, sources, v.problems
}

// shortestRest is the least time between two looks at the disk.
const shortestRest = 250 * time.Millisecond

// refresh looks at the disk again, but spends at most a fifth of its time on that.
func (v *Viewer) refresh(ctx context.Context) error {
	start := time.Now()
	if start.Before(v.nextLook) {
		return nil
	}
	// A look that each new request cut short might never end.
	err := v.look(context.WithoutCancel(ctx))
	v.nextLook = time.Now().Add(max(shortestRest, 4*time.Since(start)))
	return err
}

// look reads the files that are new or have changed, and forgets those that are gone.
func (v *Viewer) look(ctx context.Context) error {
	found, problems := v.walk()
	files := make(map[string]*file, len(found))
	var runs []*run
	for len(found) > 0 {
		round, err := v.read(ctx, found, files)
		if err != nil {
			return err
		}
		found = nil
		for _, f := range round {
			runs = append(runs, f.runs...)
			problems = append(problems, f.problems...)
			found = append(found, f.subAgentFiles()...)
		}
	}
	next := v.revision + 1
	changed := !slices.Equal(runs, v.runs) || !slices.Equal(problems, v.problems)
	for _, r := range runs {
		if r.noticeWriter() || r.revision == 0 {
			r.revision = next
			changed = true
		}
	}
	if changed {
		v.revision = next
	}
	v.files = files
	v.runs = runs
	v.problems = problems
	return nil
}

func (v *Viewer) walk() (found []transcript.File, problems []string) {
	for f, err := range transcript.Walk(v.paths...) {
		if err == nil {
			found = append(found, f)
		} else if !errors.Is(err, transcript.ErrNotTranscript) {
			problems = append(problems, text.Line(err.Error()))
		}
	}
	return found, problems
}

// read adds to files those of found that it lacks, and returns them in order.
func (v *Viewer) read(ctx context.Context, found []transcript.File, files map[string]*file) (added []*file, err error) {
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for _, at := range found {
		name := filepath.Clean(at.Path)
		if files[name] != nil {
			continue
		}
		var info fs.FileInfo
		if at.Path != "-" {
			info, _ = os.Stat(at.Path) // the reader reports what is wrong with it
		}
		f := v.files[name]
		if f == nil || f.differsFrom(info) {
			f = &file{File: at, info: info}
			readers.Go(func() error { return f.read(ctx, v.stdin, v.policy) })
		}
		files[name] = f
		added = append(added, f)
	}
	return added, readers.Wait()
}

// file is what a file held when it was last read.
type file struct {
	transcript.File
	info     fs.FileInfo // from before the reading, so that no later write is missed
	runs     []*run
	problems []string
}

// run is a run as it was when its file was read.
type run struct {
	replay.Run
	// key names it by its source and its place there, which no other file changes.
	key    string
	path   string
	isFile bool // and no pipe, which must not be opened again
	// revision is the viewer's, as of the run's last change.
	revision int64
	running  bool
	// outcomes are by the form's changes, and "" is the viewer's own policy.
	outcomes map[string]*outcome
}

// differsFrom is false for a pipe, which can be read only once.
func (f *file) differsFrom(info fs.FileInfo) bool {
	if info == nil || !info.Mode().IsRegular() {
		return false
	}
	return f.info == nil || info.Size() != f.info.Size() || info.Mode() != f.info.Mode() ||
		!info.ModTime().Equal(f.info.ModTime()) || !os.SameFile(info, f.info)
}

func (f *file) read(ctx context.Context, stdin io.Reader, p guards.Policy) error {
	runs := batch.Map(ctx, &batch.Batch{Paths: []string{f.Path}, Stdin: stdin}, func(recorded replay.Run) (*run, error) {
		first, err := play(recorded, p)
		return &run{Run: recorded, key: keyOf(recorded), path: f.Path, outcomes: map[string]*outcome{"": first}}, err
	})
	for r, err := range runs {
		switch {
		case err == nil:
			r.isFile = f.info != nil && f.info.Mode().IsRegular()
			f.runs = append(f.runs, r)
		case f.Named || !errors.Is(err, transcript.ErrNotTranscript):
			f.problems = append(f.problems, text.Line(err.Error()))
		}
	}
	return ctx.Err()
}

func keyOf(r replay.Run) string {
	if r.Index == 0 {
		return text.Line(r.Source)
	}
	return fmt.Sprintf("%s#%d", text.Line(r.Source), r.Index)
}

// noticeWriter reports whether the run's writer has come or gone since the last look.
// Neither need leave a trace in the file: a resumed run may go straight to its sub-agent.
func (r *run) noticeWriter() bool {
	was := r.running
	r.running = r.isFile && r.Format == replay.JournalFormat && !r.outcomes[""].State.Ended() && filelock.Held(r.path)
	return r.running != was
}

// subAgentFiles returns the journals of the file's sub-agents, which lie beside it.
func (f *file) subAgentFiles() (found []transcript.File) {
	for _, r := range f.runs {
		for _, id := range r.outcomes[""].subAgents {
			path := filepath.Join(filepath.Dir(f.Path), url.QueryEscape(id)+".jsonl")
			info, err := os.Stat(path)
			if err == nil && info.Mode().IsRegular() && f.Path != "-" {
				found = append(found, transcript.File{Path: path})
			}
		}
	}
	return found
}
