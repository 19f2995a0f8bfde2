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
	err := s.settle()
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

// base returns the config that a run starts from: the recorded one, or else the agent's.
func (s *Session) base() *Config {
	if !s.empty() {
		return s.machine.mem.Config
	}
	c := s.agent.kit.config
	if c.RunID = s.runID; c.RunID == "" {
		c.RunID = runid.New()
	}
	if of := s.policyOf; of != nil {
		c.Policy = of.Policy
		c.Rules = of.Rules
		c.Waived = waived(s.agent.asked, of.Policy, nil)
	}
	return &c
}

// settle makes the session's kit and config. The run keeps its base, which the agent can
// only make stricter, and the options of this call come on top of both.
func (s *Session) settle() error {
	base, agent := s.base(), s.agent
	if s.empty() && !s.customised {
		s.kit = agent.kit
		s.config = *base
		s.warnings = agent.kit.warnings
		return nil
	}
	given := s.policies[len(agent.options.policies):]
	var err error
	s.kit, err = newKit(&s.options, layersOver(base, !s.empty(), agent.asked, given), base)
	if err != nil {
		return err
	}
	c := s.kit.config
	c.RunID = base.RunID
	c.Parent = base.Parent
	c.Depth = base.Depth
	c.Name = cmp.Or(c.Name, base.Name)
	c.Meta = s.metaOver(base.Meta)
	c.Settings = layered(base.Settings.Or(c.Settings), s.settings[len(agent.options.settings):])
	c.Waived = waived(agent.asked, c.Policy, base.Waived)
	if c.Host == nil {
		c.Host = base.Host
	}
	if s.system == agent.options.system {
		c.System = base.System
	}
	if s.format != "" && !strings.HasSuffix(c.System, s.format) {
		c.System = strings.TrimSpace(c.System + "\n\n" + s.format)
	}
	c.Meta = s.secrets.HideValues(c.Meta)
	s.config = c
	if s.empty() {
		isOld := func(w guards.Warning) bool { return slices.Contains(agent.kit.warnings, w) }
		s.warnings = slices.Concat(agent.kit.warnings, slices.DeleteFunc(slices.Clone(s.kit.warnings), isOld))
		return nil
	}
	s.warnings = slices.Concat(s.kit.warnings, ignored(agent.asked, given, agent.kit.config.Policy, c.Policy), droppedRules(base.Policy, c.Policy))
	// A typed answer has added its schema to the recorded prompt.
	if !strings.HasPrefix(c.System, s.kit.config.System) {
		s.warnings = append(s.warnings, guards.Warning{Key: "system", Message: keptMessage})
	}
	return covers(s.kit, base)
}

// metaOver keeps the base's facts, but for those that this call's options set.
func (s *Session) metaOver(base map[string]string) map[string]string {
	meta := map[string]string{}
	maps.Copy(meta, base)
	for key, value := range s.meta {
		_, known := meta[key]
		if !known || value != s.agent.options.meta[key] {
			meta[key] = value
		}
	}
	return cleaner.values(meta)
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
	names := slices.Clone(c.Guards)
	for _, name := range c.Guards {
		names = append(names, formerName(name))
	}
	return cmp.Or(
		lacks("tool", slices.Concat(toolNames(c), k.retired), toolNames(recorded)),
		lacks("guard", names, recorded.Guards),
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
	shared, err := s.recalled(ctx)
	if err != nil {
		return err
	}
	if s.empty() || shared != nil || !sameJSON(&s.config, s.machine.mem.Config) {
		s.machine.prepared = s.kit.setup
		if err := s.record(ctx, Event{Kind: EventConfigure, Config: &s.config, Shared: shared}); err != nil {
			return err
		}
	}
	s.configured = true
	return nil
}
