package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
	"github.com/agentfsm/agentfsm/tools/files"
	"github.com/agentfsm/agentfsm/tools/mcp"
	"github.com/agentfsm/agentfsm/tools/shell"
	"github.com/agentfsm/agentfsm/tools/web"
)

// Parts are the live pieces that a [Setup] describes.
type Parts struct {
	setup     *Setup
	model     llm.Model
	fallbacks []llm.Model
	subModels map[string]llm.Model
	tools     []tools.Tool
	sessions  []*mcp.Session
}

// Open makes the models and tools, and starts the MCP servers.
func Open(ctx context.Context, s *Setup) (*Parts, error) {
	p := &Parts{setup: s}
	// Models go first: they name the keys that servers must not inherit.
	err := p.openModels()
	if err == nil {
		err = p.openTools(ctx)
	}
	if err == nil {
		err = p.checkChoice()
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Parts) openModels() (err error) {
	c := &p.setup.Config
	p.model, err = newModel(c.Model)
	if err != nil {
		return err
	}
	p.fallbacks = make([]llm.Model, len(c.Fallbacks))
	for i, m := range c.Fallbacks {
		m.Stream = cmp.Or(m.Stream, c.Model.Stream)
		p.fallbacks[i], err = newModel(m)
		if err != nil {
			return err
		}
	}
	p.subModels = map[string]llm.Model{}
	for name, a := range c.Agents {
		p.subModels[name], err = newModel(c.Model.Under(a.Model))
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Parts) openTools(ctx context.Context) (err error) {
	s, c := p.setup, &p.setup.Config
	frozen := slices.Concat(slices.Collect(maps.Values(s.Scripts))...)
	if s.ConfigFile != "" {
		// It names the commands of servers, which a resumed run reads from it again.
		frozen = append(frozen, s.ConfigFile)
	}
	p.tools, err = files.New(s.Dir, files.Options{
		Writable: c.Files.Writable, Protect: c.Files.Protect, Allow: c.Files.Allow, Frozen: frozen,
	})
	if err != nil {
		return err
	}
	private := c.HTTP.AllowPrivate != nil && *c.HTTP.AllowPrivate
	p.tools = append(p.tools, web.New(web.Options{AllowPrivate: private}), shell.New(s.Dir))
	for _, name := range slices.Sorted(maps.Keys(c.MCPServers)) {
		e := c.MCPServers[name]
		if e.Disabled != nil && *e.Disabled {
			continue
		}
		if e.Command != "" {
			e.Cwd = cmp.Or(e.Cwd, s.Cwd)
		}
		session, err := mcp.Connect(ctx, name, e.Server)
		if err != nil {
			return err
		}
		p.sessions = append(p.sessions, session)
		p.tools = append(p.tools, session.Tools()...)
	}
	return nil
}

// ToolNames lists the tools and sub-agents.
func (p *Parts) ToolNames() []string {
	var names []string
	for _, t := range p.tools {
		names = append(names, t.Spec().Name)
	}
	return append(names, slices.Sorted(maps.Keys(p.setup.Config.Agents))...)
}

// Close ends the MCP servers.
func (p *Parts) Close() (err error) {
	for _, session := range p.sessions {
		err = errors.Join(err, session.Close())
	}
	return err
}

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
