// Package chat is the codec of OpenAI's Chat Completions API, and of the servers that
// imitate it. A part of a reply is an element of tool_calls, or else the message's
// other members.
package chat

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// Codec implements [wire.Codec].
type Codec struct{}

// Name implements [wire.Codec].
func (Codec) Name() string { return "openai" }

// Manners implements [wire.Codec].
func (Codec) Manners() wire.Manners {
	return wire.Manners{Alternates: true, TextOnly: true, ValidID: validID}
}

var shortID = regexp.MustCompile(`^[A-Za-z0-9]{9}$`)

func validID(id string, q wire.Quirks) bool {
	return (len(id) <= 40 || !q.Has(wire.IDsUpTo40)) && (!q.Has(wire.IDsOfNine) || shortID.MatchString(id))
}

// Tools implements [wire.Codec].
func (Codec) Tools(specs []llm.ToolSpec) wire.JSON {
	return wire.Tools(specs, `{"type":"function","function":{%s,"parameters":%s}}`)
}

// Messages returns a history's items after its system prompt.
func Messages(h *wire.History) []wire.JSON {
	if wire.Blank(h.System) {
		return h.Items()
	}
	return h.Items(wire.Format(`{"role":"system","content":%s}`, wire.Quote(h.System)))
}

// Request implements [wire.Codec].
func (Codec) Request(h *wire.History, s wire.Settings) wire.Body {
	limit, seed := "max_tokens", "seed"
	if s.Has(wire.MaxCompletionTokens) {
		limit = "max_completion_tokens"
	}
	if s.Has(wire.RandomSeed) {
		seed = "random_seed"
	}
	var o wire.Object
	o.Set("model", wire.Quote(s.Model))
	o.Set("messages", wire.ItemsHere)
	o.Set("tools", h.Tools)
	o.Set(limit, wire.Optional(s.MaxTokens))
	o.Set("temperature", wire.Optional(s.Temperature))
	o.Set(seed, wire.Optional(s.Seed))
	o.Set("tool_choice", wire.Optional(string(s.ToolChoice)))
	if s.Tool != "" {
		o.Set("tool_choice", wire.Format(`{"type":"function","function":{"name":%s}}`, wire.Quote(s.Tool)))
	}
	o.Set("reasoning_effort", wire.Optional(s.Effort))
	o.Set("stream", wire.Optional(s.Stream))
	if s.Stream && !s.Has(wire.NoStreamOptions) {
		o.Set("stream_options", wire.JSON(`{"include_usage":true}`))
	}
	return wire.Body{Fields: o, Items: Messages(h)}
}

var blocks = wire.Blocks{
	Text:  `{"type":"text","text":%s}`,
	Image: `{"type":"image_url","image_url":{"url":"data:%[1]s;base64,%[2]s"}}`,
	PDF:   `{"type":"file","file":{"filename":%[3]s,"file_data":"data:%[1]s;base64,%[2]s"}}`,
}

// UserItem implements [wire.Codec].
func (Codec) UserItem(text string, attachments []llm.Attachment) wire.JSON {
	return wire.Format(`{"role":"user","content":%s}`, blocks.Content(text, attachments))
}

// Result implements [wire.Codec].
func (Codec) Result(call wire.Part, r llm.Result) wire.JSON {
	return wire.Format(`{"role":"tool","content":%s,"tool_call_id":%s}`, wire.Quote(r.Content()), wire.Quote(call.Call.ID))
}

// callJSON writes a call. others are its further members.
func callJSON(c llm.Call, others wire.Object) wire.JSON {
	template := `{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`
	if others.Get("type").Text() == "custom" {
		template = `{"id":%s,"type":"custom","custom":{"name":%s,"input":%s}}`
	}
	others.Set("type", nil)
	call := wire.Format(template, wire.Quote(c.ID), wire.Quote(c.Name), wire.Quote(c.Args))
	return wire.Joined(call, others.Optional())
}

// contentJSON writes a reply's content. Mistral's thinking comes as a part of it, and
// goes back as one.
func contentJSON(text string, thinking scan.Value) wire.JSON {
	thought := thinking.Get("text").Text()
	switch {
	case thought == "" && text == "":
		return wire.JSON("null")
	case thought == "":
		return wire.Quote(text)
	}
	block := wire.Format(`{"type":"thinking","thinking":[%s]}`, wire.Format(blocks.Text, wire.Quote(thought)))
	block = wire.With(block, "signature", wire.Optional(thinking.Get("signature").Text()))
	return wire.Array(append([]wire.JSON{block}, blocks.Of(text, nil)...)...)
}

// standIn is the signature that Google documents for a call that Gemini did not make.
const standIn = `{"google":{"thought_signature":"` + wire.StandInSignature + `"}}`

// Reply implements [wire.Codec].
func (Codec) Reply(h *wire.History, t wire.Turn) []wire.JSON {
	if wire.Blank(t.Text) {
		t.Text = ""
	}
	back := echo(t.Payload, h.Quirks)
	var calls []wire.JSON
	for i, c := range t.Calls {
		var others wire.Object
		others.Set("extra_content", echo(c.Payload, h.Quirks).Get("extra_content").Raw)
		if i == 0 && len(others) == 0 && !back.Get("reasoning_details").Given() && h.Has(wire.SignedCalls) {
			others.Set("extra_content", wire.JSON(standIn))
		}
		calls = append(calls, callJSON(c, others))
	}
	var message wire.Object
	message.Set("role", wire.Quote("assistant"))
	message.Set("content", contentJSON(t.Text, back.Get("thinking")))
	message.Set("tool_calls", wire.OptionalArray(calls))
	if h.Has(wire.ReasoningOnEveryReply) {
		message.Set("reasoning_content", wire.Quote(""))
	}
	back.Set("thinking", nil)
	message.Merge(scan.Of(back.JSON()))
	if back.Get("reasoning_content").Given() {
		h.Quirks |= wire.ReasoningOnEveryReply // it may be DeepSeek, on any host
	}
	return []wire.JSON{message.JSON()}
}

// echo returns the members of a payload that go back to the server.
func echo(p *llm.Payload, quirks wire.Quirks) wire.Object {
	if p == nil {
		return nil
	}
	kept := scan.Of(p.Data)
	byClaude := func(detail scan.Value) bool { return strings.HasPrefix(detail.Get("format").Text(), "anthropic") }
	switch {
	case quirks.Has(wire.NoReasoningFields):
		return wire.ObjectOf(kept, reasoningMembers...)
	case quirks.Has(wire.OnlyReasoningField):
		return wire.ObjectOf(kept, "reasoning_content", "reasoning_details", "extra_content")
	case p.Stale && slices.ContainsFunc(kept.Get("reasoning_details").Elements(), byClaude):
		// Claude's signatures are bound to the history behind a router, too.
		return wire.ObjectOf(kept, reasoningMembers...)
	}
	return wire.ObjectOf(kept)
}
