package runs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Last is the name of the run that was written last.
const Last = "last"

// ErrNoRun is the error for a name that matches no run.
var ErrNoRun = errors.New("no run has that id")

// Find returns the run that name stands for: [Last], an id, or the start of one.
// The runs are those of [Families].
func Find(runs []*Run, name string) (*Run, error) {
	last := slices.IndexFunc(runs, func(run *Run) bool { return run.Status != Unreadable })
	if name == Last && last >= 0 {
		return runs[last], nil
	}
	var exact, begun []*Run
	for _, run := range runs {
		for _, member := range Family(run) {
			if member.ID == name && !slices.Contains(exact, member) {
				exact = append(exact, member)
			}
		}
		begun = append(begun, run.beginningWith(name)...)
	}
	matches := begun
	if len(exact) > 0 {
		matches = exact
	}
	switch {
	case name == "" || len(matches) == 0:
		return nil, ErrNoRun
	case len(exact) > 1:
		return nil, fmt.Errorf("both %s and %s have that id; name the file", exact[0].Journal, exact[1].Journal)
	case len(matches) > 1:
		return nil, fmt.Errorf("%d ids start with that, such as %s and %s", len(matches), matches[0].ID, matches[1].ID)
	}
	return matches[0], nil
}

// beginningWith prefers a run to its sub-agents, whose ids start with its own.
func (r *Run) beginningWith(prefix string) (matches []*Run) {
	if strings.HasPrefix(r.ID, prefix) {
		return []*Run{r}
	}
	for _, child := range r.children {
		if !child.standsAlone() {
			matches = append(matches, child.beginningWith(prefix)...)
		}
	}
	return matches
}
