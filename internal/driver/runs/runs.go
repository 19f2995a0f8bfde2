// Package runs reads stored runs in brief: to list them, to name one by its id, and
// to delete one with all that belongs to it.
package runs

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/states"
)

// Status says whether a run can be expected to go on.
type Status string

// The statuses.
const (
	Running    Status = "running" // a process owns it
	Paused     Status = "paused"  // it, or a sub-agent of it, waits for approval
	Stopped    Status = "stopped" // it has not ended, and no process owns it
	Ended      Status = "ended"
	Unreadable Status = "unreadable" // see Run.Problem
)

// Run is one journal in brief. As JSON it is a line of "agentfsm runs --json".
type Run struct {
	ID string `json:"id"`
	// Updated is when its journal, or that of a sub-agent, was last written.
	Updated  time.Time         `json:"updated"`
	State    states.State      `json:"state"`
	Reason   states.Reason     `json:"reason,omitempty"`
	Phase    string            `json:"phase,omitempty"`
	Status   Status            `json:"status"`
	Steps    int               `json:"steps"`
	Tokens   int               `json:"tokens"`
	Cost     float64           `json:"cost,omitempty"`
	Findings int               `json:"findings"`
	Folder   string            `json:"folder"`
	Prompt   string            `json:"prompt"` // the first
	Meta     map[string]string `json:"meta,omitempty"`
	// Journal is the path of its file, or its id in a database.
	Journal string `json:"journal"`
	// Parent is the run that this one belongs to.
	Parent string `json:"parent,omitempty"`
	// Problem says why the journal cannot be read.
	Problem string `json:"problem,omitempty"`
	// Owned is set if a process has the run. An ended run can have an owner, as in a chat.
	Owned bool `json:"-"`

	children []*Run
}

// Families makes each sub-agent's run a part of its parent's, and returns the runs
// to list, newest first.
func Families(all []*Run) (top []*Run) {
	byID := make(map[string]*Run, len(all))
	for _, run := range all {
		byID[run.ID] = run
	}
	for _, run := range all {
		// Damaged journals could name each other as parents.
		parent := byID[run.Parent]
		hasParent := parent != nil && !slices.Contains(Family(run), parent)
		if hasParent && run.standsAlone() {
			// The proxy may only have guessed the parent, and one user's run is no part of another's.
			hasParent = run.Meta["user"] == parent.Meta["user"]
		}
		if hasParent {
			parent.children = append(parent.children, run)
		}
		if !hasParent || run.standsAlone() {
			top = append(top, run)
		}
	}
	for _, run := range top {
		run.settle()
	}
	slices.SortFunc(top, func(a, b *Run) int {
		return cmp.Or(b.Updated.Compare(a.Updated), strings.Compare(b.Journal, a.Journal))
	})
	return top
}

// standsAlone reports whether a run with a parent has an id of its own, as a sub-agent
// behind the proxy has. Its waiting calls are then settled by that id.
func (r *Run) standsAlone() bool {
	return !strings.HasPrefix(r.ID, r.Parent) && !strings.HasSuffix(r.ID, UploadSuffix)
}

// settle works out the status and the time, in which sub-agents have a say.
func (r *Run) settle() {
	for _, child := range r.children {
		child.settle()
		if r.Status == Stopped && child.Status == Paused && !child.standsAlone() {
			r.Status = Paused
		}
		if child.Updated.After(r.Updated) {
			r.Updated = child.Updated
		}
	}
	// A schedule needs its attachments at every tick, so they must not look abandoned.
	r.Owned = r.Owned || strings.HasSuffix(r.ID, UploadSuffix) && r.Meta[UploadSchedule] != ""
	if r.Status == Stopped && r.Owned {
		r.Status = Running
	}
}

// Family returns the run and then those that belong to it, at any depth.
func Family(r *Run) []*Run {
	members := []*Run{r}
	for _, child := range r.children {
		members = append(members, Family(child)...)
	}
	return members
}
