package cli

import (
	"cmp"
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

func (m *sweepMode) finish() error {
	if m.flags.json {
		return m.writeLines(m.key)
	}
	fmt.Fprint(m.out, summary.Table(m.key, m.names, m.groups))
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
	if m.flags.json {
		return nil
	}
	if m.differing > 0 {
		fmt.Fprintln(m.out)
	}
	fmt.Fprintf(m.out, "The policies differ on %s of %s.\n\n%s", summary.Number(m.differing), summary.Count(m.runs, "run"), summary.Table("policy", m.names, m.groups))
	return nil
}
