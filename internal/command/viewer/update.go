package viewer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/internal/command/flow"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/transitions"
	"github.com/agentfsm/agentfsm/transitions/diagram"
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

// trial is the viewer's policy with the form's changes on top.
type trial struct {
	changes string // as the page sent them
	policy  guards.Policy
	repairs []string
}

// overview is all the runs under one policy.
type overview struct {
	Keys []string `json:"keys"`
	// Runs and Setups leave out what the page has already.
	Runs    []listed         `json:"runs"`
	Setups  map[string]setup `json:"setups"`
	Diagram string           `json:"diagram"`
	Flow    string           `json:"flow"`
	// Edges are those of the flow. Their runs are given by their places among the keys.
	Edges    []flow.Edge `json:"edges"`
	Problems []string    `json:"problems,omitempty"`
	Repairs  []string    `json:"repairs,omitempty"` // of the policy
}

type listed struct {
	Key string `json:"key"`
	*outcome
	Running bool `json:"running,omitempty"`
	// Before holds the findings without the form's changes, if there are any.
	Before []replay.Finding `json:"before,omitzero"`
}

// setup is what many runs share: a resolved policy, and the diagram of its guards.
type setup struct {
	Policy  json.RawMessage `json:"policy"`
	Diagram string          `json:"diagram"`
}

// overview lists in full the runs that have changed since a revision.
func (v *Viewer) overview(ctx context.Context, t trial, since int64) (*overview, error) {
	if err := v.playAll(ctx, t); err != nil {
		return nil, err
	}
	o := &overview{Keys: []string{}, Runs: []listed{}, Setups: map[string]setup{}, Problems: v.problems, Repairs: t.repairs}
	sum := diagram.Diagram{Guards: map[transitions.Hook][]string{}, Counts: map[transitions.Transition]int{}, Verdicts: map[diagram.Verdict]int{}}
	var tools flow.Flow
	for _, r := range v.runs {
		out := r.outcomes[t.changes]
		addDiagram(sum, out.drawn)
		tools.Add(out.path, v.Good.Of(r.Meta))
		o.Keys = append(o.Keys, r.key)
		if r.revision <= since {
			continue
		}
		row := listed{Key: r.key, outcome: out, Running: r.running}
		if t.changes != "" {
			row.Before = r.outcomes[""].Findings
		}
		o.Runs = append(o.Runs, row)
		if _, known := o.Setups[out.Setup]; !known {
			o.Setups[out.Setup] = setup{out.policy, inlineSVG(diagram.Diagram{Guards: out.drawn.Guards}.SVG())}
		}
	}
	o.Diagram = inlineSVG(sum.SVG())
	graph, edges := tools.Graph()
	o.Flow = inlineSVG(graph.SVG())
	o.Edges = edges
	return o, nil
}

// keptTrials is enough for a few pages that each follow the runs under their own policy.
const keptTrials = 3

// playAll replays, on every processor, the runs that have no outcome for t yet.
func (v *Viewer) playAll(ctx context.Context, t trial) error {
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, r := range v.runs {
		if r.outcomes[t.changes] != nil || ctx.Err() != nil {
			continue
		}
		if len(r.outcomes) > keptTrials {
			r.outcomes = map[string]*outcome{"": r.outcomes[""]}
		}
		workers.Go(func() (err error) {
			r.outcomes[t.changes], err = play(r.Run, t.policy)
			return err
		})
	}
	return cmp.Or(workers.Wait(), ctx.Err())
}

// addDiagram adds one run's diagram to a sum.
func addDiagram(sum, run diagram.Diagram) {
	for hook, names := range run.Guards {
		for _, name := range names {
			if !slices.Contains(sum.Guards[hook], name) {
				sum.Guards[hook] = append(sum.Guards[hook], name)
			}
		}
	}
	for t, n := range run.Counts {
		sum.Counts[t] += n
	}
	for v, n := range run.Verdicts {
		sum.Verdicts[v] += n
	}
}

// inlineSVG leaves out the picture's style sheet. The page has its own, and its
// Content-Security-Policy admits no other.
func inlineSVG(svg string) string {
	before, rest, _ := strings.Cut(svg, "<style>")
	_, after, _ := strings.Cut(rest, "</style>")
	return before + after
}
