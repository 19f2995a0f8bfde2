package fsm

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/tools"
)

// checkPhaseTools names the first place where a workflow speaks of a tool that does not exist.
func checkPhaseTools(w guards.Workflow, specs []tools.Spec) error {
	names := toolNames(&Config{Tools: specs})
	for _, name := range slices.Sorted(maps.Keys(w.Phases)) {
		phase := w.Phases[name]
		after := slices.Concat(slices.Sorted(maps.Keys(phase.After)), slices.Sorted(maps.Keys(phase.AfterWhen)))
		for i, glob := range slices.Concat(phase.Tools, after) {
			key := "tools"
			if i >= len(phase.Tools) {
				key = "after"
			}
			if !slices.ContainsFunc(names, func(tool string) bool { return text.MatchesGlob(glob, tool) }) {
				return fmt.Errorf("workflow.phases.%s.%s: %s", text.Name(name), key, settings.NoTool(glob, names))
			}
		}
	}
	return nil
}

// checkRuleTools does the same for rules and their arguments. A tool that a condition
// asks for gets only a warning if it is unlike all of these, since a run above may have it.
func checkRuleTools(p guards.Policy, specs []tools.Spec) (warnings []guards.Warning, err error) {
	if len(p.Rules) == 0 && p.Workflow.Start == "" {
		return nil, nil
	}
	arguments := map[string][]string{}
	for _, spec := range specs {
		var schema struct {
			Properties map[string]json.RawMessage `json:"properties"`
		}
		_ = json.Unmarshal(spec.Schema, &schema) // A tool needs no schema.
		arguments[spec.Name] = slices.AppendSeq(arguments[spec.Name], maps.Keys(schema.Properties))
	}
	for _, w := range p.Unmatched(arguments) {
		if !strings.HasSuffix(w.Key, ".when") {
			return nil, errors.New(w.String())
		}
		warnings = append(warnings, w)
	}
	return warnings, nil
}
