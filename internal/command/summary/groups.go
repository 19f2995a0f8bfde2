package summary

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/replay"
)

// Groups adds runs up under one or more policies, and splits the totals by some fields of
// meta. Where meta has no such field, "source", "format" and "state" are the report's own.
type Groups struct {
	Keys []string
	// Policies has a name for each policy, and Heading says what the names are. One
	// policy needs no heading.
	Policies []string
	Heading  string

	groups []group // in the order of their values
}

type group struct {
	values []string // as JSON
	totals []Totals // for each policy
}

// Add counts one run, by its report under each policy. Without Keys, all runs are one group.
func (g *Groups) Add(reports []replay.Report, outcome Outcome) {
	var values []string
	for _, key := range g.Keys {
		values = append(values, valueOf(&reports[0], key))
	}
	at, found := slices.BinarySearchFunc(g.groups, values, func(other group, values []string) int {
		return slices.CompareFunc(other.values, values, compareValues)
	})
	if !found {
		g.groups = slices.Insert(g.groups, at, group{values, make([]Totals, len(reports))})
	}
	for i := range reports {
		g.groups[at].totals[i].Add(&reports[i], outcome)
	}
}

// Row is the totals of one group under one policy. Key and Value are the heading and the
// policy's name. By and Group are lists if there are several keys, and a missing value is null.
type Row struct {
	Key   string          `json:"key,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
	By    json.RawMessage `json:"by,omitempty"`
	Group json.RawMessage `json:"group,omitempty"`
	*Totals
}

// Rows returns the groups of each policy in turn.
func (g *Groups) Rows() (rows []Row) {
	for i, name := range g.Policies {
		for _, group := range g.groups {
			row := Row{Key: g.Heading, Value: []byte(name), Group: []byte(strings.Join(group.values, ",")), Totals: &group.totals[i]}
			if name != "" && !json.Valid(row.Value) {
				row.Value = asJSON(name)
			}
			if len(g.Keys) == 1 {
				row.By = asJSON(g.Keys[0])
			} else if len(g.Keys) > 1 {
				row.By = asJSON(g.Keys)
				row.Group = []byte("[" + string(row.Group) + "]")
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func asJSON[T string | []string](v T) []byte {
	quoted, _ := json.Marshal(v) // text always has a JSON form
	return quoted
}

func valueOf(r *replay.Report, key string) string {
	if raw, ok := r.Meta[key]; ok {
		return oneSpelling(string(raw))
	}
	if own, ok := map[string]string{"source": r.Source, "format": r.Format, "state": string(r.State)}[key]; ok {
		return string(asJSON(own))
	}
	return noValue
}

// compareValues puts numbers first, then other values, and last the runs without one.
func compareValues(a, b string) int {
	rankA, x := rank(a)
	rankB, y := rank(b)
	return cmp.Or(rankA-rankB, cmp.Compare(x, y), strings.Compare(a, b))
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

func (g *group) labels() (labels []string) {
	for _, value := range g.values {
		if value == noValue {
			value = "(none)"
		}
		labels = append(labels, cmp.Or(Plain([]byte(value)), `""`))
	}
	return labels
}

// Table sets the groups side by side. A group's rows stay together.
func (g *Groups) Table() string {
	var judged, ruled, savesTokens, priced bool
	for _, group := range g.groups {
		for _, t := range group.totals {
			judged = judged || t.Split != nil
			ruled = ruled || t.Ruled.Runs > 0
			savesTokens = savesTokens || t.savesTokens()
			priced = priced || t.Cost != nil
		}
	}
	t := table{labels: len(g.Keys) + 1}
	t.add(slices.Concat(g.Keys, []string{
		g.Heading, "runs", shownIf(judged, "good"), shownIf(ruled, "by a rule"), "warned", "halted",
		"calls", shownIf(g.Heading == "", "errors"), // No policy changes the errors.
		"calls saved", shownIf(savesTokens, "tokens saved"), shownIf(priced, "cost"), shownIf(priced, "cost saved"),
	})...)
	for _, group := range g.groups {
		for i, name := range g.Policies {
			t.add(slices.Concat(group.labels(), []string{name}, group.totals[i].cells())...)
		}
	}
	return t.String()
}

func (t *Totals) cells() []string {
	good := unknown
	if t.Split != nil {
		good = share(t.Good, t.Good+t.Failed)
	}
	return []string{
		Number(t.Runs), good, share(t.Ruled.Runs, t.Runs), share(t.Warned, t.Runs), share(t.Halted, t.Runs),
		Number(t.Calls), errorShare(t.allTools), share(t.CallsAfterHalt, t.Calls), known(t.TokensAfterHalt, Number),
		known(t.Cost, money) + t.forSome(t.Priced), known(t.CostAfterHalt, money),
	}
}

func (t Totals) savesTokens() bool { return t.TokensAfterHalt != nil && *t.TokensAfterHalt > 0 }
