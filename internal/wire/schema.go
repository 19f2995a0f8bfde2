package wire

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/llm"
)

// Tools encodes a list of tools, each of which describe puts into an API's shape.
// It returns nil if there are none.
func Tools[T any](specs []llm.ToolSpec, describe func(spec llm.ToolSpec, schema Object) T) (jsontext.Value, error) {
	if len(specs) == 0 {
		return nil, nil
	}
	var tools []T
	for _, spec := range specs {
		schema, err := acceptedSchema(spec)
		if err != nil {
			return nil, err
		}
		tools = append(tools, describe(spec, schema))
	}
	return Marshal(tools)
}

// acceptedSchema returns a tool's schema as the APIs take it: an object with properties,
// and no combination, negation or enumeration at the top. Those are described in
// words instead, and a combination's properties listed with the others. Arguments
// are still validated against the tool's own schema.
func acceptedSchema(tool llm.ToolSpec) (Object, error) {
	var schema, properties Object
	if !Blank(string(tool.Schema)) {
		if err := Unmarshal(tool.Schema, &schema); err != nil {
			return nil, fmt.Errorf("the schema of tool %q is not a JSON object: %w", tool.Name, err)
		}
	}
	// Here and below, a part of another shape has nothing to add.
	_ = Unmarshal(schema.Get("properties"), &properties)
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "not", "enum", "const"} {
		value := schema.Get(keyword)
		schema.Delete(keyword)
		if value == nil {
			continue
		}
		var branches List[jsontext.Value]
		if strings.HasSuffix(keyword, "Of") {
			_ = Unmarshal(value, &branches)
		}
		for _, branch := range branches {
			addProperties(&properties, branch)
		}
		rule, err := Marshal(Object{{keyword, value}})
		if err != nil {
			return nil, err
		}
		description := schema.Text("description") + "\nThe arguments must also match " + string(rule)
		schema.Set("description", Quote(strings.TrimSpace(description)))
	}
	listed, err := Marshal(properties)
	schema.Set("type", Quote("object"))
	schema.Set("properties", listed)
	addItems(&schema)
	return schema, err
}

// addProperties lists a branch's properties. Where two differ, either will do.
func addProperties(to *Object, branch jsontext.Value) {
	var b struct {
		Properties Object `json:"properties"`
	}
	_ = Unmarshal(branch, &b)
	for _, p := range b.Properties {
		if old := to.Get(p.Name); old != nil && string(old) != string(p.Value) {
			p.Value = fmt.Appendf(nil, `{"anyOf":[%s,%s]}`, old, p.Value)
		}
		to.Set(p.Name, p.Value)
	}
}

// The keywords that hold a schema or a list of them, and those that hold them by name.
var (
	holdSchemas = []string{"items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf"}
	nameSchemas = []string{"properties", "patternProperties", "$defs", "definitions"}
)

// withItems lets each array that is silent about its items take any. That means
// the same, but OpenAI rejects a request in which one is silent.
func withItems(value jsontext.Value) jsontext.Value {
	if !bytes.Contains(value, []byte(`"array"`)) {
		return value
	}
	var list []jsontext.Value
	var schema Object
	if Unmarshal(value, &list) == nil {
		for i := range list {
			list[i] = withItems(list[i])
		}
		value, _ = Marshal(list) // what was read can be written, here and below
	} else if Unmarshal(value, &schema) == nil {
		addItems(&schema)
		value, _ = Marshal(schema)
	}
	return value
}

func addItems(schema *Object) {
	for i, m := range *schema {
		var named Object
		if slices.Contains(holdSchemas, m.Name) {
			(*schema)[i].Value = withItems(m.Value)
		} else if slices.Contains(nameSchemas, m.Name) && bytes.Contains(m.Value, []byte(`"array"`)) && Unmarshal(m.Value, &named) == nil {
			for j := range named {
				named[j].Value = withItems(named[j].Value)
			}
			(*schema)[i].Value, _ = Marshal(named)
		}
	}
	if bytes.Contains(schema.Get("type"), []byte(`"array"`)) && schema.Get("items") == nil {
		schema.Set("items", jsontext.Value("{}"))
	}
}
