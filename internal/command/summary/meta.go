package summary

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Outcome says whether a run succeeded. As JSON it is true or false, if it is known.
type Outcome int

// The outcomes.
const (
	Unknown Outcome = iota
	Good
	Failed
)

// MarshalJSON implements [json.Marshaler].
func (o Outcome) MarshalJSON() ([]byte, error) {
	return []byte([...]string{noValue, "true", "false"}[o]), nil
}

// Label is the value that a field of meta has in the runs that succeeded. The zero
// Label knows the outcome of no run.
type Label struct{ Key, Value string }

// Set reads KEY=VALUE.
func (l *Label) Set(s string) error {
	l.Key, l.Value, _ = strings.Cut(s, "=")
	if l.Key == "" || l.Value == "" {
		return errors.New("want KEY=VALUE, such as reward=1")
	}
	return nil
}

// Of returns the outcome of a run with this meta.
func (l Label) Of(meta map[string]json.RawMessage) Outcome {
	switch raw := meta[l.Key]; {
	case l.Key == "" || raw == nil || string(raw) == noValue:
		return Unknown
	case strings.EqualFold(oneSpelling(Plain(raw)), oneSpelling(l.Value)):
		return Good
	}
	return Failed
}

const noValue = "null"

// Plain returns JSON text without its quotes, and any other value as it is spelt.
func Plain(raw []byte) string {
	var s string
	if len(raw) == 0 || raw[0] != '"' || json.Unmarshal(raw, &s) != nil {
		return string(raw)
	}
	return s
}

// oneSpelling makes 1 of 1.0, and leaves whole numbers, which can be long, alone.
func oneSpelling(value string) string {
	if x, err := strconv.ParseFloat(value, 64); err == nil && strings.ContainsAny(value, ".eE") {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return value
}

// Fields holds a value for each field of meta that some run has.
type Fields map[string]json.RawMessage

// Add notes a run's fields. Past a thousand, it notes only those that are wanted.
func (f Fields) Add(meta map[string]json.RawMessage, wanted []string) {
	for key, value := range meta {
		if f[key] == nil && string(value) != noValue && (len(f) < 1000 || slices.Contains(wanted, key)) {
			f[key] = value
		}
	}
}

// Need returns an error, with the fields that there are, unless a run has this one
// or it is among the others.
func (f Fields) Need(key string, others ...string) error {
	if f[key] != nil || slices.Contains(others, key) {
		return nil
	}
	fields := slices.Sorted(maps.Keys(f))
	// The fields that resemble the key come first.
	likeness := func(field string) int { return strings.Count(strings.ToLower(field), strings.ToLower(key)) }
	slices.SortStableFunc(fields, func(a, b string) int { return likeness(b) - likeness(a) })
	fields = append(fields[:min(len(fields), 20)], others...)
	if len(fields) == 0 {
		return fmt.Errorf("no run has a value for %q, or any other field of meta", key)
	}
	return fmt.Errorf("no run has a value for %q; try one of: %s", key, text.Line(strings.Join(fields, ", ")))
}
