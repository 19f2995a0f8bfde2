package dialect

import (
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
)

// Joint is one reply for the client, made of several of the upstream's and of the
// proxy's own words. It has the id of the first and the ending of the last.
type Joint struct {
	options  Options
	streamed bool
	parts    []wire.Part
	// first and last are the bodies of the first and the last answer.
	first, last wire.JSON
	// ending is the last answer, or nil if the proxy's words have followed it.
	ending *wire.Response
	// earlierOutput counts the output tokens of all answers but the last.
	earlierOutput int
	lastOutput    int
	// earlierText counts the bytes of text before the last answer's own.
	earlierText int

	events   []byte // not yet sent
	started  int
	sequence int
}

// NewJoint starts a reply of which the client has been sent nothing.
func NewJoint(o Options) *Joint {
	j := &Joint{options: o, streamed: o.Stream, first: o.API.envelope(o.Model)}
	j.last = j.first
	if j.streamed {
		o.API.writeOpening(j)
	}
	return j
}

// Continue starts a reply from the answer that the client is being sent. Of its
// calls, those for which keep is true go on.
func Continue(o Options, a *Answer, keep []bool) *Joint {
	j := &Joint{options: o, streamed: a.stream != nil, first: a.response.Body}
	var unsent []wire.Part
	for i, p := range a.parts {
		if j.streamed && o.API.sent(a.stream, a.parts, i) {
			j.parts = append(j.parts, p)
		} else {
			unsent = append(unsent, p)
		}
	}
	if s := a.stream; s != nil {
		j.events = slices.Clone(s.owed)
		j.started = s.started
		j.sequence = s.sequence
	}
	j.join(a, unsent, keep, false)
	return j
}

// Join adds a later answer. Of its calls, those for which keep is true go on.
func (j *Joint) Join(a *Answer, keep []bool) { j.join(a, a.parts, keep, j.spoke()) }

func (j *Joint) join(a *Answer, parts []wire.Part, keep []bool, space bool) {
	j.last = a.response.Body
	j.ending = a.response
	j.earlierOutput += j.lastOutput
	j.lastOutput = a.response.Usage.Output
	for _, p := range parts {
		if p.IsCall() {
			kept := keep[0]
			keep = keep[1:]
			if !kept {
				continue
			}
		}
		if space && !wire.Blank(p.Text) {
			p = j.options.API.spaced(p, textOf(j.parts))
			j.earlierText = len(textOf(j.parts)) + len(paragraph)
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
	j.ending = nil
	j.add(j.options.API.textPart(text))
}

func (j *Joint) add(p wire.Part) {
	j.parts = append(j.parts, p)
	if j.streamed {
		j.options.API.writePart(j, p)
	}
}

// Empty reports whether the reply has neither text nor a call.
func (j *Joint) Empty() bool { return !j.spoke() && !j.hasCalls() }

func (j *Joint) spoke() bool { return !wire.Blank(textOf(j.parts)) }

func (j *Joint) hasCalls() bool { return slices.ContainsFunc(j.parts, wire.Part.IsCall) }

func raws(parts []wire.Part) []wire.JSON {
	out := make([]wire.JSON, len(parts))
	for i, p := range parts {
		out[i] = p.Raw
	}
	return out
}

// reason returns why the reply ended. That is the last answer's own reason, unless it has
// become untrue. Then it is the API's word for an ordinary end, or for one with calls.
func (j *Joint) reason(ordinary, withCalls string) wire.JSON {
	switch {
	case j.ending != nil && j.ending.Stop != "" && j.ending.Reason != "":
		return wire.Quote(j.ending.Reason)
	case j.hasCalls():
		return wire.Quote(withCalls)
	case j.ending == nil || j.ending.Reason == "" || j.ending.Reason == withCalls || len(j.ending.Calls) > 0:
		return wire.Quote(ordinary)
	}
	return wire.Quote(j.ending.Reason)
}

// summed returns the last answer's usage with the output of the earlier ones added
// to the members named. The input is not summed: clients take it for the size of
// their history, and would compact that too early.
func (j *Joint) summed(usage scan.Value, members ...string) wire.Object {
	sum := wire.ObjectOf(usage)
	for _, name := range members {
		sum.Set(name, wire.Number(usage.Get(name).Count()+j.earlierOutput))
	}
	return sum
}

// response returns the last answer's body with the first one's id, and with the counts in
// its usage summed.
func (j *Joint) response(usage string, counts ...string) wire.Object {
	response := wire.ObjectOf(scan.Of(j.last))
	response.Set("id", wire.Get(j.first, "id").Raw)
	if used := response.Get(usage); used.Kind() == '{' {
		response.Set(usage, j.summed(used, counts...).JSON())
	}
	return response
}

// ID returns the id under which the client knows the reply.
func (j *Joint) ID() string { return wire.Get(j.first, "id").Text() }

// Turn returns the reply as it will stand in the client's later requests.
func (j *Joint) Turn() Turn { return turnOf(j.parts) }

// Flush returns the events that a streaming client has not been sent yet.
func (j *Joint) Flush() []byte {
	events := j.events
	j.events = nil
	return events
}

// Close returns all that the client has not been sent: the last events, or the whole body.
func (j *Joint) Close() []byte {
	if !j.streamed {
		return j.options.API.body(j)
	}
	j.options.API.writeClosing(j)
	return j.Flush()
}
