package schema

import (
	"bytes"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// This file keeps a guard and a tool from reading two values out of one text.
// JSON Schema and encoding/json disagree on what is an integer, and on whether
// the letter case of a key matters.

// Normal returns args, which Check has accepted, with every whole number in plain
// digits where the schema names the type integer: 250.0 and 2.5e2 become 250,
// and -0 becomes 0. If there is none to respell, it returns args itself.
func (v *Validator) Normal(args string) string {
	if !mayNeedRespelling(args) || !jsontext.Value(args).IsValid(lenient) {
		return args
	}
	changed := false
	normal := respell(args, func(raw jsontext.Value, at jsontext.Pointer) string {
		if raw.Kind() != '0' || !bytes.ContainsAny(raw, ".eE-") || !v.wantsInteger(at) {
			return string(raw)
		}
		number, ok := new(big.Rat).SetString(string(raw))
		if !ok || !number.IsInt() {
			return string(raw)
		}
		digits := number.RatString()
		changed = changed || digits != string(raw)
		return digits
	})
	if !changed {
		return args
	}
	return normal
}

// mayNeedRespelling spares nearly every call a second parse.
func mayNeedRespelling(args string) bool {
	for i := 1; i < len(args); i++ {
		afterDigit := '0' <= args[i-1] && args[i-1] <= '9'
		if afterDigit && strings.IndexByte(".eE", args[i]) >= 0 {
			return true
		}
	}
	return strings.Contains(args, "-0")
}

func (v *Validator) placeOf(at jsontext.Pointer) place {
	here := place{}.with(v.schema)
	for token := range at.Tokens() {
		here = here.member(token)
	}
	return here
}

func (v *Validator) wantsInteger(at jsontext.Pointer) bool {
	return slices.ContainsFunc(v.placeOf(at), func(s *jsonschema.Schema) bool {
		return s.Types != nil && slices.Contains(s.Types.ToStrings(), "integer")
	})
}

// checkCase refuses a key that the schema does not list and that differs from a
// listed one only in case. Given {"amount": 900, "AMOUNT": 1}, a guard that uses
// encoding/json reads 1, and a tool in another language 900. The keys of the
// arguments themselves are names, listed or not, so no two may differ in that way.
func (v *Validator) checkCase(doc any) error {
	top := place{}.with(v.schema)
	object, _ := doc.(map[string]any)
	seen := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		folded := strings.ToLower(strings.ToUpper(key))
		if twin, ok := seen[folded]; ok && !slices.Contains(top.listed(), key) {
			return caseError(key, twin)
		}
		seen[folded] = key
	}
	return top.checkCase(doc)
}

func caseError(key, twin string) error {
	return fmt.Errorf("the key %q differs from %q only in letter case", key, twin)
}

// place holds every schema that may apply to one value.
type place []*jsonschema.Schema

// with adds schemas, and those that they refer to or choose between.
func (p place) with(schemas ...*jsonschema.Schema) place {
	for _, s := range schemas {
		if s != nil && !slices.Contains(p, s) {
			p = append(p, s).with(s.Ref, s.Then, s.Else).with(slices.Concat(s.AllOf, s.AnyOf, s.OneOf)...)
		}
	}
	return p
}

// member returns the place of the property or item that a pointer's token names.
func (p place) member(token string) place {
	var next place
	index, err := strconv.Atoi(token)
	for _, s := range p {
		if property, listed := s.Properties[token]; listed {
			next = next.with(property)
			continue
		}
		for pattern, property := range s.PatternProperties {
			if pattern.MatchString(token) {
				next = next.with(property)
			}
		}
		if err == nil && 0 <= index && index < len(s.PrefixItems) {
			next = next.with(s.PrefixItems[index])
		}
		other, _ := s.AdditionalProperties.(*jsonschema.Schema)
		item, _ := s.Items.(*jsonschema.Schema)
		next = next.with(other, item, s.Items2020)
	}
	return next
}

func (p place) listed() []string {
	var names []string
	for _, s := range p {
		names = slices.AppendSeq(names, maps.Keys(s.Properties))
	}
	slices.Sort(names)
	return names
}

func (p place) checkCase(doc any) error {
	switch doc := doc.(type) {
	case []any:
		for i, item := range doc {
			if err := p.member(strconv.Itoa(i)).checkCase(item); err != nil {
				return err
			}
		}
	case map[string]any:
		listed := p.listed()
		for _, key := range slices.Sorted(maps.Keys(doc)) {
			twin := slices.IndexFunc(listed, func(name string) bool { return strings.EqualFold(name, key) })
			if twin >= 0 && !slices.Contains(listed, key) {
				return caseError(key, listed[twin])
			}
			if err := p.member(key).checkCase(doc[key]); err != nil {
				return err
			}
		}
	}
	return nil
}
