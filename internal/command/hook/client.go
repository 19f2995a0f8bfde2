package hook

import (
	"fmt"
	"strings"
	"time"
)

// Client is a coding agent, with all in which its hooks differ from the others'.
type Client struct {
	Name  string // on our command line
	Title string // for people

	// events are those that we ask to be called for, by their names.
	events map[string]kind
	// halts is set if a hook can end a turn, and asks if it can put a call to the user.
	halts, asks bool
	// batches is set if an event lists the calls of a reply once all have ended.
	batches bool
	// shared is set if other clients load its settings.
	shared bool
	// plainDeny is set if a call is denied as a stop is blocked, by a decision
	// at the top of the answer.
	plainDeny bool
	// tellsEarly is set if the answer before a call can hold a notice.
	tellsEarly bool
	// failsSilently is a tool that has no event after a call of it fails.
	failsSilently string

	// unseen is a tool that has no event at all, and hidesExitOf one whose result does
	// not show that it failed.
	unseen, hidesExitOf string

	tools  map[string]tool
	reader string // the tool that reads a file

	// The settings are the file named file in folder, which lies in the user's home
	// or in the project. folderEnv moves the user's folder, and homeEnv the home.
	folder, file       string
	folderEnv, homeEnv string
	projectEnv         string        // names the folder in which a session began
	comments           bool          // the file may hold comments
	timeUnit           time.Duration // of a hook's timeout
	// NextStep is what the user has left to do once the hooks are installed.
	NextStep string
}

// kind is what an event means, whatever a client calls it.
type kind int

const (
	unknownEvent kind = iota
	userPrompt
	beforeCall
	afterCall
	afterBatch
	beforeStop
	compaction
	sessionEnd
)

// Clients returns the coding agents that have hooks.
func Clients() []*Client {
	return []*Client{{
		Name: "claude-code", Title: "Claude Code",
		events: map[string]kind{
			"UserPromptSubmit": userPrompt, "PreToolUse": beforeCall, "PostToolUse": afterCall,
			"PostToolUseFailure": afterCall, "PostToolBatch": afterBatch, "Stop": beforeStop,
			"SubagentStop": beforeStop, "PreCompact": compaction, "SessionEnd": sessionEnd,
		},
		halts: true, asks: true, batches: true, shared: true, tellsEarly: true,
		tools: claudeTools, reader: "Read", projectEnv: "CLAUDE_PROJECT_DIR",
		folder: ".claude", file: "settings.json", folderEnv: "CLAUDE_CONFIG_DIR", timeUnit: time.Second,
		NextStep: "Start a new session of Claude Code. Its /hooks command lists them.",
	}, {
		Name: "codex", Title: "Codex",
		events: map[string]kind{
			"UserPromptSubmit": userPrompt, "PreToolUse": beforeCall, "PostToolUse": afterCall, "Stop": beforeStop,
			"SubagentStop": beforeStop, "PreCompact": compaction, "SessionEnd": sessionEnd,
		},
		tellsEarly: true, failsSilently: "apply_patch", unseen: "write_stdin", hidesExitOf: "Bash", tools: codexTools,
		folder: ".codex", file: "hooks.json", folderEnv: "CODEX_HOME", timeUnit: time.Second,
		NextStep: "Codex silently skips hooks until they are trusted: start Codex, and trust them in /hooks.",
	}, {
		// Its PreCompress event comes before every request, and so tells of no compaction.
		Name: "gemini-cli", Title: "Gemini CLI",
		events: map[string]kind{
			"BeforeAgent": userPrompt, "BeforeTool": beforeCall, "AfterTool": afterCall,
			"AfterAgent": beforeStop, "SessionEnd": sessionEnd,
		},
		halts: true, plainDeny: true,
		tools: geminiTools, reader: "read_file", projectEnv: "GEMINI_PROJECT_DIR",
		folder: ".gemini", file: "settings.json", homeEnv: "GEMINI_CLI_HOME", comments: true, timeUnit: time.Millisecond,
		NextStep: "Start a new session of Gemini CLI, in a folder that it trusts. Its /hooks command lists them.",
	}}
}

// FindClient returns the client of that name.
func FindClient(name string) (*Client, error) {
	var names []string
	for _, c := range Clients() {
		if c.Name == name {
			return c, nil
		}
		names = append(names, c.Name)
	}
	return nil, fmt.Errorf("there is no client %q; the clients are %s", name, strings.Join(names, ", "))
}
