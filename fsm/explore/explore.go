// Package explore tests an agent's policy and guards against everything that a model could
// do. It plays runs on the real machine, and calls no model, tool or check:
//
//	explore.Test(t, agent, explore.World{
//		Tools: map[string]explore.Tool{"refund": {Args: []string{`{"amount":600}`}}},
//		Never: map[string]func(explore.Run) bool{
//			"an unapproved refund": func(r explore.Run) bool { return r.Call.Tool == "refund" && !r.Call.Approved },
//		},
//	})
package explore

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/driver/search"
	"github.com/agentfsm/agentfsm/tools"
)

// World is what can happen to an agent, and what must hold all the same.
type World struct {
	// Tools are those of the agent's that the model may call, by name.
	Tools map[string]Tool
	// Prompts are what the user may say, and Answers what the model may say in place of a
	// call. By default each has a plain sentence, and what the conditions on it quote.
	Prompts, Answers []string
	// Never and Possible are pure functions, by name. They are asked whenever a call
	// starts, and whenever a run ends DONE.
	Never, Possible map[string]func(Run) bool
	// Depth is the number of calls up to which every run is tried. The default is 3.
	Depth int
}

// Tool has the Args with which a tool may be called, as JSON objects, and the Results and
// Errors that it may give.
type Tool = search.Tool

// Run has the Call that starts now, the Earlier calls that ran, the latest Prompt and the
// Phase. At the end of a run it has Done and the Answer in place of a Call.
type Run = search.Run

// Call is a call that really ran: its Tool, the Args that the tool got, its Result, and
// whether it was Approved, has Failed, or was Lost because the process died.
type Call = search.Call

// Test fails t if a run breaks a Never, or if none meets a Possible. It tries every run up
// to the depth, shortest first. Then it tries longer ones at random, and shrinks what it
// finds. The flags of rapid, such as -rapid.checks and -rapid.seed, apply to those.
func Test(t testing.TB, agent *fsm.Agent, w World) {
	t.Helper()
	s := newSearch(t, agent, w)
	depth := cmp.Or(max(w.Depth, 0), 3)
	covered, err := s.Run(t.Context(), depth, func(int, int) {})
	if err != nil {
		t.Fatal(err)
	}
	t.Log(covered)
	if err := covered.Shortfall(depth); err != nil {
		t.Error(err)
	}
	if !slices.ContainsFunc(s.Outcomes(), search.Outcome.Broken) && !covered.Complete {
		rapid.Check(t, func(t *rapid.T) { wander(t, s) })
	}
	for _, outcome := range s.Outcomes() {
		if !outcome.Holds {
			t.Error(outcome)
		}
	}
}

func newSearch(t testing.TB, agent *fsm.Agent, w World) *search.Search {
	t.Helper()
	session := agent.Session(nil)
	config, _, err := session.Open()
	if err != nil {
		t.Fatal(err)
	}
	for name := range w.Tools {
		if !slices.ContainsFunc(config.Tools, func(spec tools.Spec) bool { return spec.Name == name }) {
			t.Fatalf("the agent has no tool %q", name)
		}
	}
	for _, spec := range config.Tools {
		if _, listed := w.Tools[spec.Name]; !listed {
			t.Logf("The world lacks the tool %q, so no run calls it.", spec.Name)
		}
	}
	var properties []search.Property
	for _, name := range slices.Sorted(maps.Keys(w.Never)) {
		properties = append(properties, search.Property{Name: "never " + name, Never: true, Func: w.Never[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(w.Possible)) {
		properties = append(properties, search.Property{Name: "possible " + name, Func: w.Possible[name]})
	}
	s, err := search.New(session.Machine(), config, search.World{Tools: w.Tools, Prompts: w.Prompts, Answers: w.Answers}, properties)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// wander plays one random run.
func wander(t *rapid.T, s *search.Search) {
	turn, err := s.Wander()
	if err != nil {
		t.Fatal(err)
	}
	t.Repeat(map[string]func(*rapid.T){"turn": func(t *rapid.T) {
		broken, err := turn(func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "choice") })
		if err != nil {
			t.Fatal(err)
		}
		if broken != nil {
			t.Fatal(broken)
		}
	}})
}
