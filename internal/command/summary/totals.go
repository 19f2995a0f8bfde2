// Package summary adds up the reports of replayed runs, and writes them out for
// people. Its memory does not grow with the number of runs, and whatever it takes
// from a transcript is escaped for the terminal.
package summary

import (
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/replay"
)

// Totals is the sum of some reports.
type Totals struct {
	Runs   int `json:"runs"`
	Steps  int `json:"steps"`
	Calls  int `json:"calls"`
	Tokens int `json:"tokens"`
	// Warned and Halted count the runs with a notice, and with a halt.
	Warned          int `json:"warned"`
	Halted          int `json:"halted"`
	CallsAfterHalt  int `json:"calls_after_halt"`
	TokensAfterHalt int `json:"tokens_after_halt"`
}

// Add counts one run.
func (t *Totals) Add(r *replay.Report) {
	t.Runs++
	t.Steps += r.Steps
	t.Calls += r.Calls
	t.Tokens += r.Tokens
	t.CallsAfterHalt += r.CallsAfterHalt
	t.TokensAfterHalt += r.TokensAfterHalt
	if First(r, guards.Notice) != nil {
		t.Warned++
	}
	if First(r, guards.Halt) != nil {
		t.Halted++
	}
}

// First returns a run's first finding with that action, or nil.
func First(r *replay.Report, action guards.Action) *replay.Finding {
	if i := slices.IndexFunc(r.Findings, func(f replay.Finding) bool { return f.Action == action }); i >= 0 {
		return &r.Findings[i]
	}
	return nil
}

// Row is totals under labels, such as a policy's name and a meta value.
type Row struct {
	Labels []string
	Totals
}

// Table sets rows side by side, under one heading for each of their labels.
func Table(headings []string, rows []Row) string {
	tokens := slices.ContainsFunc(rows, func(r Row) bool { return r.TokensAfterHalt > 0 })
	t := table{labels: len(headings)}
	t.add(append(slices.Clone(headings), "runs", "warned", "halted", "calls", "calls saved", "tokens saved")...)
	for _, r := range rows {
		t.add(append(slices.Clone(r.Labels), Number(r.Runs), share(r.Warned, r.Runs), share(r.Halted, r.Runs),
			Number(r.Calls), share(r.CallsAfterHalt, r.Calls), Number(r.TokensAfterHalt))...)
	}
	if !tokens {
		t.dropLastColumn()
	}
	return t.String()
}
