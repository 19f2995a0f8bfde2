package host

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/proc"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/tools"
)

// Agent puts the parts together, with more options on top. The setup's policy and
// system prompt are not among them: a resumed run takes those as its own options.
func (p *Parts) Agent(more ...fsm.Option) (*fsm.Agent, error) {
	s := p.setup
	opts := []fsm.Option{fsm.WithFallbacks(p.fallbacks...), fsm.WithTools(p.chosenTools()...), p.leftOut(), fsm.WithHostSettings(s.Record()), p.phaseChecks()}
	for _, name := range slices.Sorted(maps.Keys(s.Config.Agents)) {
		if !p.isChosen(name) {
			continue
		}
		sub, err := p.subAgent(name, nil)
		if err != nil {
			return nil, err
		}
		opts = append(opts, fsm.WithTools(sub))
	}
	for _, command := range s.Checks {
		if mask := text.MaskIn(command); mask != "" {
			return nil, fmt.Errorf("a check of this run holds %s; set that variable again", mask)
		}
		opts = append(opts, fsm.WithCheck(command, proc.Check(s.Dir, command)))
	}
	return fsm.NewAgent(p.model, append(opts, more...)...)
}

// phaseChecks takes the check of each phase for a shell command.
func (p *Parts) phaseChecks() fsm.Option {
	return fsm.WithPhaseChecks(func(ctx context.Context, command, reply string) error {
		return proc.Check(p.setup.Dir, command)(ctx, reply)
	})
}

// subAgent builds a sub-agent, on behalf of those in callers.
func (p *Parts) subAgent(name string, callers []string) (tools.Tool, error) {
	callers = append(slices.Clip(callers), name)
	if slices.Index(callers, name) < len(callers)-1 {
		return nil, fmt.Errorf("agents: %s is a cycle", strings.Join(callers, " > "))
	}
	c := p.setup.Config.Agents[name]
	chosen := p.chosenTools()
	if c.Tools != nil {
		chosen = make([]tools.Tool, len(c.Tools))
		for i, tool := range c.Tools {
			var err error
			chosen[i], err = p.toolFor(tool, callers)
			if err != nil {
				return nil, err
			}
		}
	}
	opts := []fsm.Option{fsm.WithSystem(c.System), fsm.WithPolicy(c.Policy), fsm.WithTools(chosen...), p.phaseChecks()}
	if c.Tools == nil {
		opts = append(opts, p.leftOut())
	}
	if c.Model.Name == "" {
		opts = append(opts, fsm.WithFallbacks(p.fallbacks...))
	}
	agent, err := fsm.NewAgent(p.subModels[name], opts...)
	if err != nil {
		return nil, fmt.Errorf("agents.%s: %w", name, err)
	}
	return agent.AsTool(name, cmp.Or(c.Description, "Hand a task to the agent "+name+".")), nil
}

func (p *Parts) toolFor(name string, callers []string) (tools.Tool, error) {
	if i := slices.IndexFunc(p.tools, func(t tools.Tool) bool { return t.Spec().Name == name }); i >= 0 {
		return p.tools[i], nil
	}
	if _, ok := p.setup.Config.Agents[name]; ok {
		return p.subAgent(name, callers)
	}
	return nil, fmt.Errorf("agents.%s.tools: %s", callers[len(callers)-1], settings.NoTool(name, p.ToolNames()))
}
