package history

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Fields returns a call as a condition sees it. It has no "args" if they cannot be
// read, and no "result" if it is in doubt.
func (e *Entry) Fields() map[string]any {
	return e.fields.get(func() map[string]any {
		fields := map[string]any{"tool": e.Tool, "step": int64(e.Reply), "index": int64(e.Index)}
		if args := e.arguments(); args != nil {
			fields["args"] = args
		}
		if !e.NoResult {
			fields["result"] = Decode(e.Result)
		}
		return fields
	})
}

func (e *Entry) arguments() map[string]any {
	return e.args.get(func() map[string]any { return Arguments(e.Args) })
}

// Arguments decodes a call's arguments. It returns nil if they are no JSON object, or
// have a key twice, since tools differ over which of the two counts.
func Arguments(args string) map[string]any {
	args = cmp.Or(strings.TrimSpace(args), "{}")
	if !jsontext.Value(args).IsValid(jsontext.AllowInvalidUTF8(true)) {
		return nil
	}
	object, _ := Decode(args).(map[string]any)
	return object
}

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// decoderOf returns nil if s is not JSON. Otherwise the decoder has no error to give.
func decoderOf(s string) *jsontext.Decoder {
	s = strings.TrimPrefix(s, "\ufeff")
	if !jsontext.Value(s).IsValid(lenient...) {
		return nil
	}
	return jsontext.NewDecoder(strings.NewReader(s), lenient...)
}

// Decode returns the value of a text that is JSON, and else the text. Numbers are as
// [Number] gives them.
func Decode(s string) any {
	if d := decoderOf(s); d != nil {
		return decode(d)
	}
	return s
}

func decode(d *jsontext.Decoder) any {
	token, _ := d.ReadToken()
	switch token.Kind() {
	case '"':
		return token.String()
	case 't', 'f':
		return token.Bool()
	case '0':
		return parseNumber(token.String())
	case '[':
		list := []any{}
		for d.PeekKind() != ']' {
			list = append(list, decode(d))
		}
		_, _ = d.ReadToken()
		return list
	case '{':
		object := map[string]any{}
		for d.PeekKind() != '}' {
			key, _ := decode(d).(string)
			object[key] = decode(d)
		}
		_, _ = d.ReadToken()
		return object
	}
	return nil
}

func parseNumber(s string) any {
	if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		return n
	}
	x, _ := strconv.ParseFloat(s, 64) // One that is too large is infinite.
	return Number(x)
}

// Number returns x as an int64 if it is whole, so that 250.0 and 250 are one value.
func Number(x float64) any {
	if x == math.Trunc(x) && math.Abs(x) < 1<<63 {
		return int64(x)
	}
	return x
}
