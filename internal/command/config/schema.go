package config

import (
	_ "embed"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/invopop/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/agentfsm/agentfsm/internal/base/settings"
)

// Languages are those that [Schema] has texts in.
var Languages = []string{"en", "zh-CN", "ru"}

//go:embed labels.yaml
var labelsFile []byte

// labels holds "title|description" for each key, in each of [Languages].
var labels = sync.OnceValue(func() (byKey map[string][3]string) {
	_ = yaml.Unmarshal(labelsFile, &byKey) // a test finds each key's label
	return byKey
})

// Schema returns the JSON Schema of a config file, with titles and descriptions
// in a language of [Languages].
//
// A key that only matters while its block's "enable" is true says so twice: in
// the block's if/then, for validators, and in its own "condition", for forms.
func Schema(language string) *jsonschema.Schema {
	r := jsonschema.Reflector{
		Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true,
		Mapper: func(t reflect.Type) *jsonschema.Schema {
			if t == reflect.TypeFor[time.Duration]() {
				return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Const: 0}}}
			}
			return nil
		},
	}
	root := r.Reflect(Config{})
	root.Title = "agentfsm"
	a := annotator{max(slices.Index(Languages, language), 0)}
	a.block(root, "", settings.JSON(Defaults(), false))
	root.Properties.Value("language").Enum = []any{"en", "zh-CN", "ru", "en-US", "ru-RU"}

	const notice = "repeated_tool_call_notice"
	alias := &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties()}
	alias.Properties.Set(notice, root.Properties.Value(notice))
	a.label(alias, "provider_settings")
	root.Properties.Set("provider_settings", alias)
	return root
}

type annotator struct{ language int }

// block labels the keys of s, whose own key is path, and gives them their defaults.
func (a annotator) block(s *jsonschema.Schema, path string, defaults json.RawMessage) {
	if s.Items != nil {
		s = s.Items
	} else if s.Properties == nil && s.AdditionalProperties != nil {
		s = s.AdditionalProperties
	}
	if s.Properties == nil {
		return
	}
	if path == "workflow.phases" {
		joinBranches(s)
	}
	var values map[string]json.RawMessage
	_ = json.Unmarshal(defaults, &values) // not every block has defaults
	for key, property := range s.Properties.FromOldest() {
		below := strings.TrimPrefix(path+"."+key, ".")
		a.label(property, below)
		if value := values[key]; value != nil && property.Type != "object" {
			property.Default = value
		}
		if shared, ok := sameKeysAs[below]; ok {
			below = shared
		}
		a.block(property, below, values[key])
	}
	if path == "model" {
		s.Type = ""
		s.AnyOf = []*jsonschema.Schema{{Type: "object"}, {Type: "string"}}
	}
	if s.Properties.Value("enable") != nil {
		conditional(s)
	}
}

// joinBranches lets next and after take the lists that have fields of their own in Go.
func joinBranches(phase *jsonschema.Schema) {
	branches, _ := phase.Properties.Delete("next_when")
	phase.Properties.Delete("after_when")
	either := []*jsonschema.Schema{{Type: "string"}, branches}
	phase.Properties.Set("next", &jsonschema.Schema{AnyOf: either})
	phase.Properties.Value("after").AdditionalProperties = &jsonschema.Schema{AnyOf: either}
}

// sameKeysAs maps a block to the one whose labels serve for it too.
var sameKeysAs = map[string]string{"fallbacks": "model", "agents.model": "model", "agents.policy": ""}

func (a annotator) label(s *jsonschema.Schema, path string) {
	s.Title, s.Description, _ = strings.Cut(labels()[path][a.language], "|")
}

// conditional marks a block's keys as applying only while it is enabled.
func conditional(block *jsonschema.Schema) {
	block.If = &jsonschema.Schema{Properties: jsonschema.NewProperties()}
	block.If.Properties.Set("enable", &jsonschema.Schema{Const: true})
	block.Then = &jsonschema.Schema{Properties: jsonschema.NewProperties()}
	for key, property := range block.Properties.FromOldest() {
		if key != "enable" {
			property.Extras = map[string]any{"condition": map[string]bool{"enable": true}}
			block.Then.Properties.Set(key, &jsonschema.Schema{Type: property.Type, Minimum: property.Minimum, Enum: property.Enum})
		}
	}
}
