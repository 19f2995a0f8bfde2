package guards

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/condition"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Workflow is a second, small machine above the five states. It leads a run through
// phases, each with its own prompt, tools and check. The model has no way to choose
// the phase, and a run keeps its phase from one prompt to the next.
type Workflow struct {
	// Start is the first phase. A policy that sets both it and Phases replaces the
	// workflow beneath it whole. Any other changes single settings of it.
	Start  string           `json:"start"`
	Phases map[string]Phase `json:"phases"`
	// HideTools is the default for [Phase.HideTools].
	HideTools *bool `json:"hide_tools"`
}

// Phase is one part of a [Workflow]. It ends when the model answers and its check
// passes.
type Phase struct {
	// Prompt is sent as an automatic turn when the phase is entered.
	Prompt string `json:"prompt"`
	// Tools are the names or globs of those that may be called. None means all.
	Tools []string `json:"tools"`
	// HideTools also leaves the other tools out of requests. That may help a small
	// model, and costs the prompt cache.
	HideTools *bool `json:"hide_tools"`
	// Steps is the most replies of the phase for one prompt. 0 means no limit.
	Steps int `json:"steps" jsonschema:"minimum=0"`
	// Check must pass for the phase to end. In the command it is a shell command, and
	// in Go the name of one of the agent's checks, which then runs in its phases alone.
	Check string `json:"check"`
	// Next is where the run goes when the phase ends. Without it the run is DONE.
	Next string `json:"next"`
	// NextWhen takes the place of Next. If none of its branches holds, the answer stands
	// and the phase stays. A config has it as a list under "next".
	NextWhen []Branch `json:"next_when" settings:"lists=next"`
	// OnFail is where the run goes when the steps are spent, or a check fails with no
	// nudge left. Without it the run ends in ERRS.
	OnFail string `json:"on_fail"`
	// After names, by tool or glob, where the run goes when such a call succeeds.
	After map[string]string `json:"after"`
	// AfterWhen does the same with branches. A config has them as lists under "after".
	AfterWhen map[string][]Branch `json:"after_when" settings:"lists=after"`
	// Approval makes the run wait for a person before it enters the phase.
	Approval *bool `json:"approval"`
}

// Hides reports whether requests in a phase leave a tool out.
func (w Workflow) Hides(phase, tool string) bool {
	p := w.Phases[phase]
	hide := p.HideTools
	if hide == nil {
		hide = w.HideTools
	}
	return on(hide) && !p.allows(tool)
}

func (p Phase) allows(tool string) bool {
	return len(p.Tools) == 0 || slices.ContainsFunc(p.Tools, func(glob string) bool { return text.MatchesGlob(glob, tool) })
}

func checkGlob(glob string) error {
	if !text.IsGlob(glob) {
		return fmt.Errorf("want a tool's name or a glob, found %q", glob)
	}
	return nil
}

// check makes sure that a run can be led through w, and can end.
func (w Workflow) check() error {
	if w.Start == "" && len(w.Phases) == 0 {
		return nil
	}
	if w.Start == "" {
		return errors.New("workflow.start: want the name of the first phase")
	}
	if err := w.checkName(w.Start); err != nil {
		return fmt.Errorf("workflow.start: %w", err)
	}
	names := slices.Sorted(maps.Keys(w.Phases))
	for _, name := range names {
		if err := w.checkPhase(w.Phases[name]); err != nil {
			return fmt.Errorf("%s.%w", phaseKey(name), err)
		}
	}
	reached := w.reachable(w.Start)
	for _, name := range names {
		if !slices.Contains(reached, name) {
			return fmt.Errorf("%s: the phase cannot be reached from %q", phaseKey(name), w.Start)
		}
		if !slices.ContainsFunc(w.reachable(name), func(to string) bool { return w.Phases[to].MayEnd() }) {
			return fmt.Errorf("%s: the run cannot end from here, because every phase that it can reach has a next", phaseKey(name))
		}
	}
	return nil
}

func (w Workflow) checkPhase(p Phase) error {
	if p.Steps < 0 && p.Steps != NoLimit {
		return fmt.Errorf("steps: want a positive number, found %d", p.Steps)
	}
	for _, glob := range p.Tools {
		if err := checkGlob(glob); err != nil {
			return fmt.Errorf("tools: %w", err)
		}
	}
	if p.Next != "" && len(p.NextWhen) > 0 {
		return errors.New("next: want either one phase or a list of branches")
	}
	for _, glob := range p.afterGlobs() {
		if err := checkGlob(glob); err != nil {
			return fmt.Errorf("after: %w", err)
		}
		if !strings.ContainsAny(glob, "*?[") && !p.allows(glob) {
			return fmt.Errorf("after: %q is not among the phase's tools, so no call of it can succeed", glob)
		}
		if (p.After[glob] == "") == (len(p.AfterWhen[glob]) == 0) {
			return fmt.Errorf("after.%s: want either one phase or a list of branches", text.Name(glob))
		}
	}
	for _, exit := range p.exits() {
		if err := w.checkName(exit.To); err != nil {
			return fmt.Errorf("%s: %w", exit.key, err)
		}
		if _, err := condition.Compile(exit.When, exit.scope); err != nil {
			return fmt.Errorf("%s.when: %w", exit.key, err)
		}
	}
	return nil
}

func (w Workflow) checkName(name string) error {
	if _, ok := w.Phases[name]; !ok || name == "" {
		return fmt.Errorf("there is no phase %q; the phases are %q", name, slices.Sorted(maps.Keys(w.Phases)))
	}
	return nil
}

// reachable returns a phase and all to which it can lead.
func (w Workflow) reachable(from string) []string {
	reached := []string{from}
	for i := 0; i < len(reached); i++ {
		for _, exit := range w.Phases[reached[i]].exits() {
			if !slices.Contains(reached, exit.To) {
				reached = append(reached, exit.To)
			}
		}
	}
	return reached
}

func phaseKey(name string) string { return "workflow.phases." + text.Name(name) }
