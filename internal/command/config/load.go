package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
)

// Load reads the file at path, if path is not empty, and then each KEY=VALUE of
// sets, onto c. A preset then fills in what is still unset. The warnings and the
// error name their source.
func (c *Config) Load(path string, sets ...string) (warnings []string, err error) {
	if path != "" {
		warnings, err = c.lay(path, filepath.Dir(path), parseFile, path)
		if err != nil {
			return warnings, err
		}
	}
	more, err := c.lay("--set", ".", settings.Assignment, sets...)
	warnings = append(warnings, more...)
	if err := cmp.Or(err, c.applyPreset()); err != nil {
		return warnings, err
	}
	repairs, err := c.checkPolicies(path != "")
	if err != nil {
		return warnings, fmt.Errorf("%s: %w", cmp.Or(path, "--set"), err)
	}
	return append(warnings, repairs...), nil
}

// lay reads the parts of one source onto c. Their models are laid over the earlier ones by
// [Model.Under], and their paths are looked for in dir.
func (c *Config) lay(source, dir string, parse func(string) (*yaml.Node, error), parts ...string) (warnings []string, err error) {
	earlier := map[string]Model{}
	c.mapModels(func(key string, m Model) Model {
		// A list of fallbacks is replaced as a whole.
		if strings.HasPrefix(key, "fallbacks.") {
			return m
		}
		earlier[key] = m
		return Model{}
	})
	for _, part := range parts {
		doc, err := parse(part)
		var problems []settings.Problem
		if err == nil {
			problems, err = settings.Decode(doc, c, Defaults())
		}
		for _, p := range problems {
			warnings = append(warnings, source+": "+p.Error())
		}
		if err != nil {
			return warnings, fmt.Errorf("%s: %w", source, err)
		}
	}
	c.mapModels(func(key string, m Model) Model {
		m = earlier[key].Under(m)
		anchorPath(dir, "script:", &m.Name)
		anchorPath(dir, "playback:", &m.Name)
		return m
	})
	c.AnchorRules(dir)
	return warnings, nil
}

func parseFile(path string) (*yaml.Node, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.Unwrap(err) // the path is named once
	}
	return settings.Parse(data)
}

// checkPolicies says what is wrong with a workflow or a rule, of the agent or a
// sub-agent, or else lists what the resolver will mend. Without a file, the workflow
// may be only a change to that of a recorded run.
func (c *Config) checkPolicies(hasFile bool) (repairs []string, err error) {
	policy := c.Policy
	if !hasFile {
		policy.Workflow = guards.Workflow{}
	}
	_, own, err := guards.Resolve(policy)
	if err != nil {
		return nil, err
	}
	for _, w := range own {
		repairs = append(repairs, w.String())
	}
	for _, name := range slices.Sorted(maps.Keys(c.Agents)) {
		key := "agents." + name + ".policy."
		if _, _, err := guards.Resolve(c.Agents[name].Policy); err != nil {
			return nil, fmt.Errorf("%s%w", key, err)
		}
		_, all, _ := guards.Resolve(policy, c.Agents[name].Policy)
		for _, w := range all {
			if !slices.Contains(own, w) {
				repairs = append(repairs, key+w.String())
			}
		}
	}
	return repairs, nil
}

// AnchorRules looks in dir for each rules_file that has not been found yet.
func (c *Config) AnchorRules(dir string) {
	anchorPath(dir, "", &c.Policy.Nudge.RulesFile)
	for name, a := range c.Agents {
		anchorPath(dir, "", &a.Policy.Nudge.RulesFile)
		c.Agents[name] = a
	}
}

// anchorPath makes the path that follows prefix absolute, if dir has that file.
func anchorPath(dir, prefix string, value *string) {
	name, ok := strings.CutPrefix(*value, prefix)
	if !ok || name == "" || filepath.IsAbs(name) {
		return
	}
	path, err := filepath.Abs(filepath.Join(dir, name))
	if err != nil {
		return
	}
	if _, err := os.Stat(path); err == nil {
		*value = prefix + path
	}
}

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
