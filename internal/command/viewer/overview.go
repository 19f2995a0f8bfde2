package viewer

import (
	"cmp"
	"context"
	"encoding/json"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/command/flow"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/transitions"
	"github.com/agentfsm/agentfsm/transitions/diagram"
)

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
