package dialect

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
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

	parts    []part
	envelope jsontext.Value // the response, or a stream's last word on it
	stream   *stream        // nil for a plain reply
	// sighted holds the ids of calls that a client can find in the reply's bytes. A
	// server that breaks its API's rules can put one where the codec does not look.
	sighted []string
}

// part is a piece of a reply, as its API spells it.
type part struct {
	raw  jsontext.Value
	text string
	call *llm.Call
}

func (p part) isCall() bool { return p.call != nil }

// ID returns the id that the server gave the response.
func (a *Answer) ID() string { return parse(a.envelope).Get("id").Text() }

// Decode reads a plain reply. The answer's Held is set even if there is an error.
func Decode(o Options, body []byte) (*Answer, error) {
	reply, err := o.API.codec().Decode(body, 0)
	a := &Answer{Reply: reply, Held: body}
	if err != nil {
		return a, err
	}
	a.envelope = body
	return a, a.complete(o)
}

func (a *Answer) complete(o Options) error {
	o.API.complete(a, o)
	// The parts hold the reasoning now, and a journal has no use for it.
	a.Reply.Payload = nil
	calls := a.calls()
	for _, id := range a.sighted {
		if !slices.ContainsFunc(calls, func(p part) bool { return p.call.ID == id || id == "" }) {
			return fmt.Errorf("the call %q stands outside the reply proper", id)
		}
	}
	if a.rename(o) {
		a.Held = Continue(o, a, slices.Repeat([]bool{true}, len(calls))).Close()
		a.Rest = strings.NewReader("")
	}
	a.Reply.Calls = nil
	for _, p := range calls {
		a.Reply.Calls = append(a.Reply.Calls, llm.Call{ID: p.call.ID, Name: p.call.Name, Args: p.call.Args})
	}
	a.Upkeep = len(calls) == 0 && (o.Upkeep || wire.Blank(a.Reply.Text) && slices.ContainsFunc(a.parts, part.standsForText))
	return nil
}

func (p part) standsForText() bool {
	return slices.Contains([]string{"compaction", "mcp_approval_request", "image_generation_call"}, typeOf(p.raw))
}

// Turn returns the reply as it will stand in the client's later requests.
func (a *Answer) Turn() Turn {
	return Turn{Kind: Reply, Text: a.Reply.Text, Calls: a.Reply.Calls, IDs: idsOf(a.parts)}
}

// Items returns the reply as the items of a later request.
func (a *Answer) Items(o Options) []string {
	parts := a.parts
	if wire.Blank(a.Reply.Text) && len(a.Reply.Calls) == 0 {
		// Servers refuse a message that is empty or holds only reasoning.
		parts = []part{o.API.textPart(wire.NoReply)}
	}
	return toStrings(o.API.replyItems(o, parts))
}

// Answers returns the items that follow the reply: the results of all of its calls,
// or of none, and then automatic user turns.
func (a *Answer) Answers(o Options, results []llm.Result, automatic []string) []string {
	var items []jsontext.Value
	if len(results) > 0 {
		for i, call := range a.calls() {
			items = append(items, o.API.result(call, results[i]))
		}
		items = o.API.resultItems(items)
	}
	if len(automatic) > 0 {
		items = append(items, userTurn(o, strings.Join(automatic, paragraph), len(results) > 0)...)
	}
	return toStrings(items)
}

// Ended returns the items of a reply that the proxy ended with words of its own.
// answers are the results of its calls.
func (a *Answer) Ended(o Options, answers []string, words string) []string {
	if len(answers) == 0 && !wire.Blank(a.Reply.Text) {
		return toStrings(o.API.replyItems(o, append(slices.Clip(a.parts), o.API.textPart(paragraph+words))))
	}
	said := toStrings(o.API.replyItems(o, []part{o.API.textPart(words)}))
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
		if !p.isCall() {
			continue
		}
		index++
		if text, ok := args[index]; ok {
			call := *p.call
			call.Args = text
			rewritten.parts[i] = part{raw: withArguments(p.raw, text), call: &call}
		}
	}
	return &rewritten
}

// withArguments puts arguments where a call of any API has its own.
func withArguments(call jsontext.Value, args string) jsontext.Value {
	for _, member := range parse(call).Members() {
		name := string(member.Key)
		switch {
		case name == "function" || name == "custom":
			return with(call, name, withArguments(member.Raw, args))
		case !slices.Contains(argumentMembers, name):
		case member.Kind() == '"':
			return with(call, name, wire.Quote(args))
		default:
			return with(call, name, jsontext.Value(args))
		}
	}
	return with(call, "arguments", wire.Quote(args))
}

// Withheld returns an error result, as yet without text, for each call that is not
// to run, by the call's index.
func (a *Answer) Withheld(api API, run []bool) map[int]string {
	withheld := map[int]string{}
	for i, call := range a.calls() {
		if !run[i] {
			withheld[i] = string(api.result(call, llm.Result{IsError: true}))
		}
	}
	return withheld
}

// Reworded gives a result from [Answer.Withheld] its text.
func Reworded(api API, result, text string) string {
	return string(api.amend(jsontext.Value(result), Amendment{Text: &text}))
}

func (a *Answer) calls() []part {
	return slices.DeleteFunc(slices.Clone(a.parts), func(p part) bool { return !p.isCall() })
}

func toStrings(values []jsontext.Value) []string {
	out := make([]string, len(values))
	for i, value := range values {
		out[i] = string(value)
	}
	return out
}

func toValues(items []string) []jsontext.Value {
	out := make([]jsontext.Value, len(items))
	for i, item := range items {
		out[i] = jsontext.Value(item)
	}
	return out
}
