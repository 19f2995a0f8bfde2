package llmtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/agentfsm/agentfsm/internal/base/contrast"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
)

// difference is the first place in which a request is not the recorded one.
type difference struct{ place, recorded, present string }

func (d *difference) String() string {
	recorded, present := contrast.Excerpts(d.recorded, d.present)
	return fmt.Sprintf("%s: recorded %s, now %s", text.Line(d.place), recorded, present)
}

// compare returns nil for requests that show the model the same.
func (p *playback) compare(recorded, present llm.Request) *difference {
	if d := p.compareSetup(recorded, present); d != nil {
		return d
	}
	at := p.sharedMessages(recorded.Messages, present.Messages)
	switch {
	case at < min(len(recorded.Messages), len(present.Messages)):
		return p.compareMessage(recorded.Messages, present.Messages, at)
	case len(recorded.Messages) != len(present.Messages):
		return &difference{"its number of messages", fmt.Sprint(len(recorded.Messages)), fmt.Sprint(len(present.Messages))}
	}
	return nil
}

func (p *playback) compareText(place, recorded, present string) *difference {
	if p.masks.Same(recorded, present) {
		return nil
	}
	return &difference{place, p.masks.Apply(recorded), p.masks.Apply(present)}
}

func (p *playback) compareJSON(place, recorded, present string) *difference {
	if recorded == present {
		return nil
	}
	return p.compareText(place, contrast.JSON(recorded), contrast.JSON(present))
}

func (p *playback) compareSetup(recorded, present llm.Request) *difference {
	if d := p.compareText("the system prompt", recorded.System, present.System); d != nil {
		return d
	}
	if !slices.EqualFunc(recorded.Tools, present.Tools, func(a, b llm.ToolSpec) bool { return a.Name == b.Name }) {
		return &difference{"the list of tools", toolNames(recorded.Tools), toolNames(present.Tools)}
	}
	for i, was := range recorded.Tools {
		now := present.Tools[i]
		if d := cmp.Or(
			p.compareText("the description of "+was.Name, was.Description, now.Description),
			p.compareJSON("the schema of "+was.Name, string(was.Schema), string(now.Schema)),
		); d != nil {
			return d
		}
	}
	return nil
}

func toolNames(specs []llm.ToolSpec) string {
	names := make([]string, len(specs))
	for i := range specs {
		names[i] = specs[i].Name
	}
	return strings.Join(names, ", ")
}

// sharedMessages counts the messages with which two histories both begin.
func (p *playback) sharedMessages(recorded, present []llm.Message) int {
	n := 0
	for n < min(len(recorded), len(present)) && p.compareMessage(recorded, present, n) == nil {
		n++
	}
	return n
}

// compareMessage leaves out ids and payloads, which mean something only to a provider.
func (p *playback) compareMessage(recorded, present []llm.Message, at int) *difference {
	was, now := &recorded[at], &present[at]
	if was.Role != now.Role || len(was.Calls) != len(now.Calls) || len(was.Results) != len(now.Results) {
		return &difference{fmt.Sprintf("message %d", at+1), describeEnd(recorded[:at+1]), describeEnd(present[:at+1])}
	}
	if d := cmp.Or(p.compareText(nameOf(was), was.Text, now.Text), compareAttachments(nameOf(was), was.Attachments, now.Attachments)); d != nil {
		return d
	}
	for i, call := range was.Calls {
		if d := cmp.Or(p.compareText("a call", call.Name, now.Calls[i].Name), p.compareJSON("a call's arguments", call.Args, now.Calls[i].Args)); d != nil {
			return d
		}
	}
	for i, result := range was.Results {
		d := p.compareResult(result, now.Results[i])
		if d == nil {
			continue
		}
		if at > 0 && i < len(recorded[at-1].Calls) {
			call := recorded[at-1].Calls[i]
			d.place += fmt.Sprintf(" of %s(%s)", call.Name, text.Brief(call.Args, 60))
		}
		return d
	}
	return nil
}

func (p *playback) compareResult(was, now llm.Result) *difference {
	if d := cmp.Or(
		p.compareText("the result", was.Text, now.Text),
		p.compareText("the notice after the result", was.Notice, now.Notice),
		compareAttachments("the result", was.Attachments(), now.Attachments()),
	); d != nil {
		return d
	}
	if was.IsError != now.IsError {
		return &difference{"the error flag", fmt.Sprint(was.IsError), fmt.Sprint(now.IsError)}
	}
	return nil
}

func compareAttachments(place string, recorded, present []llm.Attachment) *difference {
	if slices.EqualFunc(recorded, present, func(a, b llm.Attachment) bool { return string(a.Data) == string(b.Data) }) {
		return nil
	}
	list := func(attachments []llm.Attachment) (s string) {
		for _, a := range attachments {
			s += fmt.Sprintf("%s %016x ", a, xxhash.Sum64(a.Data))
		}
		return strings.TrimSpace(s)
	}
	return &difference{"what is attached to " + place, list(recorded), list(present)}
}

func nameOf(m *llm.Message) string {
	switch {
	case m.Automatic:
		return "a nudge"
	case m.Role == llm.User:
		return "a prompt"
	case m.Role == llm.Tool:
		return "results"
	}
	return "a reply"
}

// describeEnd says what a history's last message is.
func describeEnd(history []llm.Message) string {
	last := &history[len(history)-1]
	if last.Text == "" {
		return nameOf(last)
	}
	return nameOf(last) + ": " + text.Line(text.Brief(last.Text, 80))
}
