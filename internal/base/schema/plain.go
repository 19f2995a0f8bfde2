package schema

import (
	"bytes"
	"slices"

	strict "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// plain is a schema that says no more than most tools' do: types, properties and
// items. It can accept a value in one pass, without building it, at a fraction of the
// full validator's cost. It never rejects: what it cannot vouch for goes to the
// full validator, which alone has the last word. Without it, a whole step of an
// agent takes about twice as long (BenchmarkLead in internal/peers).
type plain struct {
	Type       string            `json:"type"`
	Enum       []string          `json:"enum"`
	Items      *plain            `json:"items"`
	Properties map[string]*plain `json:"properties"`
	Required   []string          `json:"required"`

	// These say nothing of a value that has only listed properties.
	Others      jsontext.Value `json:"additionalProperties"`
	Title       jsontext.Value `json:"title"`
	Description jsontext.Value `json:"description"`
	Default     jsontext.Value `json:"default"`
	Examples    jsontext.Value `json:"examples"`
}

// UnmarshalJSON makes of a schema that says more the zero one, which vouches for nothing.
func (p *plain) UnmarshalJSON(raw []byte) error {
	type keywords plain
	// A null in an enumeration reads as "".
	if strict.Unmarshal(raw, (*keywords)(p), knownMembers) != nil || slices.Contains(p.Enum, "") || p.Enum != nil && p.Type != "string" {
		*p = plain{}
	}
	return nil
}

// accepts reads the next value. The decoder refuses duplicate keys.
func (p *plain) accepts(dec *jsontext.Decoder) bool {
	switch {
	case p == nil:
		return false
	case p.Type == "object":
		missing := len(p.Required)
		ok := take(dec, '{')
		for ok && dec.PeekKind() != '}' {
			raw, _ := dec.ReadValue()
			name, spelt := speltOut(raw)
			if slices.Contains(p.Required, string(name)) {
				missing--
			}
			ok = spelt && p.Properties[string(name)].accepts(dec)
		}
		return ok && missing == 0 && take(dec, '}')
	case p.Type == "array":
		ok := take(dec, '[')
		for ok && dec.PeekKind() != ']' {
			ok = p.Items.accepts(dec)
		}
		return ok && take(dec, ']')
	}
	switch raw, _ := dec.ReadValue(); raw.Kind() { // What cannot be read has no kind.
	case '"':
		text, spelt := speltOut(raw)
		return p.Type == "string" && (p.Enum == nil || spelt && slices.Contains(p.Enum, string(text)))
	case '0':
		return p.Type == "integer" && !bytes.ContainsAny(raw, ".eE") || p.Type == "number" && !bytes.ContainsAny(raw, "eE")
	case 't', 'f':
		return p.Type == "boolean"
	}
	return false
}

// speltOut returns the text of a JSON string that has no escapes.
func speltOut(raw jsontext.Value) (text []byte, ok bool) {
	return bytes.Trim(raw, `"`), raw.Kind() == '"' && bytes.IndexByte(raw, '\\') < 0
}

func take(dec *jsontext.Decoder, kind jsontext.Kind) bool {
	token, err := dec.ReadToken()
	return err == nil && token.Kind() == kind
}
