package mcp

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Anthropic refuses a whole request if one tool has an argument whose name is
// empty, longer than maxName, or holds one of these.
var illegalInArgument = regexp.MustCompile(`[^A-Za-z0-9_.-]`)

// aliases holds, by the server's name for an argument, the one that the model sees.
type aliases map[string]string

// aliasArguments gives each argument in schema a name that every provider takes.
func aliasArguments(schema object) aliases {
	taken := map[string]bool{}
	rename(schema, func(name string) string {
		taken[name] = true
		return name
	})
	a := aliases{}
	for _, name := range slices.Sorted(maps.Keys(taken)) {
		alias := illegalInArgument.ReplaceAllString(name, "_")
		if alias == name && name != "" && len(name) <= maxName {
			continue
		}
		for alias == "" || len(alias) > maxName || taken[alias] {
			alias = withHash(alias, alias+name)
		}
		taken[alias] = true
		a[name] = alias
	}
	if len(a) > 0 {
		maps.Copy(schema, rename(schema, a.of))
	}
	return a
}

func (a aliases) of(name string) string {
	if alias, ok := a[name]; ok {
		return alias
	}
	return name
}

// rename returns schema with its arguments renamed, also in the branches that
// describe the same object. A keyword of another shape is left as it is, and
// what came as JSON can go as JSON.
func rename(schema object, to func(string) string) object {
	renamed := maps.Clone(schema)
	var properties object
	if json.Unmarshal(schema["properties"], &properties) == nil {
		byNewName := object{}
		for name, value := range properties {
			byNewName[to(name)] = value
		}
		renamed["properties"], _ = json.Marshal(byNewName)
	}
	var required []string
	if json.Unmarshal(schema["required"], &required) == nil {
		for i, name := range required {
			required[i] = to(name)
		}
		renamed["required"], _ = json.Marshal(required)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else"} {
		var branch object
		var branches []object
		if json.Unmarshal(schema[keyword], &branch) == nil {
			renamed[keyword], _ = json.Marshal(rename(branch, to))
		} else if json.Unmarshal(schema[keyword], &branches) == nil {
			for i := range branches {
				branches[i] = rename(branches[i], to)
			}
			renamed[keyword], _ = json.Marshal(branches)
		}
	}
	return renamed
}

// legend lets the model follow what the server says about its arguments.
func (a aliases) legend() string {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(a)) {
		fmt.Fprintf(&lines, "\nThe argument %s stands for %q.", a[name], name)
	}
	return lines.String()
}

// restore gives a call's arguments the server's names again.
func (a aliases) restore(args json.RawMessage) json.RawMessage {
	var given object
	if len(a) == 0 || json.Unmarshal(args, &given) != nil {
		return args
	}
	for name, alias := range a {
		if value, ok := given[alias]; ok {
			delete(given, alias)
			given[name] = value
		}
	}
	restored, _ := json.Marshal(given) // it came as JSON
	return restored
}
