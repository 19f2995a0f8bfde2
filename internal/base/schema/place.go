package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// place holds every schema that may apply to one value.
type place struct {
	schemas []*jsonschema.Schema
	// listed is set for a property that its object's schema names.
	listed bool
}

func (v *Validator) top() (p place) {
	p.add(v.schema)
	return p
}

// add takes in schemas, and those that they refer to or choose between.
func (p *place) add(schemas ...*jsonschema.Schema) {
	for _, s := range schemas {
		if s != nil && !slices.Contains(p.schemas, s) {
			p.schemas = append(p.schemas, s)
			p.add(s.Ref, s.Then, s.Else)
			p.add(slices.Concat(s.AllOf, s.AnyOf, s.OneOf)...)
		}
	}
}

// member returns the place of a property, or of the item with that index.
func (p place) member(key string) (next place) {
	index, err := strconv.Atoi(key)
	for _, s := range p.schemas {
		if property, listed := s.Properties[key]; listed {
			next.listed = true
			next.add(property)
			continue
		}
		for pattern, property := range s.PatternProperties {
			if pattern.MatchString(key) {
				next.add(property)
			}
		}
		if err == nil && 0 <= index && index < len(s.PrefixItems) {
			next.add(s.PrefixItems[index])
		}
		other, _ := s.AdditionalProperties.(*jsonschema.Schema)
		item, _ := s.Items.(*jsonschema.Schema)
		next.add(other, item, s.Items2020)
	}
	return next
}

func (p place) namesType(name string) bool {
	return slices.ContainsFunc(p.schemas, func(s *jsonschema.Schema) bool {
		return s.Types != nil && slices.Contains(s.Types.ToStrings(), name)
	})
}

// refuses reports whether there are schemas here, and value fits none of them.
func (p place) refuses(value any) bool {
	return len(p.schemas) > 0 && !slices.ContainsFunc(p.schemas, func(s *jsonschema.Schema) bool { return s.Validate(value) == nil })
}

// A speller returns the JSON for a scalar that stands at a place, or "" to leave it out.
type speller func(at place, raw jsontext.Value) string

// respell returns value, which is valid JSON, with each scalar as spell spells it.
// Members keep their order.
func (p place) respell(value string, spell speller) string {
	return p.respellNext(jsontext.NewDecoder(strings.NewReader(value), lenient), spell)
}

func (p place) respellNext(dec *jsontext.Decoder, spell speller) string {
	opening := dec.PeekKind()
	if opening != '{' && opening != '[' {
		raw, _ := dec.ReadValue()
		return spell(p, raw)
	}
	_, _ = dec.ReadToken()
	var members []string
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		key, label := strconv.Itoa(len(members)), ""
		if opening == '{' {
			raw, _ := dec.ReadValue()
			key, label = unquoted(raw), string(raw)+":"
		}
		if value := p.member(key).respellNext(dec, spell); value != "" {
			members = append(members, label+value)
		}
	}
	closing, _ := dec.ReadToken()
	return opening.String() + strings.Join(members, ",") + closing.String()
}

func unquoted(raw jsontext.Value) string {
	s, _ := jsontext.AppendUnquote(nil, raw) // The only error is for bad UTF-8, which is replaced.
	return string(s)
}
