package hook

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agentfsm/agentfsm/llm"
)

// changes knows whether a session's checks have anything to check. In the zero value they do.
type changes struct {
	// None is set while no call of the turn may have changed anything.
	None bool `json:"none,omitempty"`
	// Delegated is set once the turn has started a sub-agent, and Overseen once we
	// have been told of a sub-agent's call.
	Delegated bool `json:"delegated,omitempty"`
	Overseen  bool `json:"overseen,omitempty"`
	// Unchecked is set if a change has gone unchecked because work ran in the background.
	Unchecked bool `json:"unchecked,omitempty"`
	// Running has the ids of that work at the latest stop, and Older at the turn's start.
	Running []string `json:"running,omitempty"`
	Older   []string `json:"older,omitempty"`
}

func (c *changes) newTurn() {
	*c = changes{None: true, Unchecked: c.Unchecked, Running: c.Running, Older: c.Running}
}

func (c *changes) note(call llm.Call, job job, bySubAgent bool) {
	harmless := job == looks || job == reads || job == delegates || job == runs && onlyLooks(commandOf(call))
	c.None = c.None && harmless
	c.Delegated = c.Delegated || job == delegates
	c.Overseen = c.Overseen || bySubAgent
}

// task is work in the background.
type task struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	Status  string `json:"status"`
	Command string `json:"command"`
	// Description is what the model says that the command is for.
	Description string `json:"description"`
}

// isServer reports whether a task is one of the usual commands that never end, or any
// command with which the model says that it starts a server.
func (t task) isServer() bool {
	usual := regexp.MustCompile(`\b(?:(?:npm|pnpm|yarn|bun|next)(?: run)? (?:dev|start)|serve|runserver|http\.server|uvicorn|nodemon)(?:\s|$)`)
	said := regexp.MustCompile(`(?i)^(?:(?:(?:re)?start|launch)(?:ing)?(?: \S+){0,3}|run(?:ning)?(?: \S+)? dev\w*) server(?: in | on |\.?$)`)
	return usual.MatchString(t.Command) || t.Command != "" && said.MatchString(t.Description)
}

// stop reports whether an agent that stops with these tasks only waits for its own work.
// Sub-agents end, but a command may not, so only the turn that started one waits for it.
// Afterwards None says whether the checks are spared.
func (c *changes) stop(tasks []task) (waits bool) {
	var running []string
	for _, t := range tasks {
		if (t.Status == "running" || t.Status == "pending") && !t.isServer() {
			running = append(running, t.ID)
			waits = waits || t.Type == "subagent" || t.Type == "workflow" || !slices.Contains(c.Older, t.ID)
		}
	}
	ended := slices.ContainsFunc(c.Running, func(id string) bool { return !slices.Contains(running, id) })
	c.Running = running
	if c.Unchecked && ended || c.Delegated && !c.Overseen {
		c.None = false
	}
	if !c.None {
		c.Unchecked = waits
	}
	return waits
}

// onlyLooks reports whether a line for the shell surely changes nothing.
func onlyLooks(line string) bool {
	script, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || line == "" {
		return false
	}
	looking := regexp.MustCompile(`^(?:cd|ls|pwd|echo|cat|head|tail|nl|wc|stat|which|find|grep|rg|sed -n [\d,$]+p|git (?:status|log|diff|show|blame|ls-files))(?:\s|$)`)
	acting := regexp.MustCompile(`\s--?(?:output|pre|exec|ok|delete|fprint|fls)(?:dir|f|0)?\b|^sed -n .*\s-`)
	harmless := regexp.MustCompile(`^\d*(?:<[^>]|>&\d$|&?>\s*/dev/null$)`)
	unquoted := func(n syntax.Node) string {
		return strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace(line[n.Pos().Offset():n.End().Offset()])
	}
	only := true
	syntax.Walk(script, func(n syntax.Node) bool {
		switch n.(type) {
		case *syntax.CallExpr:
			only = only && looking.MatchString(unquoted(n)) && !acting.MatchString(unquoted(n))
		case *syntax.Redirect:
			only = only && harmless.MatchString(unquoted(n))
		}
		return true
	})
	return only
}
