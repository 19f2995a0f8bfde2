package transcript

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire/part"
)

// Libraries keep finding new ways to write a call. A run without some of its calls would
// seem to stop early, and would hide what a rule is meant to find. So a reader looks here
// for anything that resembles a call that it has not read, and such a run is refused.

// refusedRun ends the text of a warning for which its run is refused.
const refusedRun = ", so the run cannot be replayed"

func (w Warning) refuses() bool { return strings.HasSuffix(w.Text, refusedRun) }

func (b *builder) unknownCall(form string) {
	b.warn("a call has the unknown form %s"+refusedRun, quote(form))
}

// refuseCallIn reports whether v seems to hold a call, for which the run is then refused.
func (b *builder) refuseCallIn(v scan.Value) bool {
	form := callIn(v, 0)
	if form != "" {
		b.unknownCall(form)
	}
	return form != ""
}

var (
	callsName = regexp.MustCompile(`(?i)(tool|function)[_-]?(call|use|invocation|request)([_-]?(chunk|result))?s?$|^(local_shell|shell|apply_patch|computer)_call$`)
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
	for inner := range v.Each {
		switch kind := inner.Kind(); {
		case kind == '"' && string(inner.Key) == "type" && namesCalls([]byte(inner.Text())):
			return inner.Text()
		case kind == '"' && string(inner.Key) == "toolCallId" && inner.Text() != "":
			return string(inner.Key)
		case kind != '[' && kind != '{', bytes.IndexByte(inner.Raw, ':') < 0: // it holds no member
		case string(inner.Key) == "raw_data": // tau2 keeps here the closing call that it has turned into text
		case namesCalls(inner.Key) && holdsText(inner):
			return string(inner.Key)
		case depth < maxCallDepth:
			if form := callIn(inner, depth+1); form != "" {
				return form
			}
		}
	}
	return ""
}

// holdsText tells a call from the empty place of one, which tables fill with nulls.
func holdsText(v scan.Value) bool {
	for inner := range v.Each {
		if kind := inner.Kind(); kind == '{' || kind == '[' || inner.Text() != "" {
			return true
		}
	}
	return false
}

// reportUnread looks for calls among the latest reply's parts of an unknown type. If the
// reply has no call, not even of the server's own, it looks in all of its message.
func (b *builder) reportUnread(message scan.Value, parts []part.Part) {
	for i := range parts {
		if parts[i].Kind == part.Other {
			b.refuseCallIn(scan.Of(parts[i].Raw))
		}
	}
	if len(b.latest().Calls) == 0 && !part.Has(parts, part.Hosted) {
		b.refuseCallIn(message)
	}
}

// reportUnreadResponse refuses a run that ends on its request, though a response with
// calls seems to stand beside it.
func (w wrapper) reportUnreadResponse(run *Run) {
	if w.response.Raw != nil || len(run.Turns) == 0 || !awaitsReply(run) {
		return
	}
	response := w.outer.Either("response", "response_body", "completion", "output", "outputs")
	holdsRun := bytes.Equal(response.Key, w.holder.Key) || bytes.Equal(response.Key, w.pieces.Key)
	if !holdsRun && callIn(response, 0) != "" {
		text := "the calls in " + quote(string(response.Key)) + " have an unknown form" + refusedRun
		run.Warnings = append(run.Warnings, Warning{Line: response.Line, Text: text})
	}
}
