package mcp

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/schema"
	"github.com/agentfsm/agentfsm/tools"
)

const maxName = 64

var illegal = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// adopt makes tools of what a server listed, whatever order that came in.
func (s *Session) adopt(listed []*sdk.Tool) []tools.Tool {
	listed = slices.DeleteFunc(listed, func(t *sdk.Tool) bool { return t == nil })
	slices.SortStableFunc(listed, func(a, b *sdk.Tool) int { return strings.Compare(a.Name, b.Name) })
	listed = slices.CompactFunc(listed, func(a, b *sdk.Tool) bool { return a.Name == b.Name })
	// A server may describe its tools with what it was given, as a default for a token.
	hide := func(spec string) string { return s.secrets.HideJSON(environ.Secrets().HideJSON(spec)) }
	var adopted []tools.Tool
	for _, t := range listed {
		usable, aliases, rules := usableSchema(t)
		adopted = append(adopted, remote{s, t.Name, aliases, tools.Spec{
			Name:        toolName(s.name, t.Name),
			Description: hide(cmp.Or(t.Description, t.Title) + rules + aliases.legend()),
			Schema:      json.RawMessage(hide(string(usable))),
			Approval:    true,
		}})
	}
	return adopted
}

// toolName depends on its arguments alone, so that an approval given to a name
// cannot pass to another tool when a server's list changes. A name that had to
// be altered, or that could be split in two ways, ends in a hash of the original.
func toolName(server, tool string) string {
	joined := server + "__" + tool
	name := illegal.ReplaceAllString(joined, "_")
	if name == joined && len(name) <= maxName && strings.Index(name, "__") == len(server) {
		return name
	}
	return withHash(name, server+"\x00"+tool)
}

// withHash makes name end in a short hash of origin, within maxName.
func withHash(name, origin string) string {
	sum := sha256.Sum256([]byte(origin))
	suffix := fmt.Sprintf("_%x", sum[:4])
	return name[:min(len(name), maxName-len(suffix))] + suffix
}

// object is a JSON object, as encoding/json decodes one.
type object = map[string]any

// usableSchema returns a tool's schema, if that is valid. If not, one flawed tool
// would stop every run, so the schema only names the arguments, and what the
// server wrote goes into rules, for the description. The server checks calls anyway.
func usableSchema(t *sdk.Tool) (usable json.RawMessage, renamed aliases, rules string) {
	// What came as JSON can go as JSON, and a part of another shape is left empty.
	given, _ := json.Marshal(t.InputSchema)
	var top object
	_ = json.Unmarshal(given, &top)
	if top == nil {
		top = object{}
	}
	// Servers written in Go send null for these, for a tool without arguments.
	maps.DeleteFunc(top, func(keyword string, value any) bool {
		return value == nil && (keyword == "properties" || keyword == "required")
	})
	top["type"] = "object"
	renamed = aliasArguments(top)
	usable, _ = json.Marshal(top)
	if _, err := schema.Compile(usable); err == nil {
		return usable, renamed, ""
	}
	properties, _ := top["properties"].(object)
	names := object{}
	for name := range properties {
		names[name] = object{}
	}
	usable, _ = json.Marshal(object{"type": "object", "properties": names})
	return usable, renamed, "\nThe arguments must fit " + string(given)
}
