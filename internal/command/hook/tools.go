package hook

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/llm"
)

// tool is what we know of one of a client's own tools.
type tool struct {
	job  job
	args string // the names of its arguments, or "" if we do not know them
}

type job int

const (
	acts      job = iota // it may change anything, as a tool that we do not know may
	looks                // it changes nothing that a check could see
	reads                // it shows the model a file
	writes               // it changes a file
	patches              // it changes the files that a patch names, which the model read unseen
	runs                 // it runs a shell command
	delegates            // it starts a sub-agent, whose calls hooks are told of
)

var claudeTools = map[string]tool{
	"Bash":         {runs, "command timeout description run_in_background dangerouslyDisableSandbox"},
	"Read":         {reads, "file_path offset limit pages allow_large"},
	"Write":        {writes, "file_path content"},
	"Edit":         {writes, "file_path old_string new_string replace_all"},
	"MultiEdit":    {writes, "file_path edits"},
	"NotebookEdit": {writes, "notebook_path cell_id new_source cell_type edit_mode"},
	"Glob":         {looks, "pattern path"},
	"Grep":         {looks, "pattern path glob output_mode -B -A -C context -n -i -o type head_limit offset multiline"},
	"WebFetch":     {looks, "url prompt offset"},
	"WebSearch":    {looks, "query allowed_domains blocked_domains"},

	"TodoWrite": {job: looks}, "TaskCreate": {job: looks}, "TaskUpdate": {job: looks}, "TaskGet": {job: looks}, "TaskList": {job: looks},
	"TaskOutput": {job: looks}, "AskUserQuestion": {job: looks}, "EnterPlanMode": {job: looks}, "ExitPlanMode": {job: looks},
	"ToolSearch": {job: looks}, "Skill": {job: looks}, "LSP": {job: looks}, "CronList": {job: looks},
	"ListMcpResourcesTool": {job: looks}, "ReadMcpResourceTool": {job: looks},
	"Agent": {job: delegates}, "Task": {job: delegates},
	"TaskStop": {}, "PowerShell": {}, "Monitor": {}, "Workflow": {}, "SendMessage": {},
	"CronCreate": {}, "CronDelete": {}, "ScheduleWakeup": {}, "RemoteTrigger": {}, "EnterWorktree": {}, "ExitWorktree": {},
}

var codexTools = map[string]tool{
	"Bash": {runs, "command"}, "apply_patch": {patches, "command"},
	"update_plan": {looks, "plan explanation"}, "view_image": {looks, "path detail"}, "request_user_input": {looks, "questions"},
	"spawn_agent": {acts, "message"}, "collaborationspawn_agent": {acts, "message"},
}

var geminiTools = map[string]tool{
	"run_shell_command": {runs, "command description dir_path is_background"},
	"read_file":         {reads, "file_path start_line end_line"},
	"read_many_files":   {reads, "include exclude recursive useDefaultExcludes"},
	"write_file":        {writes, "file_path content"},
	"replace":           {writes, "file_path old_string new_string instruction allow_multiple"},
	"list_directory":    {looks, "dir_path ignore file_filtering_options"},
	"google_web_search": {looks, "query"},
	"web_fetch":         {looks, "prompt url"},

	"glob": {job: looks}, "grep_search": {job: looks}, "ask_user": {job: looks}, "write_todos": {job: looks}, "update_topic": {job: looks},
	"activate_skill": {job: looks}, "get_internal_docs": {job: looks}, "enter_plan_mode": {job: looks}, "exit_plan_mode": {job: looks},
	"invoke_agent": {},
}

func argumentsOf(call llm.Call) scan.Value { return scan.Of([]byte(call.Args)) }

// fileOf returns the file that a call of a client's own tool reads or writes. The last name
// is that of earlier versions of Gemini CLI.
func fileOf(call llm.Call) string {
	return argumentsOf(call).Either("file_path", "notebook_path", "absolute_path").Text()
}

func commandOf(call llm.Call) string { return argumentsOf(call).Get("command").Text() }

// host says what the hooks of this client can obey.
func (c *Client) host(watch bool) follow.Host {
	obeys := []guards.Action{guards.Nudge, guards.Notice, guards.Deny, guards.Supply, guards.Enter, guards.Finish, guards.Halt}
	if c.asks {
		obeys = append(obeys, guards.Ask)
	}
	return follow.Host{Obeys: obeys, Pauses: true, Watch: watch, CodingAgent: true, SingleCalls: true}
}

// Check refuses a config that the hooks of this client could not keep, and names the
// settings that cannot act.
func (c *Client) Check(settings *config.Config) (warnings []string, err error) {
	host := c.host(false)
	return c.warnings(settings, host, nil), errors.Join(c.checkUnseen(&settings.Policy), host.Check(fsm.Config{Policy: settings.Policy}))
}

// checkUnseen refuses a safety rule about the tool whose calls no hook is told of.
func (c *Client) checkUnseen(p *guards.Policy) error {
	if c.unseen == "" {
		return nil
	}
	approval := p.Tools[c.unseen].Approval
	// A rule relies on the tool if it would fit some tool or argument only with that one.
	withUnseen := c.knownTools()
	withUnseen[c.unseen] = []string{"session_id", "chars"}
	relies := len(p.Unmatched(withUnseen)) < len(p.Unmatched(c.knownTools()))
	for _, phase := range p.Workflow.Phases {
		relies = relies || movesAfter(phase, c.unseen)
	}
	if relies || approval != nil && *approval {
		return fmt.Errorf("%s tells no hook of a call of %s, so no rule or approval can hold for it; guard it with the proxy", c.Title, c.unseen)
	}
	return nil
}

func movesAfter(phase guards.Phase, tool string) bool {
	return phase.After[tool] != "" || len(phase.AfterWhen[tool]) > 0
}

// knownTools returns the names of each tool's arguments, or none if it may take any.
func (c *Client) knownTools() map[string][]string {
	known := map[string][]string{}
	for name, tool := range c.tools {
		known[name] = strings.Fields(tool.args)
	}
	return known
}

// warnings names the settings that cannot act in a session on these models.
func (c *Client) warnings(settings *config.Config, host follow.Host, models []llm.ModelInfo) []string {
	p := &settings.Policy
	warnings := host.Warnings(fsm.Config{Policy: *p, Models: models})
	if len(settings.Files.Protect) > 0 {
		warnings = append(warnings, "files.protect binds only the file tools of agentfsm; for the client's, write a rule")
	}
	for _, w := range p.Unmatched(c.knownTools()) {
		// Any MCP tool may exist.
		if !strings.Contains(w.Message, `"mcp_`) {
			warnings = append(warnings, fmt.Sprintf("%s may never match: as far as agentfsm knows %s, %s", w.Key, c.Title, w.Message))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Workflow.Phases)) {
		if movesAfter(p.Workflow.Phases[name], c.hidesExitOf) {
			warnings = append(warnings, fmt.Sprintf("workflow.phases.%s.after cannot act for %s, whose exit codes %s hides; use a check", name, c.hidesExitOf, c.Title))
		}
	}
	return warnings
}
