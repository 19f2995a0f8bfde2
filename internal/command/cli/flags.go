package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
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
		if slices.ContainsFunc(f.Sets, func(set string) bool { return strings.HasPrefix(set, "preset=") }) {
			Warn(cmd, "--preset: only the last one counts, which is %s; add another's keys with --set", name)
		}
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
	flags.StringVar(&f.model.Name, "model", "", "the `model`: openai:NAME, responses:NAME, anthropic:NAME, gemini:NAME, ollama:NAME, script:FILE or playback:FILE")
	flags.StringArrayVar(&f.model.Masks, "mask", nil, "in a playback, let text that matches this `regexp` differ; repeatable")
	flags.StringVar(&f.model.BaseURL, "base-url", "", "the model's server, as a `URL` such as http://localhost:11434/v1")
	flags.BoolVar(&f.noStream, "no-stream", false, "ask for whole replies")
	flags.StringVar(&f.dir, "dir", "", "the `folder` that tools and checks work in (default: this one)")
	flags.StringVar(&f.system, "system", "", "the system `prompt`")
	flags.StringArrayVar(&f.instructions, "instructions", nil, "add this `file` in --dir, such as AGENTS.md, to the system prompt; repeatable")
	flags.StringSliceVar(&f.tools, "tools", nil, "give the agent only these `tools`, by name or glob, such as read_file,grep (default: all)")
	flags.StringArrayVar(&f.checks, "check", nil, "a shell `command` that must succeed before the run is done; repeatable")
	flags.BoolVar(&f.yes, "yes", false, "approve every call and every change of phase")
	flags.StringSliceVar(&f.allow, "allow", nil, "approve every call to this `tool`; repeatable")
}

// Setup returns the setup of a new run.
func (f *SetupFlags) Setup(cmd *cobra.Command) (*host.Setup, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	s := &host.Setup{Cwd: cwd, Dir: cwd}
	if err := f.apply(cmd, s, f.Path()); err != nil {
		return nil, err
	}
	s.FindScripts(guards.Policy{})
	return s, nil
}

// apply lays the config file, then --set, then the other flags over s.
func (f *SetupFlags) apply(cmd *cobra.Command, s *host.Setup, configFile string) (err error) {
	c := &s.Config
	model, err := f.modelSet(cmd.Context())
	if err != nil {
		return err
	}
	if err := LoadConfig(cmd, c, configFile, append(slices.Clip(f.Sets), model)); err != nil {
		return err
	}
	if configFile != "" {
		if s.ConfigFile, err = filepath.Abs(configFile); err != nil {
			return err
		}
	}
	if err := s.WorkIn(cmp.Or(f.dir, s.Dir)); err != nil {
		return fmt.Errorf("--dir: %w", err)
	}
	c.System = cmp.Or(f.system, c.System)
	for _, name := range f.instructions {
		if err := s.AddInstructions(name); err != nil {
			return fmt.Errorf("--instructions: %w", err)
		}
	}
	if cmd.Flags().Changed("tools") {
		s.Tools = []string{}
		for _, name := range f.tools {
			s.Tools = append(s.Tools, strings.TrimSpace(name))
		}
	}
	s.Checks = union(s.Checks, f.checks)
	s.Allow = union(s.Allow, f.allow)
	if cmd.Flags().Changed("yes") {
		s.Yes = f.yes
	}
	if c.Model.Name == "" {
		return withHint(errors.New("no model is set"), "give one, as in --model openai:NAME, or try agentfsm demo")
	}
	return nil
}

// modelSet spells the model's flags as --set would, so that the two are one layer.
func (f *SetupFlags) modelSet(ctx context.Context) (set string, err error) {
	model := f.model
	if recording, ok := strings.CutPrefix(model.Name, "playback:"); ok {
		recording, err = locate(ctx, recording)
		model.Name = "playback:" + recording
	}
	if f.noStream {
		model.Stream = new(false)
	}
	return "model=" + string(settings.JSON(model, false)), err
}

func union(have, more []string) []string {
	for _, s := range more {
		if !slices.Contains(have, s) {
			have = append(have, s)
		}
	}
	return have
}
