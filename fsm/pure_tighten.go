package fsm

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// A recorded run keeps its policy when a newer agent takes it up. But a limit, a
// rule or a workflow that this agent sets is meant for all of its runs, old ones too.
// This file works out which of its settings hold, and which are ignored.

// wishes is what an agent's options set of the policy, without the defaults.
type wishes struct {
	guards.Policy
	lists [][]guards.Rule // they all hold, so no layer replaces another's
}

func wishesOf(layers []guards.Policy) (w wishes) {
	for _, p := range layers {
		settings.Overlay(&w.Policy, p.WithoutRules())
		w.lists = append(w.lists, p.RuleLists()...)
	}
	return w
}

// A demand is one safety setting of an agent.
type demand struct {
	id    string        // its key and value, as in [Config.Waived]
	layer guards.Policy // a policy that sets nothing else
}

// unmet lists the safety settings of asked that are stricter than those of the
// resolved policy have. What asked leaves to the defaults is no demand.
func unmet(asked wishes, have guards.Policy) []demand {
	var demands []demand
	limit := func(id string, b guards.Budget) {
		if id != "" {
			demands = append(demands, demand{id, guards.Policy{Budget: b}})
		}
	}
	a, h := asked.Budget, have.Budget
	limit(lower("steps", a.Steps, h.Steps), guards.Budget{Steps: a.Steps})
	limit(lower("tokens", a.Tokens, h.Tokens), guards.Budget{Tokens: a.Tokens})
	limit(lower("cost", a.Cost, h.Cost), guards.Budget{Cost: a.Cost, Prices: a.Prices})
	limit(lower("time", a.Time, h.Time), guards.Budget{Time: a.Time})
	limit(lower("calls_per_step", a.CallsPerStep, h.CallsPerStep), guards.Budget{CallsPerStep: a.CallsPerStep})
	limit(lower("depth", a.Depth, h.Depth), guards.Budget{Depth: a.Depth})
	for _, name := range slices.Sorted(maps.Keys(asked.Tools)) {
		if isOn(asked.Tools[name].Approval) && !isOn(have.Tools[name].Approval) {
			rule := map[string]guards.ToolPolicy{name: {Approval: new(true)}}
			demands = append(demands, demand{"tools." + name + ".approval=true", guards.Policy{Tools: rule}})
		}
	}
	for _, list := range asked.lists {
		if !slices.ContainsFunc(have.RuleLists(), func(other []guards.Rule) bool { return sameJSON(other, list) }) {
			layer := guards.Policy{Rules: list}
			demands = append(demands, demand{fmt.Sprintf("rules=%x", digest.Result(flatten(layer)["rules"])), layer})
		}
	}
	if asked.Workflow.Start != "" && have.Workflow.Start == "" {
		demands = append(demands, demand{"workflow", guards.Policy{Workflow: asked.Workflow}})
	}
	for _, name := range slices.Sorted(maps.Keys(have.Workflow.Phases)) {
		inPhase := func(setting string, p guards.Phase) {
			workflow := guards.Workflow{Phases: map[string]guards.Phase{name: p}}
			demands = append(demands, demand{"workflow.phases." + name + "." + setting, guards.Policy{Workflow: workflow}})
		}
		a, h := asked.Workflow.Phases[name], have.Workflow.Phases[name]
		if isOn(a.Approval) && !isOn(h.Approval) {
			inPhase("approval=true", guards.Phase{Approval: new(true)})
		}
		if allowsAll(h.Tools, a.Tools) && !allowsAll(a.Tools, h.Tools) {
			inPhase("tools="+strings.Join(a.Tools, ","), guards.Phase{Tools: a.Tools})
		}
	}
	return demands
}

// allowsAll reports whether a phase with the tools wide surely allows all that one with
// the tools narrow does. Of two different globs, only * is known to cover the other.
func allowsAll(wide, narrow []string) bool {
	if len(wide) == 0 || slices.Contains(wide, "*") {
		return true
	}
	for _, tool := range narrow {
		covers := func(glob string) bool {
			return glob == tool || text.MatchesGlob(glob, tool) && !strings.ContainsAny(tool, "*?[")
		}
		if !slices.ContainsFunc(wide, covers) {
			return false
		}
	}
	return len(narrow) > 0
}

// lower returns the id of a limit that is asked for, if it is below the one in force.
func lower[N int | float64 | time.Duration](key string, asked, have N) string {
	if asked <= 0 || have > 0 && have <= asked {
		return ""
	}
	return fmt.Sprintf("budget.%s=%v", key, asked)
}

func isOn(flag *bool) bool { return flag != nil && *flag }

// layersOver returns the layers of a run's policy: that of its base, what the agent
// demands beyond it, and those that are given to this call. The rules that are given to a
// recorded run replace those that it had, but never the agent's.
func layersOver(base *Config, recorded bool, asked wishes, given []guards.Policy) []guards.Policy {
	have := base.Policy
	if recorded && slices.ContainsFunc(given, func(p guards.Policy) bool { return p.Rules != nil }) {
		have = have.WithoutRules()
	}
	layers := []guards.Policy{have}
	for _, d := range unmet(asked, have) {
		if !slices.Contains(base.Waived, d.id) {
			layers = append(layers, d.layer)
		}
	}
	return append(layers, given...)
}

// waived adds to the ids of earlier the demands that a run's policy does not meet.
// Only an option of the run can have brought that about.
func waived(asked wishes, have guards.Policy, earlier []string) []string {
	ids := slices.Clip(earlier)
	for _, d := range unmet(asked, have) {
		if !slices.Contains(ids, d.id) {
			ids = append(ids, d.id)
		}
	}
	return ids
}

const keptMessage = "ignored, because the run keeps what it recorded; an option of Resume changes it"

// ignored warns of each setting that an agent asked for and a recorded run does not
// get, unless one of the policies given to this resume sets it. The policies meant
// and have are the agent's and the run's, resolved.
func ignored(asked wishes, given []guards.Policy, meant, have guards.Policy) []guards.Warning {
	if reflect.DeepEqual(meant, have) {
		return nil
	}
	keys := flatten(asked.Policy)
	for _, p := range given {
		for key := range flatten(p) {
			delete(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	want, got := flatten(meant), flatten(have)
	var warnings []guards.Warning
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if want[key] != got[key] {
			warnings = append(warnings, guards.Warning{Key: key, Message: keptMessage})
		}
	}
	return warnings
}

// droppedRules warns of each recorded rule that restricted the run, and that the rules
// of this resume leave out. Whoever gave those may have meant only to add one.
func droppedRules(recorded, have guards.Policy) []guards.Warning {
	var warnings []guards.Warning
	kept := slices.Concat(have.RuleLists()...)
	for i, rule := range slices.Concat(recorded.RuleLists()...) {
		isSame := func(other guards.Rule) bool {
			other.Name = rule.Name
			other.Text = rule.Text
			return sameJSON(other, rule)
		}
		if rule.Action != guards.RuleAllow && !slices.ContainsFunc(kept, isSame) {
			message := fmt.Sprintf("they replace the recorded ones, so the run loses its rules.%d (%s %q)", i, rule.Action, rule.Tool+rule.At)
			warnings = append(warnings, guards.Warning{Key: "rules", Message: message})
		}
	}
	return warnings
}

// flatten returns what a policy sets, as JSON, by keys such as "nudge.max".
func flatten(p guards.Policy) map[string]string {
	values := map[string]string{}
	var walk func(key string, value json.RawMessage)
	walk = func(key string, value json.RawMessage) {
		var object map[string]json.RawMessage
		if json.Unmarshal(value, &object) != nil {
			values[key[1:]] = string(value)
		}
		for name, inner := range object {
			walk(key+"."+name, inner)
		}
	}
	data, _ := p.MarshalJSON() // It cannot fail.
	walk("", data)
	return values
}
