package track

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/tools"
)

// latitude says what can be done about a reply without calls.
type latitude int

const (
	leaveAlone latitude = iota // it is in the past, or the model has no tool to mend anything with
	checkOnly                  // it must stay as it is, such as a typed answer
	mayNudge
)

func latitudeOf(o dialect.Options) latitude {
	switch {
	case !o.MayCall:
		return leaveAlone
	case o.Fixed:
		return checkOnly
	}
	return mayNudge
}

// fingerprint changes when the settings that all runs share do.
func fingerprint(base fsm.Config) string {
	data, _ := json.Marshal(base) // a config is plain data
	return hash(string(data))
}

func toolsOf(o dialect.Options) []string {
	return slices.Compact(slices.Sorted(slices.Values(o.Tools)))
}

// configure records a new config if the request needs another than the run has.
// The system prompt is no reason for one, since some clients put the time in it.
func (c *Cursor) configure(l latitude) {
	h, own := c.history, c.state.identity
	setup := hash(append([]string{c.tracker.fingerprint, own.Parent, h.Model, strconv.Itoa(int(l))}, h.Tools...)...)
	if setup == c.state.setup {
		return
	}
	config := c.tracker.Base
	config.RunID = c.run.id
	config.System = strings.Join(h.System, "\n\n")
	config.Models = []llm.ModelInfo{{API: h.API.Name(), Name: h.Model}}
	config.Meta = maps.Clone(config.Meta)
	config.Meta["model"] = h.Model
	if h.User != "" {
		config.Meta["user"], _, _ = strings.Cut(h.User, "\n") // the first of its names
	}
	for _, name := range toolsOf(h.Options) {
		config.Tools = append(config.Tools, tools.Spec{Name: name})
	}
	// No workflow binds a sub-agent, so a guess must not make one.
	if !own.Guessed || config.Policy.Workflow.Start == "" {
		config.Parent = own.Parent
	}
	if l != mayNudge {
		config.Policy.Nudge.Enable = new(false)
	}
	if l == leaveAlone || own.Parent != "" || own.Guessed {
		config.Checks = nil
	}
	c.record(fsm.Event{Kind: fsm.EventConfigure, Config: &config, Notes: map[string]string{setupNote: setup}})
}
