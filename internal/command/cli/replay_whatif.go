package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/replay"
)

// comparison adds the runs up under each of several policies.
type comparison struct {
	*replaySession
	names    []string
	policies []guards.Policy
	groups   []summary.Groups
}

func (c *comparison) add(name string, p guards.Policy) {
	c.names = append(c.names, name)
	c.policies = append(c.policies, p)
	c.groups = append(c.groups, summary.Groups{Key: c.flags.by})
}

func (c *comparison) work(run replay.Run) (replayed, error) { return replayUnder(run, c.policies...) }

func (c *comparison) take(r *replayed) error {
	for i := range c.groups {
		c.groups[i].Add(&r.reports[i])
	}
	return nil
}

// table keeps each group's rows together, since those are what people compare.
func (c *comparison) table(heading string) string {
	lists := make([][]summary.Group, len(c.groups))
	for i := range lists {
		lists[i] = c.groups[i].List()
	}
	labels := func(group, policy string) []string {
		if c.flags.by == "" {
			return []string{policy}
		}
		return []string{group, policy}
	}
	var rows []summary.Row
	for g := range lists[0] {
		for i, name := range c.names {
			rows = append(rows, summary.Row{Labels: labels(lists[i][g].Label(), name), Totals: lists[i][g].Totals})
		}
	}
	return summary.Table(labels(c.flags.by, heading), rows)
}

// sweepMode tries each value of one key.
type sweepMode struct {
	comparison
	key string
}

func newSweepMode(s *replaySession) (replayMode, error) {
	key, values, _ := strings.Cut(s.flags.sweep, "=")
	m := &sweepMode{comparison{replaySession: s}, strings.TrimSpace(key)}
	for value := range strings.SplitSeq(values, ",") {
		value = strings.TrimSpace(value)
		if value == "" || m.key == "" {
			return nil, fmt.Errorf("--sweep: want KEY=A,B,C, such as loop.halt_after=4,5,8; found %q", s.flags.sweep)
		}
		set := m.key + "=" + value
		if err := checkSwept(set); err != nil {
			return nil, fmt.Errorf("--sweep: %s", strings.TrimPrefix(err.Error(), "--set: "))
		}
		p, err := s.policy(s.flags.Path(), append(slices.Clone(s.flags.Sets), set))
		if err != nil {
			return nil, err
		}
		// The resolver repairs some values by others, as halt_after by notice_after.
		_, repairs, _ := guards.Resolve(p)
		if i := slices.IndexFunc(repairs, func(w guards.Warning) bool { return w.Key == m.key }); i >= 0 {
			return nil, fmt.Errorf("--sweep: %w", withoutRepair(repairs[i].String()))
		}
		m.add(value, p)
	}
	return m, nil
}

// checkSwept refuses what --set would ignore or repair, since the row for such a
// value would hold the figures of another.
func checkSwept(set string) error {
	var c config.Config
	warnings, err := c.Load("", set)
	if err != nil {
		return err
	}
	for _, w := range warnings {
		if strings.HasPrefix(w, "--set: ") {
			return withoutRepair(w)
		}
	}
	if reflect.ValueOf(c.Policy).IsZero() {
		return fmt.Errorf("%s sets nothing that a guard reads", set)
	}
	return nil
}

func withoutRepair(warning string) error {
	problem, _, _ := strings.Cut(warning, "; using ")
	return errors.New(strings.TrimSuffix(problem, "; ignored"))
}

type sweptLine struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
	summary.Group
}

func (m *sweepMode) finish() error {
	if err := m.groups[0].Missing(); err != nil {
		return fmt.Errorf("--by: %w", err)
	}
	if !m.flags.json {
		fmt.Fprint(m.out, m.table(m.key))
		return nil
	}
	for i, name := range m.names {
		value := json.RawMessage(name)
		if !json.Valid(value) {
			value, _ = json.Marshal(name) // text always has a JSON form
		}
		for _, group := range m.groups[i].List() {
			if err := WriteJSON(m.out, sweptLine{m.key, value, group}); err != nil {
				return err
			}
		}
	}
	return nil
}

// againstMode lists the runs on which two policies differ.
type againstMode struct {
	comparison
	differing int
}

func newAgainstMode(s *replaySession, base guards.Policy) (replayMode, error) {
	other, err := s.policy(s.flags.against, nil)
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	name := cmp.Or(s.flags.Path(), "default")
	if len(s.flags.Sets) > 0 {
		name += " with --set"
	}
	m := &againstMode{comparison: comparison{replaySession: s}}
	m.add(name, base)
	m.add(s.flags.against, other)
	return m, nil
}

func (m *againstMode) work(run replay.Run) (replayed, error) {
	r, err := m.comparison.work(run)
	if err != nil {
		return r, err
	}
	d := summary.Compare(&r.reports[0], &r.reports[1])
	r.differs = d != nil
	if r.differs && m.flags.json {
		r.output, err = replayLine(d)
	} else if r.differs {
		r.output = []byte(d.String())
	}
	return r, err
}

func (m *againstMode) take(r *replayed) error {
	if r.differs {
		m.differing++
	}
	return m.comparison.take(r)
}

func (m *againstMode) finish() error {
	if err := m.groups[0].Missing(); err != nil {
		return fmt.Errorf("--by: %w", err)
	}
	if m.flags.json {
		return nil
	}
	if m.differing > 0 {
		fmt.Fprintln(m.out)
	}
	fmt.Fprintf(m.out, "The policies differ on %s of %s.\n\n%s", summary.Number(m.differing), summary.Count(m.runs, "run"), m.table("policy"))
	return nil
}
