package settings

import (
	"bytes"
	"reflect"

	"go.yaml.in/yaml/v3"
)

// Two fields are twins if they have one key, which takes a lone value or a list. The
// first takes the lone value, and the next, which has the tag lists=KEY, the list.
// Twins that are maps share out their entries in that way.

// twins reads a key's value into its two fields.
func (d *decoder) twins(n *yaml.Node, lone, lists reflect.Value, at place) {
	n = unalias(n)
	switch {
	case lone.Kind() == reflect.Map && n.Kind == yaml.MappingNode:
		for _, e := range d.entries(n, at, 0) {
			into := lists
			if e.value.Kind == yaml.ScalarNode {
				into = lone
			}
			d.dictionary(pair(e.key, e.value, e.line), into, at)
		}
	case lone.Kind() == reflect.Map || n.Kind == yaml.ScalarNode:
		d.value(n, lone, at)
	default:
		d.value(n, lists, at)
	}
}

// appendTwin adds the entries of a map to the member that b ends with, which is its twin.
func appendTwin(b []byte, lists reflect.Value) []byte {
	if lists.Len() == 0 {
		return b
	}
	b = bytes.TrimSuffix(b, []byte("},"))
	if !bytes.HasSuffix(b, []byte("{")) {
		b = append(b, ',')
	}
	b = append(b, appendValue(nil, lists, field{}, false)[1:]...)
	return append(b, ',')
}
