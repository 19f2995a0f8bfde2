package settings

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// meantForSafety returns the strict setting that an unknown key among fields was most
// likely meant to be, or "". To ignore such a key would let a run go without its limits.
// A key that is like no setting, such as another program's, is meant for none.
func meantForSafety(e entry, fields, around []field) string {
	// It may be indented too far.
	if isStrict(around, e.key) && holdsBlock(e.value) {
		return e.key + ", with less indentation"
	}
	// It may be a heading that is not needed, as "policy" is. One with anchors has a use.
	if inner := e.value.Content; e.value.Kind == yaml.MappingNode && e.value.Anchor == "" {
		for i := 0; i+1 < len(inner); i += 2 {
			if isStrict(fields, inner[i].Value) && holdsBlock(inner[i+1]) && inner[i+1].Anchor == "" {
				return inner[i].Value + ", with nothing above it"
			}
		}
	}
	least := distance(e.key, nearest(e.key, keysOf(fields)))
	for _, f := range fields {
		if !f.strict {
			continue
		}
		// It may be misspelt.
		if distance(e.key, f.key) == least && 3*least <= len(e.key)+len(f.key) {
			return f.key
		}
		// It may have lost its indentation. A model's keys, such as "name", are too common to tell.
		if f.typ.Kind() == reflect.Struct && !fieldsOf(f.typ)[0].short && slices.Contains(keysOf(fieldsOf(f.typ)), e.key) {
			return f.key + "." + e.key
		}
	}
	return ""
}

func isStrict(fields []field, key string) bool {
	return slices.ContainsFunc(fields, func(f field) bool { return f.key == key && f.strict })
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
