package transcript

import (
	"bytes"
	"regexp"

	"github.com/agentfsm/agentfsm/internal/base/scan"
)

// Libraries keep finding new ways to write a call. A reader that has found none in
// a reply looks here for anything that resembles one, so that it can warn.

var (
	callsName = regexp.MustCompile(`(?i)(tool|function)[_-]?(call|use|invocation)([_-]?(chunk|result))?s?$`)
	// providersName marks the tools that a provider runs itself.
	providersName = regexp.MustCompile(`^(server|mcp)_?[tT]ool`)
)

// namesCalls reports whether a member's name, or an object's type, speaks of the agent's calls.
func namesCalls(name []byte) bool {
	return len(name) >= len("tooluse") && callsName.Match(name) && !providersName.Match(name)
}

// maxCallDepth bounds the search, each level of which scans its part again.
const maxCallDepth = 6

// callIn returns the name or type of something in v that seems to be a call, or "".
func callIn(v scan.Value, depth int) string {
	for part := range v.Each {
		switch kind := part.Kind(); {
		case kind == '"' && string(part.Key) == "type" && (namesCalls([]byte(part.Text())) || clientTool(part.Text()) != ""):
			return part.Text()
		case kind == '"' && string(part.Key) == "toolCallId" && part.Text() != "":
			return string(part.Key)
		case kind != '[' && kind != '{', bytes.IndexByte(part.Raw, ':') < 0: // it holds no member
		case string(part.Key) == "raw_data": // tau2 keeps here the closing call that it has turned into text
		case namesCalls(part.Key) && holdsText(part):
			return string(part.Key)
		case depth < maxCallDepth:
			if form := callIn(part, depth+1); form != "" {
				return form
			}
		}
	}
	return ""
}

// holdsText tells a call from the empty place of one, which tables fill with nulls.
func holdsText(v scan.Value) bool {
	for part := range v.Each {
		if kind := part.Kind(); kind == '{' || kind == '[' || part.Text() != "" {
			return true
		}
	}
	return false
}

// reportUnread warns if the latest reply has no calls, though its message seems to hold one.
func (b *builder) reportUnread(message scan.Value) {
	if len(b.latest().Calls) > 0 {
		return
	}
	if form := callIn(message, 0); form != "" {
		b.unknownCall(form)
	}
}

// reportUnreadResponse warns if a run ends on its request, though a response with
// calls seems to stand beside it.
func (w wrapper) reportUnreadResponse(run *Run) {
	if w.response.Raw != nil || len(run.Turns) == 0 || !awaitsReply(run) {
		return
	}
	response := either(w.outer, "response", "response_body", "completion", "output", "outputs")
	holdsRun := bytes.Equal(response.Key, w.holder.Key) || bytes.Equal(response.Key, w.pieces.Key)
	if !holdsRun && callIn(response, 0) != "" {
		text := "the calls in " + quote(string(response.Key)) + " are in an unknown form and were left out"
		run.Warnings = append(run.Warnings, Warning{Line: response.Line, Text: text})
	}
}
