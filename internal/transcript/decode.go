package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
)

// pastMismatch makes the decoder go on after a field of the wrong type. It costs
// a second pass, so it is only used once such a field has been met.
var pastMismatch = json.JoinOptions(wire.Lenient, jsonv1.ReportErrorsWithLegacySemantics(true))

// decode fills the zero value at into from v, which may be absent. A field of an
// unexpected type is left unset: only invalid JSON is an error.
func decode[T any](v scan.Value, into *T) error {
	if v.Raw == nil {
		return nil
	}
	err := wire.Unmarshal(v.Raw, into)
	if _, mismatch := errors.AsType[*json.SemanticError](err); mismatch {
		*into = *new(T)
		_ = json.Unmarshal(v.Raw, into, pastMismatch) // names the mismatch again
		err = wire.Unmarshal(v.Raw, new(jsontext.Value))
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		before := v.Raw[:min(int(syntax.ByteOffset), len(v.Raw))]
		return &scan.Damage{Line: v.Line + bytes.Count(before, []byte("\n")), Cause: fmt.Errorf("invalid JSON: %w", syntax.Err)}
	}
	return err
}

// decoded is decode for a new value.
func decoded[T any](v scan.Value) (T, error) {
	var t T
	if v.Raw == nil {
		return t, nil
	}
	into := new(T) // apart from t, so that an absent value allocates nothing
	err := decode(v, into)
	return *into, err
}

// scalar returns what a string says, "" for null, and anything else as written.
func scalar(v scan.Value) string {
	if kind := v.Kind(); kind == '"' || kind == 'n' {
		return v.Text()
	}
	return string(v.Raw)
}

// textOf returns a content as text, as [wire.Content] does.
func textOf(v scan.Value) string {
	if kind := v.Kind(); kind != '[' && kind != '{' {
		return scalar(v)
	}
	content, err := decoded[wire.Content](v)
	if err != nil {
		return string(v.Raw)
	}
	return string(content)
}

// count returns the count that v holds as a number or as text, or 0.
func count(v scan.Value) int {
	n, _ := decoded[wire.Count](v) // what is no count is 0
	return int(n)
}

// either returns the first of the named members that v has and that is not null.
func either(v scan.Value, keys ...string) scan.Value {
	for _, key := range keys {
		if member := v.Get(key); member.Raw != nil && member.Kind() != 'n' {
			return member
		}
	}
	return scan.Value{}
}

// listOf returns the elements of an array, or else v alone if it is there.
func listOf(v scan.Value) []scan.Value {
	switch v.Kind() {
	case 0, 'n':
		return nil
	case '[':
		return v.Elements()
	}
	return []scan.Value{v}
}

// copyOf returns v in memory of its own, so that it outlives its record.
func copyOf(v scan.Value) scan.Value { return scan.Value{Raw: bytes.Clone(v.Raw), Line: v.Line} }

// jsonIn returns the value that a text holds as JSON from end to end, or the zero Value.
func jsonIn(s string, line int) scan.Value {
	data := []byte(strings.TrimSpace(s))
	if !jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return scan.Value{}
	}
	return scan.Parse(data, line)
}

// folded returns a role or source as the formats spell it.
func folded(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

func isTrue(v scan.Value) bool { return scalar(v) == "true" }

// embedded returns the array that v holds as text, which is how tables keep one,
// or else v.
func embedded(v scan.Value) scan.Value {
	if v.Kind() != '"' || v.Raw[1] != '[' {
		return v
	}
	list := scan.Parse([]byte(v.Text()), v.Line)
	if list.Raw == nil {
		return v
	}
	list.Key = v.Key
	return list
}

// damageIn gives the place of an error that arose while v was read.
func damageIn(v scan.Value, err error) *scan.Damage {
	if damage, ok := errors.AsType[*scan.Damage](err); ok {
		return damage
	}
	return &scan.Damage{Line: v.Line, Cause: err}
}
