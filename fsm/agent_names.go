package fsm

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/tools"
)

// checkToolNames names the first place where the workflow or the rules of p speak of a
// tool or an argument that does not exist, and so would fail open. The workflow is
// held to an agent's own tools, and the rules to all, which has its sub-agents' too.
func checkToolNames(p guards.Policy, own, all []tools.Spec) error {
	for _, name := range slices.Sorted(maps.Keys(p.Workflow.Phases)) {
		phase := p.Workflow.Phases[name]
		for _, glob := range phase.Tools {
			if _, err := matching(glob, own); err != nil {
				return fmt.Errorf("workflow.phases.%s.tools: %w", text.Name(name), err)
			}
		}
		for _, glob := range slices.Sorted(maps.Keys(phase.After)) {
			if _, err := matching(glob, own); err != nil {
				return fmt.Errorf("workflow.phases.%s.after: %w", text.Name(name), err)
			}
		}
	}
	for i, r := range slices.Concat(p.RuleLists()...) {
		if r.Action == guards.RuleAllow {
			continue // If it matches nothing, nothing is allowed.
		}
		specs, err := matching(r.Tool, all)
		if err != nil {
			return fmt.Errorf("rules.%d.tool: %w", i, err)
		}
		for _, arg := range slices.Sorted(maps.Keys(r.Args)) {
			if !slices.ContainsFunc(specs, func(s tools.Spec) bool { return mayTake(s, arg) }) {
				return fmt.Errorf("rules.%d.args: no tool that %q matches has the argument %q", i, r.Tool, arg)
			}
		}
	}
	return nil
}

func matching(glob string, specs []tools.Spec) ([]tools.Spec, error) {
	var matched []tools.Spec
	var names []string
	for _, spec := range specs {
		names = append(names, spec.Name)
		if text.MatchesGlob(glob, spec.Name) {
			matched = append(matched, spec)
		}
	}
	if len(matched) == 0 {
		return nil, errors.New(settings.NoTool(glob, names))
	}
	return matched, nil
}

// mayTake is true also for a tool whose schema lists no argument.
func mayTake(spec tools.Spec, arg string) bool {
	var schema struct {
		Properties map[string]json.RawMessage `json:"properties"`
	}
	_ = json.Unmarshal(spec.Schema, &schema) // A tool needs no schema.
	return len(schema.Properties) == 0 || schema.Properties[arg] != nil
}
