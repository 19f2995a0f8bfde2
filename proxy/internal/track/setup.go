package track

import (
	"maps"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
)

// configure records a new config if the request needs another than the run has. The system
// prompt is no reason for one, since some clients put the time in it. With leaveAlone, a reply
// without calls gets no check and no nudge. Neither does one that has no tool to mend
// anything with, and one that must stay as it is, such as a typed answer, gets no nudge.
func (c *Cursor) configure(leaveAlone bool) {
	h, own := c.history, c.state.identity
	checks, nudges := h.MayCall && !leaveAlone, !h.Fixed && !leaveAlone
	setup := hash(append([]string{c.tracker.fingerprint, own.Parent, h.Model, strconv.FormatBool(checks), strconv.FormatBool(nudges)}, h.Tools...)...)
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
	for _, name := range h.toolNames() {
		config.Tools = append(config.Tools, tools.Spec{Name: name})
	}
	// No workflow binds a sub-agent, so a guess must not make one.
	if !own.Guessed || config.Policy.Workflow.Start == "" {
		config.Parent = own.Parent
	}
	if !nudges {
		config.Policy.Nudge.Enable = new(false)
	}
	if !checks || own.Parent != "" || own.Guessed {
		config.Checks = nil
	}
	c.record(fsm.Event{Kind: fsm.EventConfigure, Config: &config, Notes: map[string]string{setupNote: setup}})
}
