package search

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/tools"
)

// file is a world as people write it.
type file struct {
	Tools map[string]struct {
		Args       []json.RawMessage `json:"args"`
		Results    []json.RawMessage `json:"results"`
		Errors     []json.RawMessage `json:"errors"`
		ReadOnly   bool              `json:"read_only"`
		Idempotent bool              `json:"idempotent"`
		Approval   bool              `json:"approval"`
	} `json:"tools" settings:"strict"`
	Prompts  []string          `json:"prompts" settings:"strict"`
	Answers  []string          `json:"answers" settings:"strict"`
	Checks   []string          `json:"checks" settings:"strict"`
	Meta     map[string]string `json:"meta" settings:"strict"`
	Never    []guards.Rule     `json:"never" settings:"strict"`
	Possible []guards.Rule     `json:"possible" settings:"strict"`
}

// Load returns the search of a config in the world of a file. What the file does not say
// of a tool comes from sampled.
func Load(data []byte, config fsm.Config, sampled map[string]Tool) (*Search, error) {
	doc, err := settings.Parse(data)
	if err != nil {
		return nil, err
	}
	var f file
	problems, err := settings.Decode(doc, &f, file{})
	if err == nil && len(problems) > 0 {
		err = problems[0]
	}
	if err != nil {
		return nil, err
	}
	world := World{Tools: map[string]Tool{}, Prompts: f.Prompts, Answers: f.Answers}
	maps.Copy(world.Tools, sampled)
	for name, t := range f.Tools {
		tool := world.Tools[name]
		world.Tools[name] = Tool{textsOr(t.Args, tool.Args), textsOr(t.Results, tool.Results), textsOr(t.Errors, tool.Errors)}
	}
	for _, name := range slices.Sorted(maps.Keys(world.Tools)) {
		t := f.Tools[name]
		config.Tools = append(config.Tools, tools.Spec{Name: name, ReadOnly: t.ReadOnly, Idempotent: t.Idempotent, Approval: t.Approval})
	}
	config.Checks = f.Checks
	config.Meta = f.Meta
	config.MaxResult = text.MaxResult
	return New(fsm.NewMachine(), config, world, append(propertiesOf("never", f.Never), propertiesOf("possible", f.Possible)...))
}

// textsOr takes a string for its text, and any other value as JSON.
func textsOr(values []json.RawMessage, fallback []string) []string {
	if values == nil {
		return fallback
	}
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
		_ = json.Unmarshal(value, &texts[i]) // It leaves the text alone unless the value is a string.
	}
	return texts
}

func propertiesOf(key string, rules []guards.Rule) (properties []Property) {
	for i, rule := range rules {
		properties = append(properties, Property{Name: fmt.Sprintf("%s.%d", key, i), Never: key == "never", Rule: rule})
	}
	return properties
}
