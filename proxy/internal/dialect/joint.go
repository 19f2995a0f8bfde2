package dialect

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// Joint is one reply for the client, made of several of the upstream's and of the
// proxy's own words. It has the id of the first and the ending of the last.
type Joint struct {
	api      API
	streamed bool
	parts    []part
	first    jsontext.Value // the envelopes
	last     jsontext.Value
	stop     llm.Stop
	// earlierOutput counts the output tokens of all answers but the last.
	earlierOutput int
	lastOutput    int

	events   []byte // not yet sent
	started  int
	sequence int
}

// NewJoint starts a reply of which the client has been sent nothing.
func NewJoint(o Options) *Joint {
	j := &Joint{api: o.API, streamed: o.Stream, first: o.API.envelope(o.Model)}
	j.last = j.first
	if j.streamed {
		j.api.writeOpening(j)
	}
	return j
}

// Continue starts a reply from the answer that the client is being sent. Of its
// calls, those for which keep is true go on.
func Continue(o Options, a *Answer, keep []bool) *Joint {
	j := &Joint{api: o.API, streamed: a.stream != nil, first: a.envelope}
	unsent := a.parts
	if s := a.stream; s != nil {
		sent := slices.IndexFunc(a.parts, part.isCall)
		if sent < 0 {
			sent = len(a.parts)
		}
		j.parts = slices.Clone(a.parts[:sent])
		unsent = a.parts[sent:]
		j.events = slices.Clone(s.owed)
		j.started = s.started
		j.sequence = s.sequence
		if s.owedText != "" {
			j.api.writePart(j, j.api.textPart(s.owedText))
		}
	}
	j.join(a, unsent, keep, false)
	return j
}

// Join adds a later answer. Of its calls, those for which keep is true go on.
func (j *Joint) Join(a *Answer, keep []bool) { j.join(a, a.parts, keep, j.spoke()) }

func (j *Joint) join(a *Answer, parts []part, keep []bool, space bool) {
	j.last = a.envelope
	j.stop = a.Reply.Stop
	j.earlierOutput += j.lastOutput
	j.lastOutput = a.Reply.Usage.Output
	for _, p := range parts {
		if p.isCall() {
			kept := keep[0]
			keep = keep[1:]
			if !kept {
				continue
			}
		}
		if space && !wire.Blank(p.text) {
			p = j.api.spaced(p)
			space = false
		}
		j.add(p)
	}
}

// Say ends the reply with the proxy's own words.
func (j *Joint) Say(text string) {
	if j.spoke() {
		text = paragraph + text
	}
	j.stop = ""
	j.add(j.api.textPart(text))
}

func (j *Joint) add(p part) {
	j.parts = append(j.parts, p)
	if j.streamed {
		j.api.writePart(j, p)
	}
}

// Empty reports whether the reply has neither text nor a call.
func (j *Joint) Empty() bool { return !j.spoke() && !j.hasCalls() }

func (j *Joint) spoke() bool {
	return slices.ContainsFunc(j.parts, func(p part) bool { return !wire.Blank(p.text) })
}

func (j *Joint) hasCalls() bool { return slices.ContainsFunc(j.parts, part.isCall) }

func raws(parts []part) []jsontext.Value {
	out := make([]jsontext.Value, len(parts))
	for i, p := range parts {
		out[i] = p.raw
	}
	return out
}

// usage returns the last answer's usage with the output of the earlier ones added
// to the members named. The input is not summed: clients take it for the size of
// their history, and would compact that too early.
func (j *Joint) usage(members ...string) jsontext.Value {
	old := parse(j.last).Get("usage")
	if old.Kind() != '{' {
		return nil
	}
	usage := jsontext.Value(old.Raw)
	for _, name := range members {
		usage = with(usage, name, number(count(old.Get(name))+j.earlierOutput))
	}
	return usage
}

// ID returns the id under which the client knows the reply.
func (j *Joint) ID() string { return parse(j.first).Get("id").Text() }

// Turn returns the reply as it will stand in the client's later requests.
func (j *Joint) Turn() Turn {
	var text strings.Builder
	turn := Turn{Kind: Reply, IDs: idsOf(j.parts)}
	for _, p := range j.parts {
		text.WriteString(p.text)
		if p.isCall() {
			turn.Calls = append(turn.Calls, *p.call)
		}
	}
	turn.Text = text.String()
	return turn
}

// Flush returns the events that a streaming client has not been sent yet.
func (j *Joint) Flush() []byte {
	events := j.events
	j.events = nil
	return events
}

// Close returns all that the client has not been sent: the last events, or the whole body.
func (j *Joint) Close() []byte {
	if !j.streamed {
		return j.api.body(j)
	}
	j.api.writeClosing(j)
	return j.Flush()
}
