// Package host turns the command's settings into models, tools, checks and
// sub-agents.
package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/base/text"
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

	recorded config.Config // as the journal of a resumed run has it
}

// WorkIn makes dir the folder of the tools and checks.
func (s *Setup) WorkIn(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a folder", dir)
	}
	if dir != s.Dir {
		s.Scripts = nil // the checks find other files there
	}
	s.Dir = dir
	s.Config.AnchorRules(dir)
	return nil
}

// AddInstructions adds the text of a file, which is looked up in Dir, to the system
// prompt. A text that the prompt holds already, as on resume, is not added twice.
func (s *Setup) AddInstructions(path string) error {
	if path == "" {
		return errors.New("the file's name is empty")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.Dir, path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	content := strings.ToValidUTF8(string(text.Decode(data)), "\uFFFD")
	if strings.Contains(content, "\x00") {
		return fmt.Errorf("%s is not a text file", path)
	}
	content = strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content))
	if !strings.Contains("\n\n"+s.Config.System+"\n\n", "\n\n"+content+"\n\n") {
		s.Config.System = strings.TrimSpace(s.Config.System + "\n\n" + content)
	}
	return nil
}

// FindScripts fills in Scripts for the checks that are new, and keeps those of the others.
// The policy is the one that a resumed run has recorded.
func (s *Setup) FindScripts(recorded guards.Policy) {
	known := s.Scripts
	s.Scripts = nil
	if protect := s.Config.Files.ProtectChecks; protect != nil && *protect {
		s.Scripts = scripts.OfChecks(known, s.Dir, s.Checks, append(s.policies(), recorded)...)
	}
}

// policies returns the agent's policy, and those of its sub-agents in no order.
func (s *Setup) policies() []guards.Policy {
	all := []guards.Policy{s.Config.Policy}
	for _, a := range s.Config.Agents {
		all = append(all, a.Policy)
	}
	return all
}

// Allows reports whether calls to the tool are approved in advance.
func (s *Setup) Allows(tool string) bool { return s.Yes || slices.Contains(s.Allow, tool) }

// Record returns s for a journal: without secrets, and without the policy and the
// system prompt, which have their own places there.
func (s *Setup) Record() json.RawMessage {
	r := *s
	r.Config = s.Config.ForJournal(s.ConfigFile, s.recorded)
	r.Config.Policy = guards.Policy{}
	r.Config.System = ""
	// A preset has done its work. On resume it would undo what was set over it.
	r.Config.Preset = ""
	return settings.JSON(r, false)
}

// Recorded reads what [Setup.Record] wrote. Secrets are still withheld.
func Recorded(raw json.RawMessage) (Setup, error) {
	var s Setup
	doc, err := settings.Parse([]byte(environ.Secrets().RestoreJSON(string(raw))))
	if err == nil {
		_, err = settings.Decode(doc, &s, Setup{})
	}
	if err != nil || s.Dir == "" {
		return Setup{}, errors.New("the run was started by another program")
	}
	s.recorded = s.Config
	return s, nil
}
