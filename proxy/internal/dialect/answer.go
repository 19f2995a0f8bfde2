package dialect

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// Answer is one reply of the upstream.
type Answer struct {
	Reply llm.Reply
	// Held is what the client has yet to get if the reply stays as it is, and Rest
	// is whatever the server sends after that, or nil.
	Held []byte
	Rest io.WriterTo
	// Fault is the event in which a stream reported an error.
	Fault []byte
	// CallsSent is set if the client has already been given a call.
	CallsSent bool
	// Upkeep is set if the reply rightly has neither text nor a call. It holds a
	// compacted history, a request for approval or a picture.
	Upkeep bool

	options  Options
	response wire.Response
	// relayed is what the client has been sent or is owed, even if the reply is changed.
	relayed Joint
}

// NoAnswer stands for the reply to a request that the upstream was not sent.
func NoAnswer(o Options) *Answer {
	return &Answer{options: o, response: wire.Response{Body: o.envelope()}}
}

// ID returns the id that the server gave the response.
func (a *Answer) ID() string { return wire.Get(a.response.Body, "id").Text() }

// Decode reads a plain reply. The answer's Held is set even if there is an error.
func Decode(o Options, body []byte) (*Answer, error) {
	a := &Answer{Held: body, options: o, relayed: Joint{options: o}}
	return a, a.complete(wire.Decode(o.API.Codec, body, 0))
}

func (a *Answer) complete(r *wire.Response, err error) error {
	if err != nil {
		return err
	}
	a.response = *r
	for _, c := range r.Sighted {
		if !slices.ContainsFunc(r.Parts, func(p wire.Part) bool { return p.Call != nil && isSighting(c, *p.Call) }) {
			return fmt.Errorf("the call %q stands outside the reply proper", cmp.Or(c.ID, c.Name))
		}
	}
	for j := &a.relayed; j.unnumbered && j.started < len(r.Parts) && r.Parts[j.started].Call == nil; {
		j.started++ // The client is taken to have all that comes before the first call.
	}
	if !a.CallsSent && a.options.rename(r.Parts) {
		a.Held = Continue(a).Close()
		a.Rest = nil
	}
	// The parts hold the reasoning, and a journal has no use for it.
	a.Reply = llm.Reply{Text: r.Text, Calls: a.Turn().Calls, Stop: r.Stop, Usage: r.Usage}
	a.Upkeep = len(a.Reply.Calls) == 0 && (a.options.Upkeep || wire.Blank(r.Text) && slices.ContainsFunc(r.Parts, standsForText))
	return nil
}

// isSighting reports whether a piece that was seen belongs to a call. A name can come in pieces.
func isSighting(piece, c llm.Call) bool {
	return (piece.ID == "" || piece.ID == c.ID) && strings.Contains(c.Name, piece.Name)
}

func standsForText(p wire.Part) bool {
	v := scan.Of(p.Raw)
	return slices.Contains([]string{"compaction", "mcp_approval_request", "image_generation_call"}, v.Get("type").Text()) ||
		v.Either("inlineData", "audio").Given() || len(v.Get("images").Elements()) > 0
}

// Plain returns the reply as a whole response, however it came.
func (a *Answer) Plain() []byte {
	o := a.options
	o.Stream = false
	joint := NewJoint(o)
	joint.Join(a)
	return joint.Close()
}

// Turn returns the reply as it will stand in the client's later requests.
func (a *Answer) Turn() Turn { return turnOf(a.response.Parts) }

func turnOf(parts []wire.Part) Turn {
	turn := Turn{Kind: Reply, Text: textOf(parts)}
	for _, p := range parts {
		turn.IDs = appendID(turn.IDs, wire.Get(p.Raw, "id").Text())
		if p.IsCall() {
			turn.IDs = appendID(turn.IDs, p.Call.ID)
			turn.Calls = append(turn.Calls, llm.Call{ID: p.Call.ID, Name: p.Call.Name, Args: p.Call.Args})
		}
	}
	return turn
}

func textOf(parts []wire.Part) string {
	var text strings.Builder
	for _, p := range parts {
		text.WriteString(p.Text)
	}
	return text.String()
}

func raws(parts []wire.Part) (out []wire.JSON) {
	for _, p := range parts {
		out = append(out, p.Raw)
	}
	return out
}

// Items returns the reply as the items of a later request.
func (a *Answer) Items() []string {
	if wire.Blank(a.Reply.Text) && len(a.Reply.Calls) == 0 {
		return a.options.Said(wire.NoReply) // Servers refuse a message that is empty or holds only reasoning.
	}
	return convert[string](a.options.API.replyItems(a.options, a.response.Parts))
}

// Said returns the items of a reply in the proxy's own words.
func (o Options) Said(words string) []string {
	return convert[string](o.API.replyItems(o, []wire.Part{o.API.textPart(words)}))
}

// Answers returns the items that follow the reply: the results of all of its calls,
// or of none, and then automatic user turns.
func (a *Answer) Answers(results []llm.Result, automatic []string) []string {
	api, calls := a.options.API, slices.DeleteFunc(slices.Clone(a.response.Parts), func(p wire.Part) bool { return !p.IsCall() })
	var items []wire.JSON
	for i, result := range results {
		blank := api.Result(calls[i], llm.Result{IsError: result.IsError})
		items = append(items, api.amend(blank, Amendment{Text: new(result.Content())})...)
	}
	if len(items) > 0 && api.resultsItem != "" {
		items = []wire.JSON{wire.Format(api.resultsItem, wire.Array(items...))}
	}
	if len(automatic) > 0 {
		items = append(items, a.options.userTurn(strings.Join(automatic, paragraph), len(results) > 0)...)
	}
	return convert[string](items)
}

// Ended returns the items of a reply that the proxy ended with words of its own.
// answers are the results of its calls.
func (a *Answer) Ended(answers []string, words string) []string {
	switch o := a.options; {
	case len(answers) > 0:
		return slices.Concat(a.Items(), answers, o.Said(words))
	case !wire.Blank(a.Reply.Text):
		return convert[string](o.API.replyItems(o, append(slices.Clip(a.response.Parts), o.API.textPart(paragraph+words))))
	}
	return a.options.Said(words)
}

// Clear returns the answer as the client gets it. It has only the calls whose index from 0
// is in cleared, with the arguments that stand there. For each other call, withheld has an
// error result that is as yet without text.
func (a *Answer) Clear(cleared map[int]string) (kept *Answer, withheld map[int]string) {
	kept, withheld = new(*a), map[int]string{}
	kept.response.Parts = nil
	index := -1
	for _, p := range a.response.Parts {
		if p.IsCall() {
			index++
			args, runs := cleared[index]
			if !runs {
				withheld[index] = string(a.options.API.Result(p, llm.Result{IsError: true}))
				continue
			}
			if args != p.Call.Args {
				p = wire.Part{Raw: withArguments(p.Raw, args), Call: &llm.Call{ID: p.Call.ID, Name: p.Call.Name, Args: args}}
			}
		}
		kept.response.Parts = append(kept.response.Parts, p)
	}
	return kept, withheld
}

// Reworded gives a result from [Answer.Clear] its text. Where that takes a further
// item, a comma stands between the two.
func (api *API) Reworded(result, text string) string {
	return strings.Join(convert[string](api.amend(wire.JSON(result), Amendment{Text: &text})), ",")
}

// withArguments puts arguments where a call of any API has its own.
func withArguments(call wire.JSON, args string) wire.JSON {
	for _, member := range scan.Of(call).Members() {
		name := string(member.Key)
		switch {
		case name == "function" || name == "custom" || name == "functionCall":
			return wire.With(call, name, withArguments(member.Raw, args))
		case !slices.Contains(part.ArgumentMembers, name):
		case member.Kind() == '"':
			return wire.With(call, name, wire.Quote(args))
		default:
			return wire.With(call, name, wire.JSON(args))
		}
	}
	return wire.With(call, "arguments", wire.Quote(args))
}

// convert turns items into the strings that journals keep, or back.
func convert[To, From wire.JSON | string](items []From) (out []To) {
	for _, item := range items {
		out = append(out, To(item))
	}
	return out
}
