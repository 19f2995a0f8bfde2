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
	// is whatever the server sends after that.
	Held []byte
	Rest io.WriterTo
	// Fault is the event in which a stream reported an error.
	Fault []byte
	// CallsSent is set if the client has already been given a call.
	CallsSent bool
	// Upkeep is set if the reply rightly has neither text nor a call. It holds a
	// compacted history, a request for approval or a picture.
	Upkeep bool

	response *wire.Response
	parts    []wire.Part
	stream   *stream // nil for a plain reply
}

// ID returns the id that the server gave the response.
func (a *Answer) ID() string { return wire.Get(a.response.Body, "id").Text() }

// Decode reads a plain reply. The answer's Held is set even if there is an error.
func Decode(o Options, body []byte) (*Answer, error) {
	a := &Answer{Held: body}
	response, err := wire.Decode(o.API, body, 0)
	if err != nil {
		return a, err
	}
	return a, a.complete(o, response)
}

func (a *Answer) complete(o Options, r *wire.Response) error {
	a.response = r
	a.parts = r.Parts
	for _, c := range r.Sighted {
		if !slices.ContainsFunc(a.parts, func(p wire.Part) bool { return p.Call != nil && isSighting(c, *p.Call) }) {
			return fmt.Errorf("the call %q stands outside the reply proper", cmp.Or(c.ID, c.Name))
		}
	}
	calls := a.calls()
	if a.rename(o) {
		a.Held = Continue(o, a, slices.Repeat([]bool{true}, len(calls))).Close()
		a.Rest = strings.NewReader("")
	}
	// The parts hold the reasoning, and a journal has no use for it.
	a.Reply = llm.Reply{Text: r.Text, Calls: callsAmong(a.parts), Stop: r.Stop, Usage: r.Usage}
	a.Upkeep = len(calls) == 0 && (o.Upkeep || wire.Blank(r.Text) && slices.ContainsFunc(a.parts, standsForText))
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

func callsAmong(parts []wire.Part) (calls []llm.Call) {
	for _, p := range parts {
		if p.IsCall() {
			calls = append(calls, llm.Call{ID: p.Call.ID, Name: p.Call.Name, Args: p.Call.Args})
		}
	}
	return calls
}

// Turn returns the reply as it will stand in the client's later requests.
func (a *Answer) Turn() Turn { return turnOf(a.parts) }

func turnOf(parts []wire.Part) Turn {
	return Turn{Kind: Reply, Text: textOf(parts), Calls: callsAmong(parts), IDs: idsOf(parts)}
}

func textOf(parts []wire.Part) string {
	var text strings.Builder
	for _, p := range parts {
		text.WriteString(p.Text)
	}
	return text.String()
}

// Items returns the reply as the items of a later request.
func (a *Answer) Items(o Options) []string {
	parts := a.parts
	if wire.Blank(a.Reply.Text) && len(a.Reply.Calls) == 0 {
		// Servers refuse a message that is empty or holds only reasoning.
		parts = []wire.Part{o.API.textPart(wire.NoReply)}
	}
	return convert[string](o.API.replyItems(o, parts))
}

// Answers returns the items that follow the reply: the results of all of its calls,
// or of none, and then automatic user turns.
func (a *Answer) Answers(o Options, results []llm.Result, automatic []string) []string {
	var items []wire.JSON
	if len(results) > 0 {
		for i, call := range a.calls() {
			blank := o.API.Result(call, llm.Result{IsError: results[i].IsError})
			items = append(items, o.API.amend(blank, Amendment{Text: new(results[i].Content())})...)
		}
		items = o.API.resultItems(items)
	}
	if len(automatic) > 0 {
		items = append(items, userTurn(o, strings.Join(automatic, paragraph), len(results) > 0)...)
	}
	return convert[string](items)
}

// Ended returns the items of a reply that the proxy ended with words of its own.
// answers are the results of its calls.
func (a *Answer) Ended(o Options, answers []string, words string) []string {
	if len(answers) == 0 && !wire.Blank(a.Reply.Text) {
		return convert[string](o.API.replyItems(o, append(slices.Clip(a.parts), o.API.textPart(paragraph+words))))
	}
	said := convert[string](o.API.replyItems(o, []wire.Part{o.API.textPart(words)}))
	if len(answers) == 0 {
		return said
	}
	return slices.Concat(a.Items(o), answers, said)
}

// Rewritten returns the answer with other arguments for some calls, by their index.
func (a *Answer) Rewritten(args map[int]string) *Answer {
	rewritten := *a
	rewritten.parts = slices.Clone(a.parts)
	index := -1
	for i, p := range a.parts {
		if !p.IsCall() {
			continue
		}
		index++
		if text, ok := args[index]; ok {
			call := *p.Call
			call.Args = text
			rewritten.parts[i] = wire.Part{Raw: withArguments(p.Raw, text), Call: &call}
		}
	}
	return &rewritten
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

// Withheld returns an error result, as yet without text, for each call that is not
// to run, by the call's index.
func (a *Answer) Withheld(api API, run []bool) map[int]string {
	withheld := map[int]string{}
	for i, call := range a.calls() {
		if !run[i] {
			withheld[i] = string(api.Result(call, llm.Result{IsError: true}))
		}
	}
	return withheld
}

// Reworded gives a result from [Answer.Withheld] its text. Where that takes a further
// item, a comma stands between the two.
func Reworded(api API, result, text string) string {
	return strings.Join(convert[string](api.amend(wire.JSON(result), Amendment{Text: &text})), ",")
}

func (a *Answer) calls() []wire.Part {
	return slices.DeleteFunc(slices.Clone(a.parts), func(p wire.Part) bool { return !p.IsCall() })
}

// convert turns items into the strings that journals keep, or back.
func convert[To, From wire.JSON | string](items []From) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = To(item)
	}
	return out
}
