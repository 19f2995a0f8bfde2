package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/base/wholefile"
	"github.com/agentfsm/agentfsm/internal/command/cli"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/internal/command/host"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

// configSource reads a worker's config, at its start and for each run. It keeps a
// copy of the last good one, without secrets, for a restart that finds it broken.
// The worker never calls it twice at once.
type configSource struct {
	cmd  *cobra.Command
	path string
	sets []string
	kept []byte
}

// setup returns the worker's setup, from the copy if need be.
func (s *configSource) setup(flags cli.SetupFlags) (*host.Setup, error) {
	_, file, _, broken := s.read()
	if broken == nil {
		setup, err := flags.Setup(s.cmd)
		if err == nil {
			s.keep(file)
		}
		return setup, err
	}
	var err error
	if flags.File, err = s.copyPath(); err == nil {
		_, err = os.Stat(flags.File)
	}
	if err != nil {
		return nil, broken
	}
	setup, err := flags.Setup(s.cmd)
	if err == nil {
		setup.Config, err = setup.Config.WithSecrets("")
	}
	if err != nil {
		return nil, broken
	}
	cli.Warn(s.cmd, "%v; starting with the last good config, which is kept in %s", broken, flags.File)
	return setup, nil
}

func (s *configSource) policy() (guards.Policy, error) {
	policy, file, warnings, err := s.read()
	if err != nil {
		return guards.Policy{}, err
	}
	for _, w := range warnings {
		cli.Warn(s.cmd, "%s", w)
	}
	s.keep(file)
	return policy, nil
}

// read returns the policy with --set laid over it, and the file as it would be
// kept. A config whose rules cannot be read is not a good one.
func (s *configSource) read() (policy guards.Policy, file []byte, warnings []string, err error) {
	var c config.Config
	if warnings, err = c.Load(s.path); err != nil {
		return guards.Policy{}, nil, nil, err
	}
	file = settings.JSON(c.WithoutSecrets(), false)
	if _, err := c.Load("", s.sets...); err != nil { // their warnings are printed at the start
		return guards.Policy{}, nil, nil, err
	}
	if rules := c.Policy.Nudge.RulesFile; rules != "" {
		if _, err := os.ReadFile(rules); err != nil {
			return guards.Policy{}, nil, nil, fmt.Errorf("nudge.rules_file: %w", err)
		}
	}
	return c.Policy, file, warnings, nil
}

func (s *configSource) copyPath() (string, error) {
	folder, err := journalfile.StateFolder()
	path, absErr := filepath.Abs(s.path)
	sum := sha256.Sum256([]byte(path))
	return filepath.Join(folder, fmt.Sprintf("last-good-%x.config", sum[:8])), errors.Join(err, absErr)
}

// keep only warns if it fails: a run does not need the copy.
func (s *configSource) keep(data []byte) {
	if s.path == "" || bytes.Equal(data, s.kept) {
		return
	}
	s.kept = data
	path, err := s.copyPath()
	if err == nil {
		err = wholefile.Replace(path, data, 0o600)
	}
	if err != nil {
		cli.Warn(s.cmd, "keeping a copy of the config: %v", err)
	}
}
