package cli

import (
	"fmt"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/replay"
)

func replayUnder(run replay.Run, policies ...guards.Policy) (r replayed, err error) {
	r.reports = make([]replay.Report, len(policies))
	for i := 0; i < len(policies) && err == nil; i++ {
		r.reports[i], err = run.Replay(policies[i])
	}
	return r, err
}

// linesMode prints each run's report as JSON.
type linesMode struct{ base guards.Policy }

func (m linesMode) work(run replay.Run) (replayed, error) {
	r, err := replayUnder(run, m.base)
	if err == nil {
		r.output = reportLine(&r.reports[0])
	}
	return r, err
}

func (linesMode) take(*replayed) error { return nil }

func (linesMode) finish() error { return nil }

// summaryMode adds the runs up.
type summaryMode struct {
	*replaySession
	base   guards.Policy
	all    summary.Summary
	groups summary.Groups
}

func (m *summaryMode) work(run replay.Run) (replayed, error) { return replayUnder(run, m.base) }

func (m *summaryMode) take(r *replayed) error {
	m.all.Add(&r.reports[0])
	m.groups.Add(&r.reports[0])
	return nil
}

func (m *summaryMode) finish() error {
	if err := m.groups.Missing(); err != nil {
		return fmt.Errorf("--by: %w", err)
	}
	if m.flags.json {
		for _, group := range m.groups.List() {
			if err := WriteJSON(m.out, group); err != nil {
				return err
			}
		}
		return nil
	}
	fmt.Fprint(m.out, m.all.Overview(m.batch.Files))
	if m.flags.by != "" {
		var rows []summary.Row
		for _, group := range m.groups.List() {
			rows = append(rows, summary.Row{Labels: []string{group.Label()}, Totals: group.Totals})
		}
		fmt.Fprint(m.out, "\n", summary.Table([]string{m.flags.by}, rows))
	}
	fmt.Fprint(m.out, m.all.Details())
	return nil
}
