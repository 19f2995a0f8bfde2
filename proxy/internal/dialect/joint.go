package dialect

import (
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/runid"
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
	// ending is the last answer, unless the proxy's words have followed it.
	ending wire.Response
	// output counts the output tokens of all answers, and earlierOutput of all but the last.
	output, earlierOutput int
	// earlierText counts the bytes of text before the last answer's own.
	earlierText int

	// holding is set once the upstream's events are no longer passed on.
	holding bool
	events  []byte // not yet sent
	// started counts the parts that have an index, and sequence the events that have a number.
	started, sequence int
	// unnumbered is set if the client has been sent a part whose index the server left out.
	unnumbered bool
}

func (o Options) envelope() wire.JSON {
	now := time.Now().UTC()
	return wire.Format(o.API.envelope, wire.JSON(runid.New()), wire.Quote(o.Model), wire.Number(int(now.Unix())), wire.JSON(now.Format(time.RFC3339)))
}

// NewJoint starts a reply of which the client has been sent nothing.
func NewJoint(o Options) *Joint {
	j := &Joint{options: o, streamed: o.Stream, first: o.envelope()}
	j.last = j.first
	if j.streamed && o.API.writeOpening != nil {
		o.API.writeOpening(j)
	}
	return j
}

// Continue starts a reply from the answer that the client is being sent.
func Continue(a *Answer) *Joint {
	j := new(a.relayed)
	j.events = slices.Clip(j.events)
	j.first = a.response.Body
	j.endWith(a)
	for i, p := range a.response.Parts {
		// Where parts have no index, the client has got or is owed all but the calls.
		if j.streamed && p.Call == nil && (i < a.relayed.started || !j.options.API.numbersParts) {
			j.parts = append(j.parts, p)
		} else {
			j.add(p)
		}
	}
	return j
}

// Join adds a later answer.
func (j *Joint) Join(a *Answer) {
	j.endWith(a)
	space := j.spoke()
	for _, p := range a.response.Parts {
		if space && !wire.Blank(p.Text) {
			p = wire.Part{Raw: j.options.API.spaced(p, textOf(j.parts)), Text: paragraph + p.Text}
			j.earlierText = len(textOf(j.parts)) + len(paragraph)
			space = false
		}
		j.add(p)
	}
}

func (j *Joint) endWith(a *Answer) {
	j.last = a.response.Body
	j.ending = a.response
	j.earlierOutput = j.output
	j.output += a.response.Usage.Output
}

// Say ends the reply with the proxy's own words.
func (j *Joint) Say(text string) {
	if j.spoke() {
		text = paragraph + text
	}
	j.ending = wire.Response{}
	j.add(j.options.API.textPart(text))
}

func (j *Joint) add(p wire.Part) {
	j.parts = append(j.parts, p)
	if j.streamed {
		j.options.API.writePart(j, p)
	}
}

func (j *Joint) write(data []byte) {
	if j.options.API.StreamType == eventStream {
		j.events = append(j.events, event(data)...)
	} else {
		j.events = append(j.events, line(data)...)
	}
}

func (j *Joint) nextIndex() wire.JSON {
	j.started++
	return wire.Number(j.started - 1)
}

// Empty reports whether the reply has neither text nor a call.
func (j *Joint) Empty() bool { return !j.spoke() && !j.hasCalls() }

func (j *Joint) spoke() bool { return !wire.Blank(textOf(j.parts)) }

func (j *Joint) hasCalls() bool { return slices.ContainsFunc(j.parts, wire.Part.IsCall) }

// reason returns why the reply ended. That is the last answer's own reason, unless it has
// become untrue. Then it is the API's word for an ordinary end, or for one with calls.
func (j *Joint) reason(ordinary, withCalls string) wire.JSON {
	switch own := j.ending.Reason; {
	case j.ending.Stop != "" && own != "":
	case j.hasCalls():
		return wire.Quote(withCalls)
	case own == "" || own == withCalls || len(j.ending.Calls) > 0:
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

// KeepAlive returns an event that says nothing.
func (j *Joint) KeepAlive() []byte { return j.options.API.keepAlive(j) }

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
