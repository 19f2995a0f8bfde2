package schema

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// maxSlips bounds the work of Mend, which validates once for each slip.
const maxSlips = 256

// Mend repairs the slips of small models that have only one reading: null for
// an optional property, or for the whole object, is left out, and a number, a
// boolean, an array or an object in quotes loses them where the schema takes no
// string. It reports false unless it changed args and the result fits the schema.
func (v *Validator) Mend(args string) (string, bool) {
	if strings.TrimSpace(args) == "null" {
		return "{}", v.Check("{}") == nil
	}
	doc, err := parse(args)
	if err != nil {
		return "", false
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](v.schema.Validate(doc))
	if !ok {
		return "", false
	}
	slips := complaints{}
	slips.gather(v, invalid)
	maps.DeleteFunc(slips, func(_ jsontext.Pointer, c complaint) bool { return !c.named && c.takesString })
	mended := slips.mend(args)
	if len(slips) > maxSlips {
		return "", false
	}
	if v.Check(mended) != nil {
		// What was sent as text may hold slips of its own.
		if unpacked, changed := slips.unpack(args); changed {
			return v.Mend(unpacked)
		}
		return "", false
	}
	// A complaint may come from an alternative of anyOf that the mended value
	// does not take. Such a null or string is right, and stays.
	for _, at := range slices.Sorted(maps.Keys(slips)) {
		fewer := maps.Clone(slips)
		delete(fewer, at)
		if less := fewer.mend(args); v.Check(less) == nil {
			slips = fewer
			mended = less
		}
	}
	return mended, true
}

// complaints holds what the validator has against the value at each place.
type complaints map[jsontext.Pointer]complaint

type complaint struct {
	// named is set for a property that the schema lists. A null in a map may
	// mean something, such as "delete this key".
	named bool
	// takesString is set if a string may be of the right type there.
	takesString bool
}

func (cs complaints) gather(v *Validator, e *jsonschema.ValidationError) {
	var at jsontext.Pointer
	for _, token := range e.InstanceLocation {
		at = at.AppendToken(token)
	}
	c := cs[at]
	c.named = slices.Contains(v.placeOf(at.Parent()).listed(), at.LastToken())
	c.takesString = c.takesString || len(e.Causes) == 0 && !rulesOutStrings(e.ErrorKind)
	cs[at] = c
	for _, cause := range e.Causes {
		cs.gather(v, cause)
	}
}

func rulesOutStrings(fault jsonschema.ErrorKind) bool {
	isString := func(value any) bool {
		_, ok := value.(string)
		return ok
	}
	switch fault := fault.(type) {
	case *kind.Type:
		return !slices.Contains(fault.Want, "string")
	case *kind.Enum:
		return !slices.ContainsFunc(fault.Want, isString)
	case *kind.Const:
		return !isString(fault.Want)
	}
	return false
}

// mend returns args, which is valid JSON, with each slip mended that stands at
// the place of a complaint.
func (cs complaints) mend(args string) string {
	return respell(args, func(raw jsontext.Value, at jsontext.Pointer) string {
		if raw.Kind() == 'n' && cs[at].named {
			return ""
		}
		return cs.unquote(raw, at, "{[0tf")
	})
}

// unpack decodes the arrays and objects that were sent as text, and nothing else.
func (cs complaints) unpack(args string) (unpacked string, changed bool) {
	unpacked = respell(args, func(raw jsontext.Value, at jsontext.Pointer) string {
		value := cs.unquote(raw, at, "{[")
		changed = changed || value != string(raw)
		return value
	})
	return unpacked, changed
}

// unquote returns the JSON that a string holds, if it is of one of these kinds
// and the schema takes no string there. Otherwise it returns raw.
func (cs complaints) unquote(raw jsontext.Value, at jsontext.Pointer, kinds string) string {
	c, complained := cs[at]
	var quoted string
	if !complained || c.takesString || json.Unmarshal(raw, &quoted) != nil {
		return string(raw)
	}
	value := jsontext.Value(quoted)
	kind := value.Kind()
	paddedScalar := kind != '{' && kind != '[' && quoted != strings.TrimSpace(quoted)
	if !value.IsValid() || !strings.ContainsRune(kinds, rune(kind)) || paddedScalar {
		return string(raw)
	}
	return strings.TrimSpace(quoted)
}

// respell returns valid JSON with each scalar as spell spells it. An empty
// spelling leaves the value out. Members keep their order.
func respell(value string, spell func(raw jsontext.Value, at jsontext.Pointer) string) string {
	return respellNext(jsontext.NewDecoder(strings.NewReader(value), lenient), spell)
}

// respellNext reads text that has been parsed before, so reading cannot fail.
func respellNext(dec *jsontext.Decoder, spell func(jsontext.Value, jsontext.Pointer) string) string {
	opening := dec.PeekKind()
	if opening != '{' && opening != '[' {
		raw, _ := dec.ReadValue()
		return spell(raw, dec.StackPointer())
	}
	_, _ = dec.ReadToken()
	var members []string
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		var name string
		if opening == '{' {
			raw, _ := dec.ReadValue()
			name = string(raw) + ":"
		}
		if value := respellNext(dec, spell); value != "" {
			members = append(members, name+value)
		}
	}
	closing, _ := dec.ReadToken()
	return opening.String() + strings.Join(members, ",") + closing.String()
}
