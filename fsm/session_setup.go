package fsm

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/runid"
)

// setUpNew makes the kit and the config of a run that has no record yet. It
// takes the rules from earlier, or else from the agent, if that names the same file.
func (r *run) setUpNew(earlier *Config) (err error) {
	if r.kit = r.agent.kit; r.customised {
		if r.kit, err = newKit(&r.options, r.policies, cmp.Or(earlier, &r.agent.kit.config)); err != nil {
			return err
		}
	}
	r.config = r.kit.config
	if r.config.RunID = r.runID; r.runID == "" {
		r.config.RunID = runid.New()
	}
	if r.format != "" {
		r.config.System = strings.TrimSpace(r.config.System + "\n\n" + r.format)
	}
	return cmp.Or(r.checkSafety(r.kit), checkHistory(r.history))
}

// setUpResumed does the same for a recorded run. The agent's own policy and
// system prompt give way to the recorded ones, which may have come from the
// options of the run's first call.
func (r *run) setUpResumed() (err error) {
	recorded, base := r.machine.mem.Config, &r.agent.options
	policies := append([]guards.Policy{recorded.Policy}, r.policies[len(base.policies):]...)
	if r.kit, err = newKit(&r.options, policies, recorded); err != nil {
		return err
	}
	c := r.kit.config
	c.RunID, c.Parent, c.Depth = recorded.RunID, recorded.Parent, recorded.Depth
	c.Name = cmp.Or(c.Name, recorded.Name)
	if r.system == base.system {
		c.System = recorded.System
	}
	if c.Host == nil {
		c.Host = recorded.Host
	}
	if len(recorded.Meta) > 0 {
		c.Meta = maps.Clone(recorded.Meta)
		for key, value := range r.meta {
			if _, known := c.Meta[key]; !known || value != base.meta[key] {
				c.Meta[key] = value
			}
		}
	}
	r.config = c
	return cmp.Or(covers(&c, recorded), r.checkSafety(r.kit))
}

// covers names the first thing that a recorded run had and c lacks.
func covers(c, recorded *Config) error {
	if recorded.Shadow {
		return errors.New("a shadow run cannot be resumed")
	}
	return cmp.Or(
		lacks("tool", toolNames(c), toolNames(recorded)),
		lacks("guard", c.Guards, recorded.Guards),
		lacks("check", c.Checks, recorded.Checks),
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
