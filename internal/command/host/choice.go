package host

import (
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/tools"
)

// checkChoice refuses a name or glob of [Setup.Tools] that matches no tool.
func (p *Parts) checkChoice() error {
	known := p.ToolNames()
	for _, glob := range p.setup.Tools {
		if !slices.ContainsFunc(known, func(name string) bool { return text.MatchesGlob(glob, name) }) {
			return fmt.Errorf("--tools: %s", settings.NoTool(glob, known))
		}
	}
	return nil
}

func (p *Parts) isChosen(name string) bool {
	return p.setup.Tools == nil || slices.ContainsFunc(p.setup.Tools, func(glob string) bool { return text.MatchesGlob(glob, name) })
}

// chosenTools are the agent's, and those of each sub-agent that names none.
func (p *Parts) chosenTools() []tools.Tool {
	return slices.DeleteFunc(slices.Clone(p.tools), func(t tools.Tool) bool { return !p.isChosen(t.Spec().Name) })
}

// leftOut lets the policy and a resumed run name the tools that are not chosen.
func (p *Parts) leftOut() fsm.Option {
	return fsm.WithRetiredTools(slices.DeleteFunc(p.ToolNames(), p.isChosen)...)
}
