package summary

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/replay"
)

// Groups splits totals by the values of some fields of meta. Where meta has no such
// field, "source", "format" and "state" are the report's own.
type Groups struct {
	Keys   []string
	groups map[string]*Group // by their values, joined
}

// Group is the runs that share their values. For one key, By and Value are that
// key and its value, and for several they are lists. A value that is missing is null.
type Group struct {
	By    json.RawMessage `json:"by,omitempty"`
	Value json.RawMessage `json:"group,omitempty"`
	Totals

	values []string // as JSON
}

// Add counts one run. Without Keys, all runs are one group.
func (g *Groups) Add(r *replay.Report, outcome Outcome) {
	values := make([]string, len(g.Keys))
	for i, key := range g.Keys {
		values[i] = valueOf(r, key)
	}
	joined := strings.Join(values, ",")
	if g.groups == nil {
		g.groups = map[string]*Group{}
	}
	if g.groups[joined] == nil {
		group := &Group{values: values}
		if len(g.Keys) == 1 {
			group.By, group.Value = asJSON(g.Keys[0]), []byte(joined)
		} else if len(g.Keys) > 1 {
			group.By, group.Value = asJSON(g.Keys), []byte("["+joined+"]")
		}
		g.groups[joined] = group
	}
	g.groups[joined].Add(r, outcome)
}

func asJSON[T string | []string](v T) []byte {
	quoted, _ := json.Marshal(v) // text always has a JSON form
	return quoted
}

func valueOf(r *replay.Report, key string) string {
	switch raw, ok := r.Meta[key]; {
	case ok:
		return oneSpelling(string(raw))
	case key == "source":
		return string(asJSON(r.Source))
	case key == "format":
		return string(asJSON(r.Format))
	case key == "state":
		return string(asJSON(string(r.State)))
	}
	return noValue
}

// List returns the groups in order: numbers, other values, and the runs without one.
func (g *Groups) List() []*Group {
	return slices.SortedFunc(maps.Values(g.groups), func(a, b *Group) int {
		return slices.CompareFunc(a.values, b.values, func(a, b string) int {
			rankA, x := rank(a)
			rankB, y := rank(b)
			return cmp.Or(rankA-rankB, cmp.Compare(x, y), strings.Compare(a, b))
		})
	})
}

func rank(value string) (int, float64) {
	if x, err := strconv.ParseFloat(value, 64); err == nil {
		return 0, x
	}
	if value == noValue {
		return 2, 0
	}
	return 1, 0
}

func (g *Group) labels() (labels []string) {
	for _, value := range g.values {
		if value == noValue {
			value = "(none)"
		}
		labels = append(labels, cmp.Or(Plain([]byte(value)), `""`))
	}
	return labels
}

// Table sets the groups side by side. If there are several policies, each has a name
// under the heading, and a group's rows stay together.
func Table(heading string, names []string, policies []Groups) string {
	labels := func(group []string, policy string) []string {
		if heading == "" {
			return slices.Clone(group)
		}
		return append(slices.Clone(group), policy)
	}
	t := table{labels: len(labels(policies[0].Keys, heading))}
	t.add(append(labels(policies[0].Keys, heading),
		"runs", "good", "by a rule", "warned", "halted", "calls", "errors", "calls saved", "tokens saved", "cost", "cost saved")...)
	var labelled, ruled, metered, priced bool
	for _, first := range policies[0].List() {
		for i, policy := range policies {
			g := policy.groups[strings.Join(first.values, ",")]
			good := unknown
			if g.Split != nil {
				good = share(g.Good, g.Good+g.Failed)
			}
			t.add(append(labels(g.labels(), names[i]), Number(g.Runs), good,
				share(g.Ruled.Runs, g.Runs), share(g.Warned, g.Runs), share(g.Halted, g.Runs),
				Number(g.Calls), errorShare(g.allTools), share(g.CallsAfterHalt, g.Calls), known(g.TokensAfterHalt, Number),
				known(g.Cost, money)+g.forSome(g.Priced), known(g.CostAfterHalt, money))...)
			labelled = labelled || g.Split != nil
			ruled = ruled || g.Ruled.Runs > 0
			metered = metered || g.TokensAfterHalt != nil && *g.TokensAfterHalt > 0
			priced = priced || g.Cost != nil
		}
	}
	t.keepIf(labelled, "good")
	t.keepIf(ruled, "by a rule")
	t.keepIf(heading == "", "errors") // No policy changes them.
	t.keepIf(metered, "tokens saved")
	t.keepIf(priced, "cost", "cost saved")
	return t.String()
}
