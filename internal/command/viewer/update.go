package viewer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/command/config"
)

// question is what a page shows, and how much of it the page has.
type question struct {
	changes string // the form's, as JSON
	run     string // the key of the open run, or ""
	// The revisions of its list and of its open run under those changes, or 0.
	listedAt, openedAt int64
}

// update brings a page up to date. The list and the open run come in one answer,
// so that they are always under the same policy and of the same moment.
type update struct {
	Revision int64 `json:"revision"`
	// Each of these is left out if the page has it already.
	Overview *overview `json:"overview,omitempty"`
	Timeline *timeline `json:"timeline,omitempty"`
}

func (v *Viewer) update(ctx context.Context, q question) (u update, err error) {
	t, err := v.trialOf(q.changes)
	if err != nil {
		return u, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.refresh(ctx); err != nil {
		return u, err
	}
	u.Revision = v.revision
	if q.listedAt != v.revision {
		u.Overview, err = v.overview(ctx, t, q.listedAt)
	}
	i := slices.IndexFunc(v.runs, func(r *run) bool { return r.key == q.run })
	if err == nil && i >= 0 && v.runs[i].revision > q.openedAt {
		u.Timeline, err = narrate(v.runs[i].Run, t.policy)
	}
	return u, err
}

// trialOf reads the form's changes as a config file would be read, onto a copy of
// the viewer's policy.
func (v *Viewer) trialOf(changes string) (trial, error) {
	t := trial{changes: changes}
	settings.Overlay(&t.policy, v.policy)
	if changes == "" {
		return t, nil
	}
	doc, err := settings.Parse([]byte(changes))
	if err != nil {
		return t, err
	}
	problems, err := settings.Decode(doc, &t.policy, config.Defaults().Policy)
	if problem, ok := errors.AsType[settings.Problem](err); ok {
		problem.Line = 0 // a form has no lines
		return t, problem
	}
	for _, problem := range problems {
		problem.Line = 0
		t.repairs = append(t.repairs, problem.Error())
	}
	_, warnings, unresolved := guards.Resolve(t.policy)
	for _, w := range warnings {
		t.repairs = append(t.repairs, w.String())
	}
	return t, cmp.Or(err, unresolved)
}
