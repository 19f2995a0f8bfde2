// Package runs finds the runs in a folder of journals: to list them, to name one
// by its id, and to remove old ones.
package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/states"
)

// Status says whether a run can be expected to go on.
type Status string

// The statuses.
const (
	Running Status = "running" // a process is writing it
	Paused  Status = "paused"  // it, or a sub-agent of it, waits for approval
	Stopped Status = "stopped" // it has not ended, and no process is writing it
	Ended   Status = "ended"
)

// Run is one journal in brief. As JSON it is a line of "agentfsm runs --json".
type Run struct {
	ID string `json:"id"`
	// Updated is when its journal, or that of a sub-agent, was last written.
	Updated  time.Time     `json:"updated"`
	State    states.State  `json:"state"`
	Reason   states.Reason `json:"reason,omitempty"`
	Phase    string        `json:"phase,omitempty"`
	Status   Status        `json:"status"`
	Steps    int           `json:"steps"`
	Tokens   int           `json:"tokens"`
	Cost     float64       `json:"cost,omitempty"`
	Findings int           `json:"findings"`
	Folder   string        `json:"folder"`
	Prompt   string        `json:"prompt"` // the first
	Journal  string        `json:"journal"`

	entering bool // it waits for approval to enter a phase
	written  bool // a process had its journal open for writing
	parent   string
	children []*Run
}

// List returns the runs in the folder, newest first. A sub-agent's run is part of
// its parent's, and is listed only if that is gone. Each problem names a journal
// or folder that is left out because it cannot be read.
func List(ctx context.Context, folder string) (runs []*Run, problems []error, err error) {
	paths, problems := journalsIn(folder)
	all := make([]*Run, len(paths))
	failures := make([]error, len(paths))
	var readers sync.WaitGroup
	width := runtime.GOMAXPROCS(0)
	for first := range width {
		readers.Go(func() {
			for i := first; i < len(paths) && ctx.Err() == nil; i += width {
				all[i], failures[i] = skim(paths[i])
			}
		})
	}
	readers.Wait()
	for i, failure := range failures {
		if failure != nil && !errors.Is(failure, fs.ErrNotExist) {
			problems = append(problems, fmt.Errorf("%s: %w", paths[i], failure))
		}
	}
	runs = families(slices.DeleteFunc(all, func(r *Run) bool { return r == nil }))
	for _, run := range runs {
		run.settle()
	}
	slices.SortFunc(runs, func(a, b *Run) int {
		return cmp.Or(b.Updated.Compare(a.Updated), strings.Compare(b.Journal, a.Journal))
	})
	return runs, problems, ctx.Err()
}

func journalsIn(folder string) (paths []string, problems []error) {
	// The separator makes the walk enter a folder that is a link. No error stops it.
	_ = filepath.WalkDir(folder+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist): // it has just been removed
		case err != nil:
			problems = append(problems, err)
		case entry.IsDir() && journalfile.IsSideFolder(entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular() && strings.HasSuffix(path, ".jsonl"):
			paths = append(paths, path)
		}
		return nil
	})
	return paths, problems
}

// families hands each sub-agent's run to its parent, and returns the others.
func families(all []*Run) (top []*Run) {
	byID := make(map[string]*Run, len(all))
	for _, run := range all {
		byID[run.ID] = run
	}
	for _, run := range all {
		// A sub-agent's id extends its parent's, so damaged files cannot form a ring.
		parent := byID[run.parent]
		if parent == nil || len(parent.ID) >= len(run.ID) {
			top = append(top, run)
			continue
		}
		parent.children = append(parent.children, run)
	}
	return top
}

// settle works out the status and the time, in which sub-agents have a say.
func (r *Run) settle() {
	paused := r.State == states.TPre || r.entering
	for _, child := range r.children {
		child.settle()
		paused = paused || child.Status == Paused
		if child.Updated.After(r.Updated) {
			r.Updated = child.Updated
		}
	}
	switch {
	case r.State.Ended():
		r.Status = Ended
	case paused:
		r.Status = Paused
	case r.written:
		r.Status = Running
	default:
		r.Status = Stopped
	}
}

// family returns the run and then its sub-agents' runs, at any depth.
func (r *Run) family() []*Run {
	members := []*Run{r}
	for _, child := range r.children {
		members = append(members, child.family()...)
	}
	return members
}
