package llmtest

import (
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/agentfsm/agentfsm/internal/base/contrast"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
)

// A piece is one thing that a request shows the model. Ids and payloads are none:
// they mean something only to a provider.
type piece struct {
	what, text string
	call       *llm.Call // that a result answers
}

func setupOf(req llm.Request) []piece {
	var names []string
	var specs []piece
	for _, spec := range req.Tools {
		names = append(names, spec.Name)
		specs = append(specs,
			piece{what: "the description of " + spec.Name, text: spec.Description},
			piece{what: "the schema of " + spec.Name, text: contrast.JSON(string(spec.Schema))})
	}
	return append([]piece{{what: "the system prompt", text: req.System}, {what: "the list of tools", text: strings.Join(names, ", ")}}, specs...)
}

func historyOf(req llm.Request) (pieces []piece) {
	var calls []llm.Call
	for _, m := range req.Messages {
		pieces = append(pieces, piecesOf(m, calls)...)
		calls = m.Calls
	}
	return pieces
}

// piecesOf is given the calls of the message before m.
func piecesOf(m llm.Message, calls []llm.Call) []piece {
	name := "a reply"
	switch {
	case m.Automatic:
		name = "a nudge"
	case m.Role == llm.User:
		name = "a prompt"
	case m.Role == llm.Tool:
		name = "results"
	}
	pieces := []piece{{what: name, text: m.Text}, {what: "what is attached to " + name, text: listed(m.Attachments)}}
	for _, call := range m.Calls {
		pieces = append(pieces, piece{what: "a call of " + call.Name, text: contrast.JSON(call.Args)})
	}
	for i, result := range m.Results {
		var call *llm.Call
		if i < len(calls) {
			call = &calls[i]
		}
		pieces = append(pieces,
			piece{"the result", result.Text, call},
			piece{"the notice after the result", result.Notice, call},
			piece{"what is attached to the result", listed(result.Attachments()), call},
			piece{"the error flag", fmt.Sprint(result.IsError), call})
	}
	return pieces
}

func listed(attachments []llm.Attachment) (s string) {
	for _, a := range attachments {
		s += fmt.Sprintf("%s %d bytes %016x ", a.MediaType, len(a.Data), xxhash.Sum64(a.Data))
	}
	return strings.TrimSpace(s)
}

// shared counts the pieces with which two lists both begin.
func (p *playback) shared(a, b []piece) (n int) {
	for n < min(len(a), len(b)) && a[n].what == b[n].what && p.masks.Same(a[n].text, b[n].text) {
		n++
	}
	return n
}

// difference says where the present request is not the recorded one, or returns "".
func (p *playback) difference(recorded, present llm.Request) string {
	a, b := append(setupOf(recorded), historyOf(recorded)...), append(setupOf(present), historyOf(present)...)
	at := p.shared(a, b)
	switch {
	case at == len(a) && at == len(b):
		return ""
	case at == len(a) || at == len(b) || a[at].what != b[at].what:
		return fmt.Sprintf(" in its messages: recorded %s, now %s", describe(a[at:]), describe(b[at:]))
	}
	place := a[at].what
	if call := a[at].call; call != nil {
		place += fmt.Sprintf(" of %s(%s)", call.Name, text.Brief(call.Args, 60))
	}
	was, now := contrast.Excerpts(p.masks.Apply(a[at].text), p.masks.Apply(b[at].text))
	return fmt.Sprintf(" in %s: recorded %s, now %s", text.Line(place), was, now)
}

// describe says what comes first among pieces.
func describe(pieces []piece) string {
	if len(pieces) == 0 {
		return "nothing more"
	}
	return strings.TrimSuffix(text.Line(pieces[0].what)+": "+text.Brief(pieces[0].text, 80), ": ")
}
