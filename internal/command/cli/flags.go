package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/internal/command/host"
)

// ConfigFlags are --config, --set and --preset, which is short for --set preset=NAME.
type ConfigFlags struct {
	File string
	Sets []string
}

// Bind adds the flags to cmd.
func (f *ConfigFlags) Bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.File, "config", "", "YAML or JSON config `file` (default $AGENTFSM_CONFIG)")
	cmd.Flags().Func("set", "set a config `key=value`, such as budget.steps=50; repeatable", func(set string) error {
		f.Sets = append(f.Sets, set)
		return nil
	})
	cmd.Flags().Func("preset", "start from the settings with this `name`: "+strings.Join(config.PresetNames(), ", "), func(name string) error {
		f.Sets = append(f.Sets, "preset="+name)
		return nil
	})
}

// Path returns the config file, or "". None is ever looked for: a file found in
// the working folder could start commands.
func (f *ConfigFlags) Path() string { return cmp.Or(f.File, os.Getenv("AGENTFSM_CONFIG")) }

// Load reads the config and prints its warnings. What it does not mention is not set.
func (f *ConfigFlags) Load(cmd *cobra.Command) (config.Config, error) {
	var c config.Config
	err := LoadConfig(cmd, &c, f.Path(), f.Sets)
	return c, err
}

// LoadConfig lays the file at path and then sets over c, and prints the warnings.
func LoadConfig(cmd *cobra.Command, c *config.Config, path string, sets []string) error {
	warnings, err := c.Load(path, sets...)
	for _, w := range warnings {
		Warn(cmd, "%s", w)
	}
	return err
}

// SetupFlags say what a live run is made of.
type SetupFlags struct {
	ConfigFlags
	model               config.Model
	noStream, yes       bool
	dir, system         string
	checks, allow       []string
	tools, instructions []string
}

// Bind adds the flags to cmd.
func (f *SetupFlags) Bind(cmd *cobra.Command) {
	f.ConfigFlags.Bind(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.model.Name, "model", "", "the `model`: openai:NAME, responses:NAME, anthropic:NAME, script:FILE or playback:FILE")
	flags.StringArrayVar(&f.model.Masks, "mask", nil, "in a playback, let text that matches this `regexp` differ; repeatable")
	flags.StringVar(&f.model.BaseURL, "base-url", "", "the model's server, as a `URL` such as http://localhost:11434/v1")
	flags.BoolVar(&f.noStream, "no-stream", false, "ask for whole replies")
	flags.StringVar(&f.dir, "dir", "", "the `folder` that tools and checks work in (default: this one)")
	flags.StringVar(&f.system, "system", "", "the system `prompt`")
	flags.StringArrayVar(&f.instructions, "instructions", nil, "add this `file` in --dir, such as AGENTS.md, to the system prompt; repeatable")
	flags.StringSliceVar(&f.tools, "tools", nil, "give the agent only these `tools`, by name or glob, such as read_file,grep (default: all)")
	flags.StringArrayVar(&f.checks, "check", nil, "a shell `command` that must succeed before the run is done; repeatable")
	flags.BoolVar(&f.yes, "yes", false, "approve every call")
	flags.StringSliceVar(&f.allow, "allow", nil, "approve every call to this `tool`; repeatable")
}

// Setup returns the setup of a new run.
func (f *SetupFlags) Setup(cmd *cobra.Command) (*host.Setup, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	s := &host.Setup{Cwd: cwd, Dir: cwd}
	return s, f.apply(cmd, s, f.Path())
}

// apply lays the config file, then --set, then the other flags over s.
func (f *SetupFlags) apply(cmd *cobra.Command, s *host.Setup, configFile string) (err error) {
	c := &s.Config
	if err := LoadConfig(cmd, c, configFile, slices.Concat(f.Sets, f.modelSets())); err != nil {
		return err
	}
	if configFile != "" {
		if s.ConfigFile, err = filepath.Abs(configFile); err != nil {
			return err
		}
	}
	if f.dir != "" {
		if s.Dir, err = filepath.Abs(f.dir); err != nil {
			return err
		}
	}
	if info, err := os.Stat(s.Dir); err != nil || !info.IsDir() {
		return fmt.Errorf("--dir: %s is not a folder", s.Dir)
	}
	c.AnchorRules(s.Dir)
	c.System, err = withInstructions(cmp.Or(f.system, c.System), s.Dir, f.instructions)
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("tools") {
		s.Tools = []string{}
		for _, name := range f.tools {
			s.Tools = append(s.Tools, strings.TrimSpace(name))
		}
	}
	s.Checks, s.Allow = union(s.Checks, f.checks), union(s.Allow, f.allow)
	s.FindScripts()
	if cmd.Flags().Changed("yes") {
		s.Yes = f.yes
	}
	if c.Model.Name == "" {
		return &Failure{Code: ExitUsage, Err: errors.New("no model is set"), Hint: "give one, as in --model openai:NAME, or try agentfsm demo"}
	}
	return nil
}

// modelSets spells the model's flags as --set would, so that the two are one layer.
func (f *SetupFlags) modelSets() (sets []string) {
	for key, value := range map[string]string{"name": f.model.Name, "base_url": f.model.BaseURL} {
		if quoted, _ := json.Marshal(value); value != "" {
			sets = append(sets, "model."+key+"="+string(quoted))
		}
	}
	if len(f.model.Masks) > 0 {
		quoted, _ := json.Marshal(f.model.Masks) // text always has a JSON form
		sets = append(sets, "model.masks="+string(quoted))
	}
	if f.noStream {
		sets = append(sets, "model.stream=false")
	}
	return sets
}

func union(have, more []string) []string {
	for _, s := range more {
		if !slices.Contains(have, s) {
			have = append(have, s)
		}
	}
	return have
}
