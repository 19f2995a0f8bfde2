package dialect

import (
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
)

// readTurns reads the history, which is spelt alike enough in all APIs.
func (r *Request) readTurns() {
	var reader part.Reader
	// A reply begins with the reasoning that stands before its first text or call.
	replyStart := 0
	for i, item := range r.items {
		item = item.Open()
		kind, m := item.Get("type").Text(), reader.Read(item)
		// The model is to go on with a text that it is given. A reply that was paused amid the
		// server's own tools is no such prefill.
		r.Fixed = r.Fixed || i == len(r.items)-1 && m.Role == part.Assistant && !part.Has(m.Parts, part.Hosted)
		switch {
		case kind == "additional_tools":
			r.addTools(item.Get("tools"))
			r.MayCall = len(r.Tools) > 0
		case m.Role == part.System:
			r.addSystem(m.Parts)
		case m.Role == part.User || m.Role == part.Tool || m.Role == "" && part.Has(m.Parts, part.Result):
			r.addResults(i, m.Parts)
			r.addPrompt(i, m.Parts)
		case m.Role == part.Assistant || m.Role == "" && part.Has(m.Parts, part.Call):
			if !r.addReply(replyStart, i+1, m.Parts) {
				continue
			}
		case m.Role != "":
		case kind == "item_reference" || kind == "" && item.Has("id"):
			r.openReply(replyStart, i+1)
		case kind == "compaction_trigger":
			r.Upkeep = i == len(r.items)-1
		case m.Parts[0].Kind == part.Reasoning || m.Parts[0].Kind == part.Hosted:
			continue
		}
		replyStart = i + 1
	}
}

func (r *Request) last() *Turn {
	if len(r.Turns) == 0 {
		return nil
	}
	return &r.Turns[len(r.Turns)-1]
}

func (r *Request) addTurn(t Turn) *Turn {
	t.Framed = len(r.Framing)
	r.Turns = append(r.Turns, t)
	return r.last()
}

func (r *Request) addSystem(parts []part.Part) {
	if text := part.Join(parts, "\n"); text != "" {
		r.System = append(r.System, text)
		r.Framing = append(r.Framing, text)
	}
}

// addPrompt takes a user's message, if the user said anything in it.
func (r *Request) addPrompt(item int, parts []part.Part) {
	var texts, media []string
	for _, p := range parts {
		switch {
		case p.Kind == part.Result:
		case p.Kind == part.Text:
			text := p.String()
			said, ok := envelope.UserText(text)
			if ok && !wire.Blank(said) {
				texts = append(texts, said)
			}
			if len(said) < len(text) {
				r.Framing = append(r.Framing, strings.Replace(text, said, "", 1))
			}
		case p.Raw[0] == '{':
			media = append(media, part.Placeholder(p.Type, wire.With(p.Raw, "cache_control", nil)))
		default:
			media = append(media, p.String())
		}
	}
	// Where a result cannot hold a picture, clients send it as the user's.
	if last := r.last(); len(texts) == 0 && (len(media) == 0 || last != nil && last.Kind == Results) {
		return
	}
	if len(texts) > 0 {
		r.LastWords = strings.TrimSpace(texts[len(texts)-1])
	}
	r.addTurn(Turn{Kind: Prompt, Text: strings.Join(append(texts, media...), "\n"), first: item, end: item + 1})
}

// addReply takes the items from first to end as a reply, or as the end of one. It reports
// false if they say nothing, and so can only be the start of one. Gemini's SDKs keep each
// event of a stream as a message.
func (r *Request) addReply(first, end int, parts []part.Part) bool {
	calls := wire.CallsIn(parts)
	text := part.Join(slices.DeleteFunc(parts, func(p part.Part) bool { return p.Kind == part.Media }), "")
	says := !wire.Blank(text) || len(calls) > 0
	if !says && !r.goesOn(first) {
		return false
	}
	last := r.openReply(first, end)
	last.Referred = last.Referred && !says
	if last.Text != "" && text != "" && r.API != geminiAPI {
		last.Text += paragraph
	}
	last.Text += text
	for _, c := range calls {
		last.IDs = appendID(last.IDs, c.ID)
	}
	last.Calls = append(last.Calls, calls...)
	return true
}

// goesOn reports whether a reply stands directly before an item.
func (r *Request) goesOn(item int) bool {
	last := r.last()
	return last != nil && last.Kind == Reply && last.end == item
}

// openReply returns the reply that holds the items from first to end. Some clients write
// one reply as several messages, so they join a reply that stands directly before them.
func (r *Request) openReply(first, end int) *Turn {
	last := r.last()
	if !r.goesOn(first) {
		last = r.addTurn(Turn{Kind: Reply, Referred: true, first: first})
	}
	last.end = end
	if r.API == responsesAPI {
		for _, item := range r.items[first:end] {
			last.IDs = appendID(last.IDs, item.Get("id").Text())
		}
	}
	return last
}

func (r *Request) addResults(item int, parts []part.Part) {
	for block := range parts {
		p := &parts[block]
		if p.Kind != part.Result {
			continue
		}
		result := Result{Part: *p, item: item, block: block}
		if len(p.Raw) == len(r.items[item].Raw) {
			result.block = wholeItem
		}
		last := r.last()
		if last == nil || last.Kind != Results {
			last = r.addTurn(Turn{Kind: Results, first: item})
		}
		for _, earlier := range slices.Backward(last.Results) {
			if earlier.ID == result.ID {
				result.Nth = earlier.Nth + 1
				break
			}
		}
		last.Results = append(last.Results, result)
		last.IDs = appendID(last.IDs, result.ID)
		last.end = item + 1
	}
}
