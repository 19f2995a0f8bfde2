// Package gemini is the codec of Google's generateContent. A part of a reply is a part
// of its content.
package gemini

import (
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// Codec implements [wire.Codec].
type Codec struct{}

// Name implements [wire.Codec].
func (Codec) Name() string { return "gemini" }

type encoder struct {
	wire.Dialogue
	quirks        wire.Quirks
	system, tools wire.JSON
}

// Encoder implements [wire.Codec].
func (c Codec) Encoder(s wire.Settings, system string, specs []llm.ToolSpec) (wire.Encoder, error) {
	e := &encoder{quirks: s.Quirks}
	e.Dialogue = wire.Dialogue{Codec: c, Reply: e.reply, TextOnly: true}
	if !wire.Blank(system) {
		e.system = wire.Format(`{"parts":[%s]}`, TextPart(system))
	}
	declarations, err := wire.Tools(specs, "parametersJsonSchema", wire.Object.JSON)
	if declarations != nil {
		e.tools = wire.Format(`[{"functionDeclarations":%s}]`, declarations)
	}
	return e, err
}

// Body leaves the model and streaming to the URL.
func (e *encoder) Body(s wire.Settings) wire.Body {
	var config, o wire.Object
	config.Set("maxOutputTokens", wire.Optional(s.MaxTokens))
	config.Set("temperature", wire.Optional(s.Temperature))
	config.Set("seed", wire.Optional(s.Seed))
	config.Set("thinkingConfig", thinking(s))
	o.Set("systemInstruction", e.system)
	o.Set("contents", wire.HistoryHere)
	o.Set("tools", e.tools)
	o.Set("toolConfig", toolConfig(s.Settings))
	o.Set("generationConfig", config.Optional())
	return e.Dialogue.Body(o)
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

// reply sends each signature back on the part that it came with. One turn has to
// answer all the calls.
func (e *encoder) reply(t wire.Turn) []wire.JSON {
	var parts, results []wire.JSON
	for _, p := range t.Layout().Pieces {
		var own wire.JSON
		if p.Text != nil {
			own = TextPart(p.Span(t.Text))
		} else if p.Call {
			c := t.Calls[len(results)]
			c.ID = c.OwnID()
			call := wire.Format(`{"name":%s,"args":%s}`, wire.Quote(c.Name), wire.JSON(c.Args))
			own = wire.With(nil, "functionCall", wire.With(call, "id", wire.Optional(c.ID)))
			if results == nil && e.quirks.Has(wire.SignedCalls) && !wire.Get(p.Fields, "thoughtSignature").Given() {
				own = wire.With(own, "thoughtSignature", wire.Quote(wire.StandInSignature))
			}
			results = append(results, Codec{}.Result(wire.Part{Call: &c.Call}, c.Result))
		}
		parts = append(parts, wire.Joined(own, p.Fields))
	}
	if results == nil {
		return []wire.JSON{Content("model", parts)}
	}
	return []wire.JSON{Content("model", parts), Content("user", results)}
}
