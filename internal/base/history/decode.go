package history

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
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

// Arguments decodes a call's arguments. It returns nil if they are no JSON object.
func Arguments(args string) map[string]any {
	object, _ := Decode(cmp.Or(strings.TrimSpace(args), "{}")).(map[string]any)
	return object
}

// Decode returns the value of a text that is JSON, and else the text. A key that stands
// twice makes it a text, since programs differ over which of the two counts. Numbers are
// as [Number] gives them.
func Decode(s string) any {
	var value any
	if json.Unmarshal([]byte(strings.TrimPrefix(s, "\ufeff")), &value, anyText, wholeNumbers) != nil {
		return s
	}
	return value
}

var (
	anyText      = jsontext.AllowInvalidUTF8(true)
	wholeNumbers = json.WithUnmarshalers(json.UnmarshalFromFunc(func(d *jsontext.Decoder, value *any) error {
		if d.PeekKind() != '0' {
			return errors.ErrUnsupported // The value is then decoded as usual.
		}
		token, err := d.ReadToken()
		*value = parseNumber(token.String())
		return err
	}))
)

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
