package settings

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// neverIgnored stands between what is wrong with a key and how to mend it.
const neverIgnored = "; a safety setting is never ignored, so "

// unknownKey says what is wrong with a key that is not among the fields of the block at a
// place, and reports whether it was most likely meant to be a strict setting. To ignore such
// a key would let a run go without its limits. A key that is like no setting, such as
// another program's, is meant for none.
func unknownKey(e entry, fields []field, at place) (cause string, isSlip bool) {
	// It may be indented too far.
	if isStrict(at.around, e.key) && holdsBlock(e.value) {
		return fmt.Sprintf("unknown key%sindent it only as far as %s, or remove it", neverIgnored, at.key), true
	}
	// It may be a heading that is not needed, as "policy" is. One with anchors has a use.
	if inner := e.value.Content; e.value.Kind == yaml.MappingNode && e.value.Anchor == "" {
		for i := 0; i+1 < len(inner); i += 2 {
			if isStrict(fields, inner[i].Value) && holdsBlock(inner[i+1]) && inner[i+1].Anchor == "" {
				return fmt.Sprintf("unknown key%smove %s out from under it, or remove it", neverIgnored, inner[i].Value), true
			}
		}
	}
	const unknown = "unknown key (the nearest known one is %s)"
	near := nearest(e.key, keysOf(fields))
	least := distance(e.key, near)
	for _, f := range fields {
		switch {
		case !f.is("strict"):
		// It may be misspelt.
		case distance(e.key, f.key) == least && 3*least <= len(e.key)+len(f.key):
			return fmt.Sprintf(unknown+"%srename it to %[1]s, or remove it", f.key, neverIgnored), true
		// It may have lost its indentation. A model's keys, such as "name", are too common to tell.
		case f.typ.Kind() == reflect.Struct && !fieldsOf(f.typ)[0].is("short") && slices.Contains(keysOf(fieldsOf(f.typ)), e.key):
			return fmt.Sprintf(unknown+"%sindent it under %s, or remove it", f.key+"."+e.key, neverIgnored, f.key), true
		}
	}
	return fmt.Sprintf(unknown, near), false
}

func isStrict(fields []field, key string) bool {
	return slices.ContainsFunc(fields, func(f field) bool { return f.key == key && f.is("strict") })
}

// holdsBlock reports whether n is a map, or a list with one.
func holdsBlock(n *yaml.Node) bool {
	return slices.ContainsFunc(itemsOf(n), func(item *yaml.Node) bool { return item.Kind == yaml.MappingNode })
}

func keysOf(fields []field) (keys []string) {
	for _, f := range fields {
		keys = append(keys, f.key)
	}
	return keys
}

// NoTool says that a setting names a tool that is not among the known ones.
func NoTool(name string, known []string) string {
	if len(known) == 0 {
		return fmt.Sprintf("there is no tool %q", name)
	}
	return fmt.Sprintf("there is no tool %q (the nearest is %s)", name, nearest(name, known))
}

// nearest returns the known word that takes the fewest edits to reach from word.
func nearest(word string, known []string) string {
	return slices.MinFunc(known, func(a, b string) int { return distance(word, a) - distance(word, b) })
}

func distance(word, known string) int {
	return text.Distance(strings.ToLower(text.Head(word, 100)), strings.ToLower(known))
}
