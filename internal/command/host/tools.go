package host

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/tools/files"
	"github.com/agentfsm/agentfsm/tools/mcp"
	"github.com/agentfsm/agentfsm/tools/shell"
	"github.com/agentfsm/agentfsm/tools/web"
)

func (a *Agent) openTools(ctx context.Context) (err error) {
	s, c := a.setup, &a.setup.Config
	frozen := slices.Concat(slices.Collect(maps.Values(s.Scripts))...)
	if s.ConfigFile != "" {
		// It names the commands of servers, which a resumed run reads from it again.
		frozen = append(frozen, s.ConfigFile)
	}
	a.tools, err = files.New(s.Dir, files.Options{
		Writable: c.Files.Writable, Protect: c.Files.Protect, Allow: c.Files.Allow, Frozen: frozen,
	})
	if err != nil {
		return err
	}
	private := c.HTTP.AllowPrivate != nil && *c.HTTP.AllowPrivate
	a.tools = append(a.tools, web.New(web.Options{AllowPrivate: private}), shell.New(s.Dir))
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
		a.sessions = append(a.sessions, session)
		a.tools = append(a.tools, session.Tools()...)
	}
	for _, t := range a.tools {
		a.names = append(a.names, t.Spec().Name)
	}
	a.names = append(a.names, slices.Sorted(maps.Keys(c.Agents))...)
	return nil
}

// checkNames refuses a name or glob of [Setup.Tools] that matches no tool, and warns of any
// other that the setup names. If that leaves a call without the approval that was asked
// for, it is an error too.
func (a *Agent) checkNames() error {
	for _, glob := range a.setup.Tools {
		if !slices.ContainsFunc(a.names, func(name string) bool { return text.MatchesGlob(glob, name) }) {
			return fmt.Errorf("--tools: %s", settings.NoTool(glob, a.names))
		}
	}
	named := map[string]bool{} // true if it is to need approval
	for _, name := range a.setup.Allow {
		named[name] = false
	}
	for _, p := range a.setup.policies() {
		for name, tool := range p.Tools {
			named[name] = named[name] || tool.Approval != nil && *tool.Approval
		}
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		switch {
		case slices.Contains(a.names, name):
		case named[name]:
			return fmt.Errorf("tools.%s.approval: %s", name, settings.NoTool(name, a.names))
		default:
			a.Warnings = append(a.Warnings, settings.NoTool(name, a.names))
		}
	}
	return nil
}

func (a *Agent) isLeftOut(name string) bool {
	return a.setup.Tools != nil && !slices.ContainsFunc(a.setup.Tools, func(glob string) bool { return text.MatchesGlob(glob, name) })
}

// leftOut lets the policy and a resumed run name the tools that are not chosen.
func (a *Agent) leftOut() fsm.Option {
	return fsm.WithRetiredTools(slices.DeleteFunc(slices.Clone(a.names), func(name string) bool { return !a.isLeftOut(name) })...)
}
