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
	for i := 0; was == is && i < len(d.Decided.Verdicts); i++ {
		if old, now := d.Recorded.Verdicts[i], d.Decided.Verdicts[i]; !sameVerdict(old, now) {
			was = detail(old)
			is = detail(now)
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

func detail(r guards.Ruling) string {
	r.Cause = ""
	r.Text = text.Clip(r.Text, 400)
	data, _ := json.Marshal(r.Verdict) // It is plain data.
	return fmt.Sprintf("%s: %s", text.Line(r.Guard), text.Line(string(data)))
}

// sameVerdict leaves out the cause, condition and values, which are for people, and the words of a denial that
// any release may put otherwise.
func sameVerdict(a, b guards.Ruling) bool {
	b.Cause = a.Cause
	b.When = a.When
	b.Values = a.Values
	if a.Action == guards.Deny && strings.HasPrefix(a.Text, "This call was not run") {
		b.Text = a.Text
		b.Grounds = a.Grounds
	}
	return sameJSON(a, b)
}

// Verify decides each of a run's events again, by today's guards and under the recorded policy with
// over laid on top, and returns a [*Difference] for the first decision that is not
// the recorded one. It needs the user's own guards that the run had.
func Verify(records []Record, over guards.Policy, own ...guards.Guard) error {
	return verify(records, own, func(c Config) (Config, error) {
		if over.Rules != nil {
			c.Policy = c.Policy.WithoutRules()
		}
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
