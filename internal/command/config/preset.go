package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
)

// presets holds, by name, settings that suit one kind of job.
var presets = map[string]Config{
	"chat":   {}, // The defaults suit a chat.
	"coding": {Files: Files{Writable: "read", ProtectChecks: new(true)}},
	// docs/trial.md measures what each of these adds.
	"unattended": {Policy: guards.Policy{
		Nudge:   guards.NudgePolicy{Max: 1, MaxTotal: 3},
		Restart: guards.RestartPolicy{Enable: new(true), Max: 4},
	}},
}

// PresetNames lists the presets in alphabetical order.
func PresetNames() []string { return slices.Sorted(maps.Keys(presets)) }

// applyPreset gives each setting that c leaves unset the value of its preset.
func (c *Config) applyPreset() error {
	preset, known := presets[c.Preset]
	if !known && c.Preset != "" {
		return fmt.Errorf("preset: want one of %s, found %q", strings.Join(PresetNames(), ", "), c.Preset)
	}
	settings.Overlay(&preset, *c)
	*c = preset
	return nil
}
