package fsm

import (
	"fmt"
	"math"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
)

// requestSettings holds what has been set for the model, by whom. The earlier field wins.
type requestSettings struct {
	step llm.Settings // by request guards, for the next request
	own  llm.Settings // by a nudge or a restart
	run  llm.Settings // by the config
	// called is set once the model has made a call for the latest prompt.
	called bool
}

// takeIn follows a record. Request guards are asked at each edge that leads to a
// request, so what they set before that edge is over.
func (r *requestSettings) takeIn(rec *Record) {
	switch {
	case rec.Config != nil:
		r.run = rec.Config.Settings
	case rec.Kind == EventPrompt && rec.Text != "":
		r.called = false
	case rec.Reply != nil && len(rec.Reply.Calls) > 0:
		r.called = true
	}
	if len(rec.Edges) > 0 {
		r.step = llm.Settings{}
	}
	for _, v := range rec.Verdicts {
		if v.Action == guards.Adjust && v.Settings != nil && !v.Ignored {
			r.step = v.Settings.Or(r.step)
		}
	}
}

// next returns the settings of the next request, which shows these tools.
func (r *requestSettings) next(shown []llm.ToolSpec) llm.Settings {
	run := r.run
	if r.called && run.ToolChoice != llm.CallNone {
		// A model that must always call a tool could never answer.
		run.ToolChoice = ""
		run.Tool = ""
	}
	s := r.step.Or(r.own).Or(run)
	if s.Tool != "" && !slices.ContainsFunc(shown, func(t llm.ToolSpec) bool { return t.Name == s.Tool }) {
		// The phase hides that tool, or it has been retired.
		s.ToolChoice = ""
		s.Tool = ""
	}
	return s
}

// checkSettings says why no model could be asked with s, given the run's tools.
func checkSettings(s llm.Settings, tools []string) error {
	switch t := s.Temperature; {
	case t != nil && (*t < 0 || math.IsNaN(*t) || math.IsInf(*t, 0)):
		return fmt.Errorf("the temperature must be 0 or more, and is %v", *t)
	case s.MaxTokens < 0:
		return fmt.Errorf("the token limit must be positive, and is %d", s.MaxTokens)
	case !slices.Contains([]llm.ToolChoice{"", llm.CallAuto, llm.CallRequired, llm.CallNone}, s.ToolChoice):
		return fmt.Errorf("the tool choice must be auto, required or none, and is %q", s.ToolChoice)
	case s.Tool != "" && !slices.Contains(tools, s.Tool):
		return fmt.Errorf("the settings ask for the tool %q, which is missing", s.Tool)
	}
	return nil
}

// copySettings returns settings that share no memory with s, as JSON would give them back.
func copySettings(s *llm.Settings) *llm.Settings {
	if s == nil {
		return nil
	}
	c := *s
	c.Effort = validText(c.Effort)
	if c.Temperature != nil {
		c.Temperature = new(*c.Temperature)
	}
	if c.Seed != nil {
		c.Seed = new(*c.Seed)
	}
	return &c
}

// layered lays each of the settings over base, in turn.
func layered(base llm.Settings, layers []llm.Settings) llm.Settings {
	for _, layer := range layers {
		base = layer.Or(base)
	}
	return base
}
