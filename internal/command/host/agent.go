package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/proc"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
	"github.com/agentfsm/agentfsm/tools/mcp"
)

// Agent is the agent of a [Setup], with the models and tools that it is made of.
type Agent struct {
	*fsm.Agent
	// Warnings name the tools that the setup speaks of and the agent lacks.
	Warnings []string

	setup     *Setup
	fallbacks []llm.Model
	models    map[string]llm.Model // those of the sub-agents, by their names
	tools     []tools.Tool
	names     []string // of the tools, and then of the sub-agents
	sessions  []*mcp.Session
}

// Open makes the agent, with more options on top, and starts its MCP servers. The setup's policy
// and system prompt are not among its options: a resumed run takes those as its own. The agent
// is to be closed also after an error.
func Open(ctx context.Context, s *Setup, more ...fsm.Option) (*Agent, error) {
	a := &Agent{setup: s}
	// Models go first: they name the keys that servers must not inherit.
	model, err := a.openModels()
	if err != nil {
		return a, err
	}
	if err := a.openTools(ctx); err != nil {
		return a, err
	}
	if err := a.checkNames(); err != nil {
		return a, err
	}
	opts, err := a.withTools(slices.DeleteFunc(slices.Clone(a.names), a.isLeftOut), nil)
	if err != nil {
		return a, err
	}
	opts = append(opts, fsm.WithFallbacks(a.fallbacks...), a.leftOut(), fsm.WithHostSettings(s.Record()))
	for _, command := range s.Checks {
		if mask := text.MaskIn(command); mask != "" {
			return a, fmt.Errorf("a check of this run holds %s; set that variable again", mask)
		}
		opts = append(opts, fsm.WithCheck(command, proc.Check(s.Dir, command)))
	}
	a.Agent, err = fsm.NewAgent(model, append(opts, more...)...)
	return a, err
}

// Close ends the MCP servers.
func (a *Agent) Close() (err error) {
	for _, session := range a.sessions {
		err = errors.Join(err, session.Close())
	}
	return err
}

// withTools returns the options that give an agent these tools and sub-agents, and that take the
// check of each phase for a shell command. The agent is the last of callers, or the main one.
func (a *Agent) withTools(names, callers []string) ([]fsm.Option, error) {
	opts := []fsm.Option{fsm.WithPhaseChecks(func(ctx context.Context, command, reply string) error {
		return proc.Check(a.setup.Dir, command)(ctx, reply)
	})}
	for _, name := range names {
		switch i := slices.Index(a.names, name); {
		case i < 0:
			return nil, fmt.Errorf("agents.%s.tools: %s", callers[len(callers)-1], settings.NoTool(name, a.names))
		case i < len(a.tools):
			opts = append(opts, fsm.WithTools(a.tools[i]))
		default:
			sub, err := a.subAgent(name, callers)
			if err != nil {
				return nil, err
			}
			opts = append(opts, fsm.WithTools(sub))
		}
	}
	return opts, nil
}

// subAgent builds a sub-agent, on behalf of those in callers.
func (a *Agent) subAgent(name string, callers []string) (tools.Tool, error) {
	callers = append(slices.Clip(callers), name)
	if slices.Index(callers, name) < len(callers)-1 {
		return nil, fmt.Errorf("agents: %s is a cycle", strings.Join(callers, " > "))
	}
	c := a.setup.Config.Agents[name]
	opts := []fsm.Option{fsm.WithSystem(c.System), fsm.WithPolicy(c.Policy)}
	if c.Tools == nil {
		c.Tools = slices.DeleteFunc(slices.Clone(a.names[:len(a.tools)]), a.isLeftOut)
		opts = append(opts, a.leftOut())
	}
	if c.Model.Name == "" {
		opts = append(opts, fsm.WithFallbacks(a.fallbacks...))
	}
	more, err := a.withTools(c.Tools, callers)
	if err != nil {
		return nil, err
	}
	agent, err := fsm.NewAgent(a.models[name], append(opts, more...)...)
	if err != nil {
		return nil, fmt.Errorf("agents.%s: %w", name, err)
	}
	return agent.AsTool(name, cmp.Or(c.Description, "Hand a task to the agent "+name+".")), nil
}
