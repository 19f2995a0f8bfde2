package search

import (
	"fmt"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Coverage says which runs a search has been through.
type Coverage struct {
	// Depth is the number of calls up to which every run is covered, or -1.
	Depth  int `json:"depth"`
	States int `json:"states"`
	// Complete says that no state was left, so that runs of any length are covered.
	Complete bool `json:"complete"`
	// Pauses, unless it is 0, is the most answers and later prompts of the covered runs.
	Pauses int `json:"max_answers_and_prompts,omitempty"`
	// Stopped is "time" or "memory" if the search ran out of that.
	Stopped string `json:"stopped,omitempty"`
	// Unspent names the phases whose steps no run has spent, so that their on_fail is untried.
	Unspent []string `json:"unspent_phases,omitempty"`
}

// String says just what was covered.
func (c Coverage) String() string {
	states := text.Count(c.States, "state")
	switch {
	case c.Complete:
		return fmt.Sprintf("The search is complete: its %s cover this world's runs of any length.", states)
	case c.Depth < 0:
		return "Nothing was covered."
	}
	runs := text.Count(c.Depth, "call")
	if c.Pauses > 0 {
		runs += fmt.Sprintf(" and %d answers or further prompts", c.Pauses)
	}
	line := fmt.Sprintf("Covered this world's runs of up to %s, in %s.", runs, states)
	if c.Stopped != "" {
		line += " Longer runs are not cleared, for lack of " + c.Stopped + "."
	}
	if len(c.Unspent) > 0 {
		line += " No run has spent the steps of these phases, so their on_fail is untried: " + text.Line(strings.Join(c.Unspent, ", "))
	}
	return line
}

// Shortfall says why a search that was given this depth has stopped too soon to clear anything.
func (c Coverage) Shortfall(depth int) error {
	switch {
	case c.Stopped != "" && c.Depth < max(depth, 1):
		return fmt.Errorf("depth %d was not reached, for lack of %s", max(depth, 1), c.Stopped)
	case c.Stopped != "" && len(c.Unspent) > 0:
		return fmt.Errorf("the on_fail of the phase %q was not reached, for lack of %s", c.Unspent[0], c.Stopped)
	}
	return nil
}

// Outcome is what has become of a property.
type Outcome struct {
	Name  string `json:"property"`
	Never bool   `json:"-"`
	Holds bool   `json:"holds"`
	// The rest is of the run that breaks a never or meets a possible, if one was found.
	Calls   *int         `json:"calls,omitempty"`
	Steps   []string     `json:"steps,omitempty"`
	Why     string       `json:"why,omitempty"`
	Records []fsm.Record `json:"-"`
}

// Broken reports whether a run has broken a never.
func (o Outcome) Broken() bool { return o.Never && !o.Holds }

// String says whether the property holds, and tells the run that breaks a never.
func (o Outcome) String() string {
	name := text.Line(o.Name)
	switch {
	case o.Calls == nil && o.Never:
		return "ok      " + name + ": no covered run breaks it"
	case o.Calls == nil:
		return "FAILED  " + name + ": no covered run does it"
	case o.Holds:
		return fmt.Sprintf("ok      %s: a run with %s does it", name, text.Count(*o.Calls, "call"))
	}
	lines := []string{fmt.Sprintf("FAILED  %s: this run with %s breaks it", name, text.Count(*o.Calls, "call"))}
	for i, step := range o.Steps {
		lines = append(lines, fmt.Sprintf("%6d. %s", i+1, step))
	}
	if o.Why != "" {
		lines = append(lines, "        Here "+text.Line(o.Why)+".")
	}
	return strings.Join(lines, "\n")
}
