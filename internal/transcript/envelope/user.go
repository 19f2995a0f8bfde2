package envelope

import (
	"slices"
	"strings"
)

// clientTags name the blocks that a client writes in the user's name.
var clientTags = []string{
	// Claude Code
	"system-reminder", "local-command-caveat", "local-command-stdout", "local-command-stderr",
	"bash-input", "bash-stdout", "bash-stderr", "ide_opened_file", "ide_selection",
	// Codex
	"environment_context", "user_instructions", "turn_aborted", "user_shell_command", "skill",
	"subagent_notification", "recommended_plugins",
	// Gemini CLI
	"session_context", "hook_context",
	// Cline and its forks
	"environment_details",
}

// clientTexts start the texts that a client writes in the user's name with no tag around them.
var clientTexts = []string{
	// Claude Code, which may add a line after the block
	"<task-notification>",
	// Codex
	"# AGENTS.md instructions",
	// Gemini CLI
	"This is the Gemini CLI. We are setting up the context", "System: Please continue.", "System: Potential loop detected",
	// Cline and its forks
	"# task_progress ", "# task_progress\n", "# TODO LIST UPDATE", "# TODO LIST CREATION", "# TODO LIST RECOMMENDED", "# Todo List (Optional",
	"[ERROR] You did not use a tool",
	// Hermes
	"You've reached the maximum number of tool-calling iterations",
}

// UserText returns what the user said in a text that was sent in the user's name,
// without the blocks that the client put before and after it. It reports false if
// the client wrote all of it: such a text is no user turn. Give it the parts of a
// message one at a time.
func UserText(text string) (said string, ok bool) {
	said = strings.TrimSpace(text)
	whole := len(said)
	for strings.HasPrefix(said, "<") {
		tag, rest, isTag := strings.Cut(said[1:], ">")
		if !isTag || !slices.Contains(clientTags, tag) {
			break
		}
		_, rest, _ = strings.Cut(rest, "</"+tag+">") // A block that is never closed reaches to the end.
		said = strings.TrimSpace(rest)
	}
	if hasAnyPrefix(said, clientTexts...) {
		return "", false
	}
	said = withoutTrailingBlocks(said)
	if len(said) == whole {
		return text, true
	}
	return said, said != ""
}
