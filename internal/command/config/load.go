package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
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
	apply := func(source string, doc *yaml.Node, err error) error {
		var problems []settings.Problem
		if err == nil {
			problems, err = settings.Decode(doc, c, Defaults())
		}
		for _, p := range problems {
			warnings = append(warnings, source+": "+p.Error())
		}
		if err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
		return nil
	}
	if path != "" {
		doc, err := parseFile(path)
		finish := c.newLayer()
		if err := apply(path, doc, err); err != nil {
			return warnings, err
		}
		finish()
		c.anchor(filepath.Dir(path))
	}
	finish := c.newLayer()
	for _, set := range sets {
		doc, err := settings.Assignment(set)
		if err := apply("--set", doc, err); err != nil {
			return warnings, err
		}
	}
	finish()
	c.anchor(".")
	if err := c.applyPreset(); err != nil {
		return warnings, err
	}
	if err := c.refusal(path != ""); err != nil {
		return warnings, fmt.Errorf("%s: %w", cmp.Or(path, "--set"), err)
	}
	return append(warnings, c.repairs()...), nil
}

// refusal says what is wrong with a workflow or a rule, of the agent or a sub-agent.
// Without a file, the workflow may be only a change to that of a recorded run.
func (c *Config) refusal(hasFile bool) error {
	own := c.Policy
	if !hasFile {
		own.Workflow = guards.Workflow{}
	}
	if _, _, err := guards.Resolve(own); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.Agents)) {
		if _, _, err := guards.Resolve(c.Agents[name].Policy); err != nil {
			return fmt.Errorf("agents.%s.policy.%w", name, err)
		}
	}
	return nil
}

// newLayer sets the models aside, for finish to lay what has been read since over
// them by [Model.Under].
func (c *Config) newLayer() (finish func()) {
	model, agents := c.Model, c.Agents
	c.Model = Model{}
	c.Agents = maps.Clone(agents)
	for name, a := range c.Agents {
		a.Model = Model{}
		c.Agents[name] = a
	}
	return func() {
		c.Model = model.Under(c.Model)
		for name, a := range c.Agents {
			a.Model = agents[name].Model.Under(a.Model)
			c.Agents[name] = a
		}
	}
}

func parseFile(path string) (*yaml.Node, error) {
	data, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	} else if err != nil {
		return nil, err
	}
	return settings.Parse(data)
}

// repairs lists what the resolver will mend, for the agent and each sub-agent.
func (c *Config) repairs() (warnings []string) {
	_, own, _ := guards.Resolve(c.Policy)
	for _, w := range own {
		warnings = append(warnings, w.String())
	}
	for _, name := range slices.Sorted(maps.Keys(c.Agents)) {
		_, all, _ := guards.Resolve(c.Policy, c.Agents[name].Policy)
		for _, w := range all {
			if !slices.Contains(own, w) {
				w.Key = "agents." + name + ".policy." + w.Key
				warnings = append(warnings, w.String())
			}
		}
	}
	return warnings
}

// anchor makes absolute the paths that name a file in dir, so that they hold from
// any working folder.
func (c *Config) anchor(dir string) {
	c.AnchorRules(dir)
	c.Model.anchor(dir)
	for i := range c.Fallbacks {
		c.Fallbacks[i].anchor(dir)
	}
	for name, a := range c.Agents {
		a.Model.anchor(dir)
		c.Agents[name] = a
	}
}

func (m *Model) anchor(dir string) {
	anchorPath(dir, "script:", &m.Name)
	anchorPath(dir, "playback:", &m.Name)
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
