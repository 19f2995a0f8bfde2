package envelope

import (
	"maps"
	"regexp"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
)

// waitTools are the tools with which coding agents wait for a command or a sub-agent.
var waitTools = []string{
	// Claude Code
	"BashOutput", "TaskOutput", "AgentOutputTool", "Sleep",
	// Codex, whose hooks join a tool's namespace to its name
	"write_stdin", "wait", "wait_agent", "collaborationwait_agent", "sleep",
	// Gemini CLI
	"read_background_output", "list_background_processes",
}

// Waits reports whether a tool is one with which a coding agent waits.
func Waits(tool string) bool { return slices.Contains(waitTools, tool) }

// WithWaitTools returns p with the wait tools marked as polling, so that to call
// one again and again is no loop. A tool's own polling setting in p is kept.
func WithWaitTools(p guards.Policy) guards.Policy {
	marked := make(map[string]guards.ToolPolicy, len(p.Tools)+len(waitTools))
	maps.Copy(marked, p.Tools)
	for _, name := range waitTools {
		tool := marked[name]
		if tool.Polling == nil {
			tool.Polling = new(true)
		}
		marked[name] = tool
	}
	p.Tools = marked
	return p
}

var scriptCall = regexp.MustCompile(`\btools\.(\w+)\(`)

// Call returns a call as the guards should see it. Codex can make all of its calls
// from scripts, through the one tool exec. A script that calls nothing but wait
// tools gets the name of the first of them, since polling goes by a tool's name.
func Call(c llm.Call) llm.Call {
	if c.Name != "exec" {
		return c
	}
	inner := scriptCall.FindAllStringSubmatch(c.Args, -1)
	if len(inner) > 0 && !slices.ContainsFunc(inner, func(match []string) bool { return !Waits(match[1]) }) {
		c.Name = inner[0][1]
	}
	return c
}
