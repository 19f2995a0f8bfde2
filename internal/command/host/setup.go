// Package host turns the command's settings into models, tools, checks and
// sub-agents.
package host

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/internal/command/scripts"
)

// Setup is the config with what only flags can say. Journals hold it, so that
// resume needs no flag.
type Setup struct {
	Config     config.Config `settings:"inline"`
	ConfigFile string        `json:"config_file"` // where withheld secrets are found again
	Cwd        string        `json:"cwd"`         // where MCP servers start
	Dir        string        `json:"dir"`
	Checks     []string      `json:"checks"`
	Yes        bool          `json:"yes"`
	Allow      []string      `json:"allow"`
	// Tools are the names and globs of the agent's tools, or nil for all of them.
	Tools []string `json:"chosen_tools"`
	// Scripts holds, for each check, the files that it executed when the run first
	// had it. They are only looked for under files.protect_checks.
	Scripts map[string][]string `json:"check_scripts"`
}

// FindScripts fills in Scripts for the checks that are new. Those of the others
// stay as they are, so that a script which the run itself made is still its own
// after a resume.
func (s *Setup) FindScripts() {
	if protect := s.Config.Files.ProtectChecks; protect == nil || !*protect {
		s.Scripts = nil
		return
	}
	known := s.Scripts
	s.Scripts = map[string][]string{}
	for _, check := range s.allChecks(known) {
		found, searched := known[check]
		if !searched {
			found = append([]string{}, scripts.Executed(s.Dir, check)...)
		}
		s.Scripts[check] = found
	}
}

// allChecks returns the commands of the checks: those of the flags and the phases, and
// those that were looked at before a resume.
func (s *Setup) allChecks(earlier map[string][]string) []string {
	commands := slices.AppendSeq(slices.Clone(s.Checks), maps.Keys(earlier))
	for _, phase := range s.Config.Policy.Workflow.Phases {
		if phase.Check != "" {
			commands = append(commands, phase.Check)
		}
	}
	return commands
}

// Allows reports whether calls to the tool are approved in advance.
func (s *Setup) Allows(tool string) bool { return s.Yes || slices.Contains(s.Allow, tool) }

// Record returns s for a journal: without secrets, and without the policy and the
// system prompt, which have their own places there.
func (s *Setup) Record() json.RawMessage {
	r := *s
	r.Config = s.Config.WithoutSecrets()
	r.Config.Policy, r.Config.System = guards.Policy{}, ""
	// A preset has done its work. On resume it would undo what was set over it.
	r.Config.Preset = ""
	return settings.JSON(r, false)
}

// Recorded reads what [Setup.Record] wrote. Secrets are still withheld.
func Recorded(raw json.RawMessage) (Setup, error) {
	var s Setup
	doc, err := settings.Parse(raw)
	if err == nil {
		_, err = settings.Decode(doc, &s, Setup{})
	}
	if err != nil || s.Dir == "" {
		return Setup{}, errors.New("the run was started by another program")
	}
	return s, nil
}
