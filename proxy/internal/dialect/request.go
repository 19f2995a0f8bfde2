package dialect

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// ErrServerHistory is the error for a request whose turns the proxy never sees.
var ErrServerHistory = errors.New(`with "conversation" or "background", the turns do not pass through the proxy`)

// Request is a client's request. It points into the body that it was read from.
type Request struct {
	Options
	// User is the end user in whose name the client asks, or "".
	User   string
	System []string // the text of each system message
	Turns  []Turn
	// Framing holds, in order, all that the client says in its own name: each system
	// message, and each block that it has put into a prompt.
	Framing []string
	// LastWords is the last text of a prompt that ends the history.
	LastWords string

	path  string
	body  scan.Value
	tools []scan.Value // one for each of Tools
	items []scan.Value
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
	// Framed is how much of the request's Framing stands before the turn, or in it.
	Framed int

	// The turn stands in the items from first up to, but not including, end.
	first, end int
}

// Result is a result as the client sent it.
type Result struct {
	part.Part
	// Nth counts the earlier results of its turn that have this ID.
	Nth int

	item  int
	block int // its place in the item's content, or wholeItem
}

const wholeItem = -1

// Spelling returns the result's text as it is written. Results are most of a long
// history, and only the new ones are worth decoding.
func (r Result) Spelling() []byte {
	if r.Body.Kind() != '[' {
		return r.Body.Raw
	}
	if blocks := r.Body.Elements(); len(blocks) == 1 && blocks[0].Has("text") {
		return blocks[0].Get("text").Raw
	}
	return wire.Quote(part.TextOf(r.Body))
}

// Unwrapped returns the result without what the client wrapped around it.
func (r Result) Unwrapped() llm.Result {
	if !r.Flagged {
		return envelope.Unflagged(part.TextOf(r.Body))
	}
	return envelope.Result(llm.Result{Text: part.TextOf(r.Body), IsError: r.Failed})
}

// Read reads the body of a request to a path for which [For] knows an API.
func Read(urlPath string, body []byte) (*Request, error) {
	root := scan.Of(body)
	if root.Kind() != '{' || !bytes.Equal(root.Raw, bytes.TrimSpace(body)) {
		return nil, errors.New("it is not a JSON object")
	}
	r := &Request{path: path.Clean("/" + urlPath), body: root, User: endUser(root)}
	r.Options = Options{API: For(urlPath), Model: root.Get("model").Text(), Stream: root.Get("stream").True()}
	r.addTools(root.Get("tools"))
	r.MayCall = len(r.Tools) > 0
	if err := cmp.Or(r.API.read(r), r.findItems()); err != nil {
		return nil, err
	}
	r.addSystem(part.Content(part.SystemOf(root)))
	r.readTurns()
	choice := root.Get("tool_choice")
	r.MayCall = r.MayCall && choice.Text() != "none" && choice.Get("type").Text() != "none"
	r.Fixed = r.Fixed || !r.MayCall
	if last := r.last(); last != nil && last.Kind != Prompt {
		r.LastWords = ""
	}
	return r, nil
}

// endUser joins the names that a request gives its user, since any of them may be
// the one that tells two users apart.
func endUser(body scan.Value) string {
	var names []string
	for _, name := range []scan.Value{body.Get("user"), body.Get("safety_identifier"), body.Get("metadata").Get("user_id")} {
		names = appendID(names, name.Scalar())
	}
	return strings.Join(names, "\n")
}

// historyIn returns a body's list of items. Responses also takes one prompt in its place.
func (api *API) historyIn(body scan.Value) scan.Value {
	history := body.Get(api.history)
	if history.Kind() == '"' && api == responsesAPI {
		return scan.Of(wire.Array(api.UserItem(history.Text(), nil)))
	}
	return history
}

func (r *Request) findItems() error {
	list := r.API.historyIn(r.body)
	if list.Kind() != '[' && (list.Given() || !r.Upkeep) {
		return fmt.Errorf("%q is not a list", r.API.history)
	}
	r.items = list.Elements()
	if i := slices.IndexFunc(r.items, func(item scan.Value) bool { return item.Kind() != '{' }); i >= 0 {
		return fmt.Errorf("%s[%d] is not an object", r.API.history, i)
	}
	return nil
}
