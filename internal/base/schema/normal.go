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
	normal := v.top().respell(args, func(at place, raw jsontext.Value) string {
		if raw.Kind() != '0' || !bytes.ContainsAny(raw, ".eE-") || !at.namesType("integer") {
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

// checkCase refuses a key that the schema does not list and that differs from a
// listed one only in case. Given {"amount": 900, "AMOUNT": 1}, a guard that uses
// encoding/json reads 1, and a tool in another language 900. The keys of the
// arguments themselves are names, listed or not, so no two may differ in that way.
func (p place) checkCase(doc any, allAreNames bool) error {
	switch doc := doc.(type) {
	case []any:
		for i, item := range doc {
			if err := p.member(strconv.Itoa(i)).checkCase(item, false); err != nil {
				return err
			}
		}
	case map[string]any:
		names := map[string]string{} // by their folded spelling
		for _, s := range p.schemas {
			for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
				names[folded(name)] = name
			}
		}
		for _, key := range slices.Sorted(maps.Keys(doc)) {
			member := p.member(key)
			if twin, ok := names[folded(key)]; ok && !member.listed {
				return fmt.Errorf("the key %q differs from %q only in letter case", key, twin)
			}
			if allAreNames {
				names[folded(key)] = key
			}
			if err := member.checkCase(doc[key], false); err != nil {
				return err
			}
		}
	}
	return nil
}

func folded(key string) string { return strings.ToLower(strings.ToUpper(key)) }
