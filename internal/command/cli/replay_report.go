package cli

import (
	"bytes"
	"encoding/json"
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

// replayLine returns v as a line of JSON.
func replayLine[T any](v T) ([]byte, error) {
	var line bytes.Buffer
	err := WriteJSON(&line, v)
	return line.Bytes(), err
}

// linesMode prints each run's report as JSON.
type linesMode struct {
	base guards.Policy
	good summary.Label
}

type reportLine struct {
	*replay.Report
	Good summary.Outcome `json:"good,omitempty"`
}

func (m linesMode) work(run replay.Run) (replayed, error) {
	r, err := replayUnder(run, m.base)
	if err == nil {
		r.output, err = replayLine(reportLine{&r.reports[0], m.good.Of(run.Meta)})
	}
	return r, err
}

func (linesMode) take(*replayed) error { return nil }

func (linesMode) finish() error { return nil }

// comparison adds the runs up under each of its policies.
type comparison struct {
	*replaySession
	names    []string
	policies []guards.Policy
	groups   []summary.Groups
}

func (c *comparison) add(name string, p guards.Policy) {
	c.names = append(c.names, name)
	c.policies = append(c.policies, p)
	c.groups = append(c.groups, summary.Groups{Keys: c.flags.by})
}

func (c *comparison) work(run replay.Run) (replayed, error) { return replayUnder(run, c.policies...) }

func (c *comparison) take(r *replayed) error {
	for i := range c.groups {
		c.groups[i].Add(&r.reports[i], c.flags.good.Of(r.reports[i].Meta))
	}
	return nil
}

type groupLine struct {
	Key   string          `json:"key,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
	*summary.Group
}

// writeLines prints each group as JSON. If a key is swept, the policies' names are its values.
func (c *comparison) writeLines(swept string) error {
	for i, name := range c.names {
		value := json.RawMessage(name)
		if swept != "" && !json.Valid(value) {
			value, _ = json.Marshal(name) // text always has a JSON form
		}
		for _, group := range c.groups[i].List() {
			if err := WriteJSON(c.out, groupLine{swept, value, group}); err != nil {
				return err
			}
		}
	}
	return nil
}

// summaryMode adds the runs up under one policy.
type summaryMode struct {
	comparison
	all summary.Summary
}

func (m *summaryMode) take(r *replayed) error {
	m.all.Add(&r.reports[0], m.flags.good.Of(r.reports[0].Meta))
	return m.comparison.take(r)
}

func (m *summaryMode) finish() error {
	if m.flags.json {
		return m.writeLines("")
	}
	if len(m.policies[0].Budget.Prices) > 0 && m.all.Cost == nil {
		Warn(m.cmd, "the cost is unknown: no run records both its tokens and a model that budget.prices names")
	}
	fmt.Fprint(m.out, m.all.Overview(m.batch.Files))
	if len(m.flags.by) > 0 {
		fmt.Fprint(m.out, "\n", summary.Table("", m.names, m.groups))
	}
	fmt.Fprint(m.out, m.all.Details())
	return nil
}
