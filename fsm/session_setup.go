package fsm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
)

// Open sets the session up with its agent and opts, as [Agent.Run] would a new run
// and [Agent.Resume] a loaded one, and returns the config that the run will have.
// It records nothing. The error says what is wrong or missing, and the warnings
// what was repaired or ignored. An open session stays as it is.
func (s *Session) Open(opts ...Option) (Config, []guards.Warning, error) {
	if s.agent == nil {
		return Config{}, nil, errors.New("the session has no agent")
	}
	if s.kit != nil {
		return s.config, s.warnings, nil
	}
	var given options
	for _, opt := range opts {
		opt(&given)
	}
	if given.drivesARun() {
		return Config{}, nil, errors.New("WithPrompt, WithAttachments, WithDecision and WithInbox are for Run and Resume; " +
			"the host of a session calls Prompt and Perform, and records EventSteer")
	}
	s.addOptions(opts)
	err := s.open()
	if err == nil && !s.empty() {
		// Hosts that take turns at one run differ in such things as their folder.
		s.config.Host = s.machine.mem.Config.Host
	}
	return s.config, s.warnings, err
}

// close undoes Open, because another host has recorded a config. To record the old
// one over it would loosen whatever that host has made stricter.
func (s *Session) close() {
	if s.kit != nil {
		s.policies = s.agent.options.policies
	}
	s.kit = nil
	s.configured = false
}

func (s *Session) open() error {
	var err error
	if s.empty() {
		err = s.openNew()
	} else {
		err = s.openRecorded(s.machine.mem.Config)
	}
	if err == nil {
		err = cmp.Or(s.checkSafety(), checkSettings(s.config.Settings, slices.Concat(toolNames(&s.config), s.retired)), s.checkInput())
	}
	if err != nil {
		s.kit = nil
	}
	return err
}

// checkInput refuses a bad history or attachment before anything is recorded or run.
func (s *Session) checkInput() error {
	ev := Event{Text: s.prompt, Attachments: s.attachments}
	if s.empty() {
		ev.History = s.history
	}
	if len(ev.History) > 0 && !slices.ContainsFunc(ev.History, holdsAnything) {
		return errors.New("every message of the history is empty; if it came as another API's JSON, read it with llm.ParseHistory")
	}
	return cmp.Or(checkHistory(ev.History), checkAttachments(&ev))
}

func holdsAnything(m llm.Message) bool {
	return m.Text != "" || len(m.Attachments)+len(m.Calls)+len(m.Results) > 0
}

// openNew makes the kit and the config of a run that has no record yet.
func (s *Session) openNew() error {
	s.kit = s.agent.kit
	if s.customised {
		var err error
		s.kit, err = newKit(&s.options, s.policies, cmp.Or(s.policyOf, &s.agent.kit.config))
		if err != nil {
			return err
		}
	}
	s.warnings = s.kit.warnings
	s.config = s.kit.config
	s.config.MaxResult = text.MaxResult
	s.config.RunID = s.runID
	if s.runID == "" {
		s.config.RunID = runid.New()
	}
	if s.customised {
		s.config.Waived = waived(s.agent.kit.asked, s.config.Policy, nil)
	}
	if s.format != "" {
		s.config.System = strings.TrimSpace(s.config.System + "\n\n" + s.format)
	}
	return nil
}

// openRecorded does the same for a recorded run. That keeps its policy, which may
// have come from the options of its first call. The agent's own can only make it
// stricter, and the options of this call come on top of both.
func (s *Session) openRecorded(recorded *Config) error {
	agent := &s.agent.options
	asked := s.agent.kit.asked
	given := s.policies[min(len(agent.policies), len(s.policies)):]
	var err error
	s.kit, err = newKit(&s.options, slices.Concat(tightened(recorded, asked), given), recorded)
	if err != nil {
		return err
	}
	c := s.kit.config
	c.RunID = recorded.RunID
	c.Parent = recorded.Parent
	c.Depth = recorded.Depth
	c.Name = cmp.Or(c.Name, recorded.Name)
	c.MaxResult = text.MaxResult
	c.Meta = s.resumedMeta(recorded.Meta)
	c.Settings = layered(recorded.Settings.Or(c.Settings), s.settings[len(agent.settings):])
	c.Waived = waived(asked, c.Policy, recorded.Waived)
	if c.Host == nil {
		c.Host = recorded.Host
	}
	s.warnings = slices.Concat(s.kit.warnings, ignored(asked, given, s.agent.kit.config.Policy, c.Policy), droppedRules(recorded.Policy, c.Policy))
	if s.system == agent.system {
		// A typed answer has added its schema to the recorded prompt.
		if !strings.HasPrefix(recorded.System, c.System) {
			s.warnings = append(s.warnings, guards.Warning{Key: "system", Message: keptMessage})
		}
		c.System = recorded.System
	}
	s.config = c
	return covers(s.kit, recorded)
}

// resumedMeta keeps the recorded facts, but for those that this call's options set.
func (s *Session) resumedMeta(recorded map[string]string) map[string]string {
	meta := map[string]string{}
	maps.Copy(meta, recorded)
	for key, value := range s.meta {
		_, known := meta[key]
		if !known || value != s.agent.options.meta[key] {
			meta[key] = value
		}
	}
	return cleanMap(meta)
}

// covers names the first thing that a recorded run had and k lacks.
func covers(k *kit, recorded *Config) error {
	c := &k.config
	switch {
	case recorded.Shadow:
		return errors.New("a shadow run cannot be resumed")
	case recorded.Foreign:
		return errors.New("the run is that of another program's agent, and cannot be resumed here")
	}
	return cmp.Or(
		lacks("tool", slices.Concat(toolNames(c), k.retired), toolNames(recorded)),
		lacks("guard", c.Guards, recorded.Guards),
		lacks("check", slices.Collect(maps.Keys(k.checks)), recorded.Checks),
	)
}

func lacks(what string, have, need []string) error {
	for _, name := range need {
		if !slices.Contains(have, name) {
			return fmt.Errorf("the run needs the %s %q, which is missing", what, name)
		}
	}
	return nil
}

// configure records the session's config, unless the journal has it already.
func (s *Session) configure(ctx context.Context) error {
	switch {
	case s.kit == nil:
		return errors.New("the session is not open")
	case s.configured:
		return nil
	}
	if s.empty() || !sameJSON(&s.config, s.machine.mem.Config) {
		s.machine.prepared = s.kit.setup
		if err := s.record(ctx, Event{Kind: EventConfigure, Config: &s.config}); err != nil {
			return err
		}
	}
	s.configured = true
	return nil
}
