package dialect

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// Options are what a request says besides its history.
type Options struct {
	API    API
	Model  string
	Stream bool
	Tools  []string
	// MayCall is set if the model may call a tool.
	MayCall bool
	// Fixed is set if a second text would spoil the reply: it is typed, it goes on
	// from a prefill, or it is the answer to a question that needs no tools.
	Fixed bool
	// Previous is the stored response that the history goes on from.
	Previous string
	// Stored is set if the server keeps the response, for a later request to name.
	Stored bool
	// Upkeep is set if the request asks for no answer: it warms a cache, or has the
	// server compact the history.
	Upkeep bool
	// NewIDs has calls whose ids could recur given new ones. See [ForUpstream].
	NewIDs bool

	// lacksUsage is set if the reply will report no usage unless the proxy asks for
	// that, and addsUsage if it does.
	lacksUsage, addsUsage bool
	customTools           []string
	// thinks is set if the model signs its reasoning for the tools that it was shown.
	thinks bool
}

// AskForUsage makes sure that the server on a host reports usage. See [ForUpstream].
func (o *Options) AskForUsage(host string) {
	o.addsUsage = o.lacksUsage && !wire.QuirksOf(host, o.Model).Has(wire.NoStreamOptions)
}

// ForUpstream makes the last changes to a body: the calls that were given new ids get
// the server's own again, and usage is asked for.
func ForUpstream(o Options, body []byte) []byte {
	if o.addsUsage {
		body = with(body, "stream_options", with(parse(body).Get("stream_options").Raw, "include_usage", []byte("true")))
	}
	return withOwnIDs(body)
}

// ErrServerHistory is the error for a request whose turns the proxy never sees.
var ErrServerHistory = errors.New(`with "conversation" or "background", the turns do not pass through the proxy`)

// Request is a client's request. It points into the body that it was read from.
type Request struct {
	Options
	// User is the end user in whose name the client asks, or "".
	User   string
	System string
	Turns  []Turn
	// LastWords is the last text of a prompt that ends the history.
	LastWords string

	body       scan.Value
	historyKey string
	items      []scan.Value
}

// Kind says whose a turn is.
type Kind string

// The kinds of turn.
const (
	Prompt  Kind = "prompt"
	Reply   Kind = "reply"
	Results Kind = "results"
)

// Turn is a user's prompt, a reply, or the results of a reply's calls. What a
// client says in its own name is no turn.
type Turn struct {
	Kind    Kind
	Text    string
	Calls   []llm.Call
	Results []Result
	// IDs are those of its calls, results and items.
	IDs []string
	// Referred is set for a reply that only refers to items which the server holds.
	Referred bool

	// The turn stands in the items from first up to, but not including, end.
	first, end int
}

// Result is a result as the client sent it.
type Result struct {
	ID string // of its call
	// Failed is the error flag, or nil if the API has none.
	Failed *bool

	content scan.Value
	item    int
	block   int // its place in the item's content, or wholeItem
}

const wholeItem = -1

// Spelling returns the result's text as it is written. Results are most of a long
// history, and only the new ones are worth decoding.
func (r Result) Spelling() []byte {
	if r.content.Kind() != '[' {
		return r.content.Raw
	}
	if parts := r.content.Elements(); len(parts) == 1 && parts[0].Has("text") {
		return parts[0].Get("text").Raw
	}
	return wire.Quote(content(r.content))
}

// Unwrapped returns the result without what the client wrapped around it.
func (r Result) Unwrapped() llm.Result {
	if r.Failed == nil {
		return envelope.Unflagged(content(r.content))
	}
	return envelope.Result(llm.Result{Text: content(r.content), IsError: *r.Failed})
}

// Read reads a request's body.
func Read(api API, body []byte) (*Request, error) {
	root := parse(body)
	if root.Kind() != '{' || !bytes.Equal(root.Raw, bytes.TrimSpace(body)) {
		return nil, errors.New("it is not a JSON object")
	}
	r := &Request{body: root}
	r.API = api
	r.Model = root.Get("model").Text()
	r.Stream = isTrue(root.Get("stream"))
	r.User = endUser(root)
	r.addTools(root.Get("tools"))
	if err := api.read(r); err != nil {
		return nil, err
	}
	choice := root.Get("tool_choice")
	r.MayCall = (r.MayCall || len(r.Tools) > 0) && choice.Text() != "none" && choice.Get("type").Text() != "none"
	last := r.last()
	r.Fixed = r.Fixed || !r.MayCall || last != nil && last.Kind == Reply
	if last != nil && last.Kind != Prompt {
		r.LastWords = ""
	}
	return r, nil
}

// endUser joins the names that a request gives its user, since any of them may be
// the one that tells two users apart.
func endUser(body scan.Value) string {
	var names []string
	for _, name := range []scan.Value{body.Get("user"), body.Get("safety_identifier"), body.Get("metadata").Get("user_id")} {
		names = appendID(names, arguments(name))
	}
	return strings.Join(names, "\n")
}

// isTyped reports whether a format asks for more than plain text.
func isTyped(format scan.Value) bool { return given(format) && format.Get("type").Text() != "text" }

// findHistory finds the list of items in the body's member of that name.
func (r *Request) findHistory(key string) error {
	list := r.body.Get(key)
	if list.Kind() != '[' {
		return fmt.Errorf("%q is not a list", key)
	}
	r.historyKey = key
	r.items = list.Elements()
	for i, item := range r.items {
		if item.Kind() != '{' {
			return fmt.Errorf("%s[%d] is not an object", key, i)
		}
	}
	return nil
}

func (r *Request) last() *Turn {
	if len(r.Turns) == 0 {
		return nil
	}
	return &r.Turns[len(r.Turns)-1]
}

func (r *Request) addSystem(text scan.Value) {
	if r.System == "" {
		r.System = content(text)
	}
}

// addPrompt takes the content of a user's message, if the user said anything in it.
func (r *Request) addPrompt(item int, message scan.Value) {
	parts := message.Elements()
	if message.Kind() == '"' {
		parts = []scan.Value{message}
	}
	var texts, media []string
	for _, p := range parts {
		switch kind := p.Get("type").Text(); kind {
		case "tool_result":
		case "", "text", "input_text":
			said, ok := envelope.UserText(cmp.Or(p.Text(), p.Get("text").Text()))
			if ok && !wire.Blank(said) {
				texts = append(texts, said)
			}
		default:
			media = append(media, wire.Placeholder(kind, with(p.Raw, "cache_control", nil)))
		}
	}
	// Where a result cannot hold a picture, clients send it as the user's.
	if last := r.last(); len(texts) == 0 && (len(media) == 0 || last != nil && last.Kind == Results) {
		return
	}
	if len(texts) > 0 {
		r.LastWords = strings.TrimSpace(texts[len(texts)-1])
	}
	r.Turns = append(r.Turns, Turn{Kind: Prompt, Text: strings.Join(append(texts, media...), "\n"), first: item, end: item + 1})
}

// addReply takes the items from first to end as a reply. Some clients write one
// reply as several messages, so it joins a reply that stands directly before it.
func (r *Request) addReply(first, end int, text string, calls []llm.Call) {
	if wire.Blank(text) && len(calls) == 0 {
		return
	}
	last := r.openReply(first, end)
	last.Referred = false
	for _, c := range calls {
		last.IDs = appendID(last.IDs, c.ID)
	}
	if last.Text != "" && text != "" {
		last.Text += paragraph
	}
	last.Text += text
	last.Calls = append(last.Calls, calls...)
}

func (r *Request) openReply(first, end int) *Turn {
	last := r.last()
	if last == nil || last.Kind != Reply || last.end != first {
		r.Turns = append(r.Turns, Turn{Kind: Reply, Referred: true, first: first})
		last = r.last()
	}
	last.end = end
	if r.historyKey == "input" {
		for _, item := range r.items[first:end] {
			last.IDs = appendID(last.IDs, item.Get("id").Text())
		}
	}
	return last
}

func (r *Request) addResult(result Result) {
	last := r.last()
	if last == nil || last.Kind != Results {
		r.Turns = append(r.Turns, Turn{Kind: Results, first: result.item})
		last = r.last()
	}
	last.Results = append(last.Results, result)
	last.IDs = appendID(last.IDs, result.ID)
	last.end = result.item + 1
}
