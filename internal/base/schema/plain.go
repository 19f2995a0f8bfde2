package schema

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// plain is a schema that says no more than most tools' do: types, properties and
// items. It can accept a value in one pass, without building it, at a fraction of the
// full validator's cost. It never rejects: what it cannot vouch for goes to the
// full validator, which alone has the last word. Without it, a whole step of an
// agent takes about twice as long (BenchmarkLead in internal/peers).
type plain struct {
	kind       string
	enum       []string
	items      *plain
	properties map[string]property
	required   int // how many properties are
}

type property struct {
	*plain   // nil if it is not plain, which only matters when it is given
	required bool
}

// newPlain returns nil for a schema with a keyword that it does not know.
func newPlain(raw json.RawMessage) *plain {
	var keywords map[string]json.RawMessage
	if json.Unmarshal(raw, &keywords) != nil {
		return nil
	}
	p, properties, required := new(plain), map[string]json.RawMessage{}, []string{}
	for keyword, value := range keywords {
		var err error
		switch keyword {
		case "type":
			err = json.Unmarshal(value, &p.kind)
		case "enum":
			// A null would read as "".
			err = json.Unmarshal(value, &p.enum)
			if len(p.enum) == 0 || slices.Contains(p.enum, "") {
				return nil
			}
		case "items":
			p.items = newPlain(value)
		case "properties":
			err = json.Unmarshal(value, &properties)
		case "required":
			err = json.Unmarshal(value, &required)
		case "additionalProperties": // no other property is vouched for
		case "title", "description", "default", "examples":
		default:
			return nil
		}
		if err != nil {
			return nil
		}
	}
	if p.enum != nil && p.kind != "string" {
		return nil
	}
	p.properties, p.required = map[string]property{}, len(required)
	for name, raw := range properties {
		p.properties[name] = property{newPlain(raw), slices.Contains(required, name)}
	}
	return p
}

// accepts reads the next value. The decoder refuses duplicate keys.
func (p *plain) accepts(dec *jsontext.Decoder) bool {
	switch {
	case p == nil:
		return false
	case p.kind == "object":
		return p.acceptsObject(dec)
	case p.kind == "array":
		return p.acceptsArray(dec)
	}
	raw, err := dec.ReadValue()
	if err != nil {
		return false
	}
	switch raw.Kind() {
	case '"':
		return p.kind == "string" && (p.enum == nil || isSpeltOut(raw) && slices.Contains(p.enum, string(raw[1:len(raw)-1])))
	case '0':
		return p.kind == "integer" && !bytes.ContainsAny(raw, ".eE") || p.kind == "number" && !bytes.ContainsAny(raw, "eE")
	case 't', 'f':
		return p.kind == "boolean"
	}
	return false
}

// isSpeltOut reports whether a JSON string is its own text between quotes.
func isSpeltOut(raw []byte) bool { return bytes.IndexByte(raw, '\\') < 0 }

func (p *plain) acceptsObject(dec *jsontext.Decoder) bool {
	if !take(dec, '{') {
		return false
	}
	missing := p.required
	for dec.PeekKind() != '}' {
		name, err := dec.ReadValue()
		if err != nil || !isSpeltOut(name) {
			return false
		}
		prop := p.properties[string(name[1:len(name)-1])]
		if !prop.accepts(dec) {
			return false
		}
		if prop.required {
			missing--
		}
	}
	return missing == 0 && take(dec, '}')
}

func (p *plain) acceptsArray(dec *jsontext.Decoder) bool {
	if !take(dec, '[') {
		return false
	}
	for dec.PeekKind() != ']' {
		if !p.items.accepts(dec) {
			return false
		}
	}
	return take(dec, ']')
}

func take(dec *jsontext.Decoder, kind jsontext.Kind) bool {
	token, err := dec.ReadToken()
	return err == nil && token.Kind() == kind
}
