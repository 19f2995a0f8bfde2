package mcp

import (
	"cmp"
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
	rename(schema, func(name string) string { return cmp.Or(a[name], name) })
	return a
}

// rename renames the arguments in schema, also in the branches that describe the same
// object. A keyword of another shape is left as it is.
func rename(schema object, to func(string) string) {
	if properties, ok := schema["properties"].(object); ok {
		renamed := object{}
		for name, property := range properties {
			renamed[to(name)] = property
		}
		schema["properties"] = renamed
	}
	required, _ := schema["required"].([]any)
	for i, item := range required {
		if name, ok := item.(string); ok {
			required[i] = to(name)
		}
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else"} {
		branches, _ := schema[keyword].([]any)
		for _, item := range append(branches, schema[keyword]) {
			if branch, ok := item.(object); ok {
				rename(branch, to)
			}
		}
	}
}

// legend lets the model follow what the server says about its arguments.
func (a aliases) legend() string {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(a)) {
		fmt.Fprintf(&lines, "\nThe argument %s stands for %q.", a[name], name)
	}
	return lines.String()
}

// restore gives a call's arguments the server's names again. No arguments become {}.
func (a aliases) restore(args json.RawMessage) json.RawMessage {
	given := map[string]json.RawMessage{}
	if len(args) > 0 && (len(a) == 0 || json.Unmarshal(args, &given) != nil) {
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
