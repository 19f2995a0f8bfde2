package viewer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/filelock"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/internal/transcript"
	"github.com/agentfsm/agentfsm/replay"
)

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
