package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/settings"
)

// presets holds, by name, settings that suit one kind of job. Each is spelt as a
// config file.
var presets = map[string]string{
	"chat": "{}", // The defaults suit a chat.
	"coding": `
files: {writable: read, protect_checks: true}`,
	// docs/trial.md measures what each of these adds.
	"unattended": `
nudge: {max: 1, max_total: 3}
restart: {enable: true, max: 4}`,
}

// PresetNames lists the presets in alphabetical order.
func PresetNames() []string { return slices.Sorted(maps.Keys(presets)) }

// applyPreset gives each setting that c leaves unset the value of its preset.
func (c *Config) applyPreset() error {
	if c.Preset == "" {
		return nil
	}
	text, known := presets[c.Preset]
	if !known {
		return fmt.Errorf("preset: want one of %s, found %q", strings.Join(PresetNames(), ", "), c.Preset)
	}
	doc, err := settings.Parse([]byte(text))
	if err != nil {
		return err
	}
	var merged Config
	if _, err := settings.Decode(doc, &merged, Defaults()); err != nil {
		return err
	}
	settings.Overlay(&merged, *c)
	*c = merged
	return nil
}
