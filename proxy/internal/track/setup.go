package track

import (
	"encoding/json"
	"slices"
	"strconv"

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

// configure records a new config if the request needs another than the run has.
// The system prompt is no reason for one, since some clients put the time in it.
func (c *Cursor) configure(req *dialect.Request, l latitude) error {
	setup := hash(append([]string{c.tracker.fingerprint, req.Model, strconv.Itoa(int(l))}, req.Tools...)...)
	if setup == c.state.setup {
		return nil
	}
	config := c.tracker.Base
	config.System = req.System
	config.Models = []llm.ModelInfo{{API: req.API.Name(), Name: req.Model}}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(req.Tools))) {
		config.Tools = append(config.Tools, tools.Spec{Name: name})
	}
	if l != mayNudge {
		config.Policy.Nudge.Enable = new(false)
	}
	if l == leaveAlone {
		config.Checks = nil
	}
	return c.record(fsm.Event{Kind: fsm.EventConfigure, Config: &config, Notes: map[string]string{setupNote: setup}})
}
