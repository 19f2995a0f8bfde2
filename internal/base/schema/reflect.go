// Package schema derives JSON Schemas from Go types and checks JSON text
// against them.
package schema

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"
)

// Of returns the schema of t. It is written out in place, which small models
// follow best, unless t is recursive and needs references.
func Of(t reflect.Type) (raw json.RawMessage, err error) {
	defer func() {
		// The reflector panics on channels, functions and the like.
		if p := recover(); p != nil {
			raw, err = nil, fmt.Errorf("%v has no JSON Schema: %v", t, p)
		}
	}()
	r := jsonschema.Reflector{Anonymous: true, DoNotReference: !recursive(t, map[reflect.Type]bool{})}
	s := r.ReflectFromType(t)
	if root, ok := s.Definitions[strings.TrimPrefix(s.Ref, "#/$defs/")]; ok {
		// Providers want "type": "object" at the top, not a reference to it.
		top := *root
		top.Definitions = s.Definitions
		s = &top
	}
	s.Version = ""
	return json.Marshal(s)
}

// recursive reports whether t can hold a value of a type on its own path.
func recursive(t reflect.Type, path map[reflect.Type]bool) bool {
	if path[t] {
		return true
	}
	path[t] = true
	defer delete(path, t)
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return recursive(t.Elem(), path)
	case reflect.Struct:
		for f := range t.Fields() {
			if (f.IsExported() || f.Anonymous) && recursive(f.Type, path) {
				return true
			}
		}
	}
	return false
}
