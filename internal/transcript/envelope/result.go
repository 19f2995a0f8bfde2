// Package envelope knows what coding agents add to a conversation by themselves:
// the lines that they wrap around a result, the text that they send in the user's
// name, and the tools with which they wait. Left in, a fresh chunk id makes each
// result look new, and an environment block makes each step look like a new
// prompt, so that no loop is ever seen.
//
// Replay, the proxy and the hooks all use it. It goes by the text alone, because
// the client is often not known, and leaves text that it does not recognise as it is.
package envelope

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/llm"
)

// Result returns a result without what a client wrapped around it. If the wrapping
// reports a failure, such as an exit code other than 0, the result is an error.
func Result(r llm.Result) llm.Result {
	r.Text = withoutTrailingBlocks(r.Text)
	for _, unwrap := range wrappings {
		if inner, ok := unwrap(r.Text); ok {
			r.Text = inner.Text
			r.IsError = r.IsError || inner.IsError
			break
		}
	}
	return r
}

// Unflagged is [Result] for an API that has no flag for errors. A text that starts
// with the word "error" is taken for one.
func Unflagged(text string) llm.Result {
	const mark = "error"
	start := strings.TrimLeft(text, " \t\r\n")
	failed := len(start) >= len(mark) && strings.EqualFold(start[:len(mark)], mark)
	return Result(llm.Result{Text: text, IsError: failed})
}

// wrappings each report whether a text is wrapped in their way. Nearly every
// result has no wrapping, so each begins with a test that costs next to nothing.
var wrappings = []func(text string) (llm.Result, bool){codexHeader, codexObject, geminiShell, claudeCodeExit, clineResult}

var (
	codexHeaderLines = regexp.MustCompile(`^(?:(?:Chunk ID: |Wall time:? |Exit code: |Process (?:exited|running) with |` +
		`Original token count: |Total output lines: |Warning: truncated output |Script (?:completed|failed|terminated|running))[^\n]*\n)+Output:(?:\n|$)`)
	codexFailure = regexp.MustCompile(`(?m)^(?:(?:Exit code:|Process exited with code) -?[1-9]|Script failed)`)

	// A script prints what its commands returned as JSON objects. The quotes of JSON
	// in a command's own output are escaped there, so these do not match it.
	codexScriptNoise   = regexp.MustCompile(`"(?:chunk_id|wall_time_seconds|original_token_count|session_id)": ?(?:"\w*"|[-+.\deE]+),?\s*`)
	codexScriptFailure = regexp.MustCompile(`"exit_code": ?-?[1-9]`)
)

// codexHeader reads the lines that Codex puts before the output of a command or a script.
func codexHeader(text string) (llm.Result, bool) {
	if !hasAnyPrefix(text, "Chunk ID: ", "Wall time", "Exit code: ", "Script ") {
		return llm.Result{}, false
	}
	header := codexHeaderLines.FindString(text)
	if header == "" {
		return llm.Result{}, false
	}
	r := llm.Result{Text: text[len(header):], IsError: codexFailure.MatchString(header)}
	if strings.HasPrefix(header, "Script ") {
		r.Text = strings.TrimPrefix(r.Text, "\n") // the header is a part of its own
		if strings.Contains(r.Text, `"wall_time_seconds"`) || strings.Contains(r.Text, `"chunk_id"`) {
			r.IsError = r.IsError || codexScriptFailure.MatchString(r.Text)
			r.Text = codexScriptNoise.ReplaceAllString(r.Text, "")
		}
	}
	return r, true
}

// codexObject reads the JSON object in which earlier versions of Codex gave a
// command's output, its exit code and its duration.
func codexObject(text string) (llm.Result, bool) {
	if !strings.HasPrefix(text, `{"output":`) || !strings.Contains(text[max(0, len(text)-100):], `"duration_seconds"`) {
		return llm.Result{}, false
	}
	object := scan.Of([]byte(text))
	exitCode := object.Get("metadata").Get("exit_code")
	return llm.Result{Text: object.Get("output").Text(), IsError: exitCode.Scalar() != "0"}, exitCode.Kind() == '0' && object.Get("output").Kind() == '"'
}

var (
	geminiHeader  = regexp.MustCompile(`^(?:Command: (?s:.*?)\nDirectory: [^\n]*\n)?(?:Output|Stdout): `)
	geminiFooters = []string{"Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: ", "Error: (none)", "Stderr: (empty)"}
)

// geminiShell reads the labelled lines of the shell tool of Gemini CLI and its
// forks, and the tags that mark any of its results as untrusted.
func geminiShell(text string) (llm.Result, bool) {
	inner, tagged := between(text, "<untrusted_context>\n", "\n</untrusted_context>")
	if !hasAnyPrefix(inner, "Output: ", "Command: ") || !strings.HasPrefix(lastLine(inner), geminiFooters[0]) {
		return llm.Result{Text: inner}, tagged
	}
	failed := false
	for _, label := range geminiFooters {
		line := lastLine(inner)
		value, found := strings.CutPrefix(line, label)
		if !found {
			continue
		}
		if label == "Exit Code: " || label == "Signal: " {
			failed = failed || value != "0" && value != "(none)"
		}
		inner = strings.TrimSuffix(inner[:len(inner)-len(line)], "\n")
	}
	return llm.Result{Text: inner[len(geminiHeader.FindString(inner)):], IsError: failed}, true
}

var claudeCodeExitLine = regexp.MustCompile(`^Exit code -?[1-9]\d*(?:\n|$)`)

// claudeCodeExit reads the line that Claude Code puts before the output of a command that failed.
func claudeCodeExit(text string) (llm.Result, bool) {
	if !strings.HasPrefix(text, "Exit code ") {
		return llm.Result{}, false
	}
	line := claudeCodeExitLine.FindString(text)
	return llm.Result{Text: text[len(line):], IsError: true}, line != ""
}

var (
	clineLabel   = regexp.MustCompile(`^\[(?:(attempt_completion|new_task)(?: completed)?\] Result: |(\w+)(?:\]|:? (?s:.*?)\]) Result:(?:\n|$))`)
	clineFailure = regexp.MustCompile(`^(?:The tool execution failed|The user denied|Command failed with exit code|` +
		`Command terminated by signal|Command executed[^\n]*(?:exit code|\n?Exit code:) -?[1-9]|\{"status":"(?:error|denied)")`)
)

// Labelled reports whether text starts with the label that Cline and its forks put
// on a result, such as "[read_file for 'a.txt'] Result:", and returns the tool's name.
func Labelled(text string) (tool string, ok bool) {
	tool, _ = cutClineLabel(text)
	return tool, tool != ""
}

// ClineFailed reports whether a result, less its label, is one of the ways in which
// Cline and its forks say that a call failed or was denied.
func ClineFailed(text string) bool { return clineFailure.MatchString(text) }

func cutClineLabel(text string) (tool, rest string) {
	if !strings.HasPrefix(text, "[") || !strings.Contains(text, "] Result:") {
		return "", text
	}
	match := clineLabel.FindStringSubmatch(text)
	if match == nil {
		return "", text
	}
	return match[1] + match[2], text[len(match[0]):]
}

// clineResult drops Cline's label, which repeats the call's arguments.
func clineResult(text string) (llm.Result, bool) {
	tool, rest := cutClineLabel(text)
	return llm.Result{Text: rest, IsError: tool != "" && ClineFailed(rest)}, tool != ""
}

// withoutTrailingBlocks drops the reminders and environment blocks that a client
// appended to a result.
func withoutTrailingBlocks(text string) string {
	for {
		trimmed := strings.TrimRight(text, " \t\r\n")
		var opening string
		switch {
		case strings.HasSuffix(trimmed, "</system-reminder>"):
			opening = "\n<system-reminder>"
		case strings.HasSuffix(trimmed, "</environment_details>"):
			opening = "\n<environment_details>"
		default:
			return text
		}
		start := strings.LastIndex(trimmed, opening)
		if start < 0 {
			return text // the block is all that the result says
		}
		text = strings.TrimRight(trimmed[:start], "\n")
	}
}

// between returns what stands between a text's start and end, if it has both, and else the text.
func between(text, start, end string) (string, bool) {
	rest, started := strings.CutPrefix(text, start)
	inner, ended := strings.CutSuffix(rest, end)
	if !started || !ended {
		return text, false
	}
	return inner, true
}

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
