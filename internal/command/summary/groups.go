package summary

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/replay"
)

// Groups splits totals by the value of a meta field. Where meta has no such
// field, "source", "format" and "state" are the report's own.
type Groups struct {
	Key    string
	totals map[string]*Totals // by value, as JSON
	fields map[string]bool    // some of those that the runs without Key have
}

// Group is the runs that share a value, which is null for those that have none.
type Group struct {
	By    string          `json:"by,omitempty"`
	Value json.RawMessage `json:"group,omitempty"`
	Totals
}

const (
	noValue   = "null"
	maxFields = 1000
)

// Add counts one run. Without a Key, all runs are one group.
func (g *Groups) Add(r *replay.Report) {
	if g.totals == nil {
		g.totals = map[string]*Totals{}
		g.fields = map[string]bool{}
	}
	value := g.valueOf(r)
	if g.totals[value] == nil {
		g.totals[value] = &Totals{}
	}
	g.totals[value].Add(r)
}

func (g *Groups) valueOf(r *replay.Report) string {
	if g.Key == "" {
		return ""
	}
	if raw, ok := r.Meta[g.Key]; ok {
		return oneSpelling(string(raw))
	}
	if own, ok := map[string]string{"source": r.Source, "format": r.Format, "state": string(r.State)}[g.Key]; ok {
		quoted, _ := json.Marshal(own) // text always has a JSON form
		return string(quoted)
	}
	for field := range r.Meta {
		if len(g.fields) < maxFields {
			g.fields[field] = true
		}
	}
	return noValue
}

// oneSpelling makes 1 of 1.0, and leaves whole numbers, which can be long, alone.
func oneSpelling(value string) string {
	if x, err := strconv.ParseFloat(value, 64); err == nil && strings.ContainsAny(value, ".eE") {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return value
}

// Missing returns an error, with the fields that there are, if no run had a value.
func (g *Groups) Missing() error {
	if len(g.totals) != 1 || g.totals[noValue] == nil {
		return nil
	}
	const most = 20
	// The fields that resemble the key come first.
	var like, others []string
	for _, field := range slices.Sorted(maps.Keys(g.fields)) {
		if strings.Contains(strings.ToLower(field), strings.ToLower(g.Key)) {
			like = append(like, field)
		} else {
			others = append(others, field)
		}
	}
	fields := slices.Concat(like, others)
	fields = append(fields[:min(len(fields), most)], "source", "format", "state")
	return fmt.Errorf("no run has a value for %q; try one of: %s", g.Key, text.Line(strings.Join(fields, ", ")))
}

// List returns the groups in order: numbers, other values, and the runs without one.
func (g *Groups) List() []Group {
	values := slices.SortedFunc(maps.Keys(g.totals), func(a, b string) int {
		rankA, x := rank(a)
		rankB, y := rank(b)
		return cmp.Or(rankA-rankB, cmp.Compare(x, y), strings.Compare(a, b))
	})
	list := make([]Group, len(values))
	for i, value := range values {
		list[i] = Group{By: g.Key, Value: json.RawMessage(value), Totals: *g.totals[value]}
	}
	return list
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

// Label is the group's value for people.
func (g Group) Label() string {
	label := string(g.Value)
	if label == noValue {
		return "(none)"
	}
	_ = json.Unmarshal(g.Value, &label) // leaves label alone unless the value is text
	return cmp.Or(label, `""`)
}
