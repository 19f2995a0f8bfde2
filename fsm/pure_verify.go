package fsm

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Difference is the error for the first record on which a verification decides
// otherwise than the run did.
type Difference struct {
	Recorded, Decided Record
}

func (d *Difference) Error() string {
	was, is := describe(d.Recorded), describe(d.Decided)
	if was == is {
		for i, v := range d.Decided.Verdicts {
			if old := d.Recorded.Verdicts[i]; !sameVerdict(old, v) {
				was = detail(old)
				is = detail(v)
				break
			}
		}
	}
	return fmt.Sprintf("record %d (%s, step %d) differs: it was [%s] and is now [%s]", d.Recorded.Seq, d.Recorded.Kind, d.Recorded.Step, was, is)
}

func describe(rec Record) string {
	var parts []string
	for _, t := range rec.Edges {
		parts = append(parts, string(t.Edge))
	}
	for _, v := range rec.Verdicts {
		part := fmt.Sprintf("%s: %s", text.Line(v.Guard), v.Action)
		if v.Level > 0 {
			part += fmt.Sprintf(" level %d", v.Level)
		}
		if v.Index > 0 {
			part += fmt.Sprintf(" on call %s", callID(rec.Step, v.Index))
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

func detail(v guards.Verdict) string {
	if v.Settings != nil {
		settings, _ := json.Marshal(v.Settings) // The machine has checked them.
		return fmt.Sprintf("%s: %s %s", text.Line(v.Guard), v.Action, settings)
	}
	if v.Shorten != "" {
		return fmt.Sprintf("%s: %s, shorten by %s, keep %d", text.Line(v.Guard), v.Action, text.Line(string(v.Shorten)), v.Keep)
	}
	if v.Action == guards.Retry || v.Action == guards.Compact {
		return fmt.Sprintf("%s: %s with delay %v, fallback %t, keep %d", text.Line(v.Guard), v.Action, v.Delay, v.Fallback, v.Keep)
	}
	return fmt.Sprintf("%s: %s %q", text.Line(v.Guard), v.Action, text.Clip(v.Text+v.Args+v.State, 400))
}

// sameVerdict leaves out the wording that is the program's and not the policy's.
func sameVerdict(a, b guards.Verdict) bool {
	b.Cause = a.Cause
	if a.Settings != nil && sameJSON(a.Settings, b.Settings) {
		b.Settings = a.Settings
	}
	if a.Action == guards.Deny && slices.Contains(reservedNames, a.Guard) {
		b.Text = a.Text
	}
	return a == b
}

// Verify decides each of a run's events again, under the recorded policy with
// over laid on top, and returns a [*Difference] for the first decision that is not
// the recorded one. It needs the user's own guards that the run had.
func Verify(records []Record, over guards.Policy, own ...guards.Guard) error {
	return verify(records, own, func(c Config) (Config, error) {
		var err error
		c.Policy, _, err = guards.Resolve(c.Policy, over)
		return c, err
	})
}

func verify(records []Record, own []guards.Guard, reconfigure func(Config) (Config, error)) error {
	if len(records) == 0 {
		return errEmptyJournal
	}
	m := NewMachine(own...)
	for i, rec := range records {
		if rec.Config != nil {
			c, err := reconfigure(*rec.Config)
			if err != nil {
				return err
			}
			rec.Config = &c
		}
		decided, err := m.Decide(rec.Event)
		if err == nil && (!slices.Equal(decided.Edges, rec.Edges) || decided.Reason != rec.Reason ||
			!slices.EqualFunc(decided.Verdicts, rec.Verdicts, sameVerdict)) {
			return &Difference{Recorded: rec, Decided: decided}
		}
		if err == nil {
			err = m.Apply(rec)
		}
		if err != nil {
			return fmt.Errorf("record %d: %w", i+1, err)
		}
	}
	return nil
}
