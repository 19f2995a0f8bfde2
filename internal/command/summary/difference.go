package summary

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/replay"
)

// Difference is how two policies differ on one run.
type Difference struct {
	Source string `json:"source"`
	Index  int    `json:"index"`
	Step   int    `json:"step"` // the first on which they differ
	// Removed are the findings of the first policy alone, and Added of the second.
	Removed []replay.Finding           `json:"removed"`
	Added   []replay.Finding           `json:"added"`
	Meta    map[string]json.RawMessage `json:"meta"`

	first, second *replay.Report
}

// Compare returns how two reports of one run differ, or nil. The wording of a
// cause or text is no difference.
func Compare(first, second *replay.Report) *Difference {
	d := &Difference{
		Source: first.Source, Index: first.Index, Step: math.MaxInt, Meta: first.Meta, first: first, second: second,
		Removed: without(first.Findings, second.Findings), Added: without(second.Findings, first.Findings),
	}
	if len(d.Removed)+len(d.Added) == 0 {
		return nil
	}
	for _, findings := range [...][]replay.Finding{d.Removed, d.Added} {
		if len(findings) > 0 {
			d.Step = min(d.Step, findings[0].Step)
		}
	}
	return d
}

func without(findings, others []replay.Finding) []replay.Finding {
	known := map[replay.Finding]int{}
	for _, f := range others {
		known[unworded(f)]++
	}
	left := []replay.Finding{}
	for _, f := range findings {
		known[unworded(f)]--
		if known[unworded(f)] < 0 {
			left = append(left, f)
		}
	}
	return left
}

func unworded(f replay.Finding) replay.Finding {
	f.Cause = ""
	f.Text = ""
	f.Values = nil
	return f
}

// String gives the first step that differs and, if that is not all, the two halts.
func (d *Difference) String() string {
	s := fmt.Sprintf("%s\n  step %d: %s -> %s\n", Name(d.first), d.Step, atStep(d.Removed, d.Step), atStep(d.Added, d.Step))
	if was, is := haltOf(d.first), haltOf(d.second); was != is {
		s += fmt.Sprintf("  halt: %s -> %s\n", was, is)
	}
	return s
}

func atStep(findings []replay.Finding, step int) string {
	const most = 2
	var parts []string
	for i := 0; i < len(findings) && findings[i].Step == step; i++ {
		parts = append(parts, describe(findings[i]))
	}
	switch {
	case len(parts) == 0:
		return "nothing"
	case len(parts) > most:
		parts = append(parts[:most], fmt.Sprintf("%d more", len(parts)-most))
	}
	return strings.Join(parts, "; ")
}

func haltOf(r *replay.Report) string {
	if f := first(r, guards.Halt); f != nil {
		return fmt.Sprintf("step %d", f.Step)
	}
	return "none"
}
