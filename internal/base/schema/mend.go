package schema

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Mend repairs the slips of small models that have only one reading: null for
// an optional property, or for the whole object, is left out, and a number, a
// boolean, an array or an object in quotes loses them where the schema takes no
// string. It reports false unless args does not fit the schema and the result does.
func (v *Validator) Mend(args string) (string, bool) {
	if strings.TrimSpace(args) == "null" {
		return "{}", v.Check("{}") == nil
	}
	if !jsontext.Value(args).IsValid(lenient) || v.Check(args) == nil {
		return "", false
	}
	mended := v.top().respell(args, withoutSlip)
	return mended, v.Check(mended) == nil
}

func withoutSlip(at place, raw jsontext.Value) string {
	// A null in a map, whose keys are not listed, may mean "delete this key".
	if raw.Kind() == 'n' && at.listed && at.refuses(nil) {
		return ""
	}
	if raw.Kind() != '"' || at.namesType("string") {
		return string(raw)
	}
	quoted := unquoted(raw)
	if !at.refuses(quoted) || !jsontext.Value(quoted).IsValid() {
		return string(raw)
	}
	switch jsontext.Value(quoted).Kind() {
	case '{', '[':
		// What was sent as text may hold slips of its own.
		return at.respell(quoted, withoutSlip)
	case '0', 't', 'f':
		if quoted == strings.TrimSpace(quoted) {
			return quoted
		}
	}
	return string(raw)
}
