package wire

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/llm"
)

func checkSchemas(specs []llm.ToolSpec) error {
	for _, spec := range specs {
		if schema := JSON(spec.Schema); !Blank(string(schema)) && (!schema.IsValid(lenient) || schema.Kind() != '{' && schema.Kind() != 'n') {
			return fmt.Errorf("the schema of tool %q is not a JSON object", spec.Name)
		}
	}
	return nil
}

// Tools encodes a list of tools. The template is given the members that hold a tool's name
// and description, and then its schema.
func Tools(specs []llm.ToolSpec, template string) JSON {
	var tools []JSON
	for _, spec := range specs {
		named := With(With(nil, "name", Quote(spec.Name)), "description", Optional(spec.Description))
		tools = append(tools, Format(template, named[1:len(named)-1], acceptedSchema(scan.Of(spec.Schema))))
	}
	return Array(tools...)
}

// acceptedSchema returns a tool's schema as the APIs take it: an object with properties,
// and no combination, negation or enumeration at the top. Those are described in
// words instead, and a combination's properties listed with the others. Arguments
// are still validated against the tool's own schema.
func acceptedSchema(own scan.Value) JSON {
	schema, properties := ObjectOf(own), ObjectOf(own.Get("properties"))
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "not", "enum", "const"} {
		value := own.Get(keyword)
		schema.Set(keyword, nil)
		if !value.Given() {
			continue
		}
		if strings.HasSuffix(keyword, "Of") {
			addProperties(&properties, value.List())
		}
		rule, _ := Compact(With(nil, keyword, value.Raw)) // the schema has been checked
		description := schema.Get("description").Scalar() + "\nThe arguments must also match " + string(rule)
		schema.Set("description", Quote(strings.TrimSpace(description)))
	}
	schema.Set("type", Quote("object"))
	schema.Set("properties", properties.JSON())
	return withItems(scan.Of(schema.JSON()))
}

// addProperties lists the properties of branches. Where two differ, either will do.
func addProperties(to *Object, branches []scan.Value) {
	for _, branch := range branches {
		for _, p := range ObjectOf(branch.Get("properties")) {
			if old := to.Get(p.Name); old.Given() && string(old.Raw) != string(p.Value) {
				p.Value = Format(`{"anyOf":[%s,%s]}`, old.Raw, p.Value)
			}
			to.Set(p.Name, p.Value)
		}
	}
}

// The keywords that hold a schema or a list of them, and those that hold them by name.
var (
	holdSchemas = []string{"items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf"}
	nameSchemas = []string{"properties", "patternProperties", "$defs", "definitions"}
)

// withItems lets each array that is silent about its items take any. That means
// the same, but OpenAI rejects a request in which one is silent.
func withItems(v scan.Value) JSON {
	if !bytes.Contains(v.Raw, []byte(`"array"`)) {
		return v.Raw
	}
	schema := Map(v, func(inner scan.Value) JSON {
		switch keyword := string(inner.Key); {
		case v.Kind() == '[' || slices.Contains(holdSchemas, keyword):
			return withItems(inner)
		case slices.Contains(nameSchemas, keyword):
			return Map(inner, withItems)
		}
		return inner.Raw
	})
	if bytes.Contains(v.Get("type").Raw, []byte(`"array"`)) && !v.Get("items").Given() {
		return With(schema, "items", JSON("{}"))
	}
	return schema
}
