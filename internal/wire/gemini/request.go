// Package gemini is the codec of Google's generateContent. A part of a reply is a part
// of its content.
package gemini

import (
	"slices"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// Codec implements [wire.Codec].
type Codec struct{}

// Name implements [wire.Codec].
func (Codec) Name() string { return "gemini" }

// Manners implements [wire.Codec]. One turn has to answer all the calls of a reply.
func (Codec) Manners() wire.Manners {
	return wire.Manners{TextOnly: true, ResultsIn: `{"role":"user","parts":%s}`}
}

// Tools implements [wire.Codec].
func (Codec) Tools(specs []llm.ToolSpec) wire.JSON {
	return wire.Format(`[{"functionDeclarations":%s}]`, wire.Tools(specs, `{%s,"parametersJsonSchema":%s}`))
}

// Request implements [wire.Codec]. It leaves the model and streaming to the URL.
func (Codec) Request(h *wire.History, s wire.Settings) wire.Body {
	var config, o wire.Object
	config.Set("maxOutputTokens", wire.Optional(s.MaxTokens))
	config.Set("temperature", wire.Optional(s.Temperature))
	config.Set("seed", wire.Optional(s.Seed))
	config.Set("thinkingConfig", thinking(s))
	if !wire.Blank(h.System) {
		o.Set("systemInstruction", wire.Format(`{"parts":[%s]}`, TextPart(h.System)))
	}
	o.Set("contents", wire.ItemsHere)
	o.Set("tools", h.Tools)
	o.Set("toolConfig", toolConfig(s.Settings))
	o.Set("generationConfig", config.Optional())
	return wire.Body{Fields: o, Items: h.Items()}
}

// budgets are those for which Google's compatible endpoint takes each effort.
var budgets = map[string]int{"none": 0, "minimal": 1024, "low": 1024, "medium": 8192, "high": 24576}

func thinking(s wire.Settings) wire.JSON {
	effort := s.Effort
	if effort == "none" && s.Has(wire.AlwaysThinks) {
		effort = "low"
	}
	switch budget, known := budgets[effort]; {
	case effort == "":
		return nil
	case known && s.Has(wire.ThinkingBudget):
		return wire.With(nil, "thinkingBudget", wire.Number(budget))
	case effort == "none":
		effort = "minimal"
	}
	return wire.With(nil, "thinkingLevel", wire.Quote(effort))
}

var modes = map[llm.ToolChoice]string{llm.CallAuto: "AUTO", llm.CallRequired: "ANY", llm.CallNone: "NONE"}

func toolConfig(s llm.Settings) wire.JSON {
	switch {
	case s.Tool != "":
		return wire.Format(`{"functionCallingConfig":{"mode":"ANY","allowedFunctionNames":[%s]}}`, wire.Quote(s.Tool))
	case s.ToolChoice != "":
		return wire.Format(`{"functionCallingConfig":{"mode":%s}}`, wire.Quote(modes[s.ToolChoice]))
	}
	return nil
}

// TextPart returns a part of text.
func TextPart(text string) wire.JSON { return wire.Format(`{"text":%s}`, wire.Quote(text)) }

// Content returns a turn.
func Content(role string, parts []wire.JSON) wire.JSON {
	return wire.Format(`{"role":%s,"parts":%s}`, wire.Quote(role), wire.Array(parts...))
}

// UserItem implements [wire.Codec].
func (Codec) UserItem(text string, attachments []llm.Attachment) wire.JSON {
	const file = `{"inlineData":{"mimeType":"%[1]s","data":"%[2]s"}}`
	return Content("user", wire.Blocks{Text: `{"text":%s}`, Image: file, PDF: file}.Of(text, attachments))
}

// Result implements [wire.Codec]. It has an id only if its call has one.
func (Codec) Result(call wire.Part, r llm.Result) wire.JSON {
	member := "output"
	if r.IsError {
		member = "error"
	}
	var o wire.Object
	o.Set("id", wire.Optional(call.Call.ID))
	o.Set("name", wire.Quote(call.Call.Name))
	o.Set("response", wire.With(nil, member, wire.Quote(r.Content())))
	return wire.With(nil, "functionResponse", o.JSON())
}

// Reply implements [wire.Codec]. It sends each signature back on the part that it came with.
func (Codec) Reply(h *wire.History, t wire.Turn) []wire.JSON {
	firstCall := slices.IndexFunc(t.Pieces, func(p wire.Piece) bool { return p.IsCall })
	var parts []wire.JSON
	for i, p := range t.Pieces {
		var own wire.JSON
		if p.Span != nil {
			own = TextPart(p.Text)
		} else if p.IsCall {
			call := wire.Format(`{"name":%s,"args":%s}`, wire.Quote(p.Call.Name), wire.JSON(p.Call.Args))
			own = wire.With(nil, "functionCall", wire.With(call, "id", wire.Optional(p.Call.ID)))
		}
		if i == firstCall && h.Has(wire.SignedCalls) && !wire.Get(p.Fields, "thoughtSignature").Given() {
			own = wire.With(own, "thoughtSignature", wire.Quote(wire.StandInSignature))
		}
		parts = append(parts, wire.Joined(own, p.Fields))
	}
	return []wire.JSON{Content("model", parts)}
}
