package dialect

import (
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/messages"
	"github.com/agentfsm/agentfsm/internal/wire/part"
)

// Patch is how the model's view of a turn differs from the client's. It is kept
// in journals, and holds JSON as strings so that the bytes never change.
type Patch struct {
	// Items stand in place of a reply that the proxy put together.
	Items []string `json:"items,omitempty"`
	// Amendments change the client's results.
	Amendments []Amendment `json:"amendments,omitempty"`
	// Insertions answer the calls that the client never got.
	Insertions []Insertion `json:"insertions,omitempty"`
	// After holds automatic user turns, which follow the turn.
	After []string `json:"after,omitempty"`
}

// Amendment changes the Nth result, from 0, among those of a turn that have this ID.
type Amendment struct {
	ID     string  `json:"id,omitempty"`
	Nth    int     `json:"nth,omitempty"`
	Text   *string `json:"text,omitempty"` // in place of the result's
	Notice string  `json:"notice,omitempty"`
}

// Insertion is a result that has Before of the client's results before it.
type Insertion struct {
	Before int    `json:"before,omitempty"`
	Result string `json:"result"`
}

// IsZero reports whether p changes nothing.
func (p Patch) IsZero() bool {
	return len(p.Items)+len(p.Amendments)+len(p.Insertions)+len(p.After) == 0
}

// slot is the place of one item, or of one block in an item, while it is edited.
type slot struct {
	before []wire.JSON
	value  wire.JSON // nil if it is taken out
	after  []wire.JSON
	// blocks holds the item's content, once that is edited.
	blocks []slot
}

// contentKey returns the name of the member that holds an item's blocks.
func contentKey(item wire.JSON) string {
	if wire.Get(item, "parts").Given() {
		return "parts"
	}
	return "content"
}

func flatten(slots []slot) []wire.JSON {
	out := make([]wire.JSON, 0, len(slots))
	for _, s := range slots {
		out = append(out, s.before...)
		switch {
		case s.value == nil:
		case s.blocks != nil:
			out = append(out, wire.With(s.value, contentKey(s.value), wire.Array(flatten(s.blocks)...)))
		default:
			out = append(out, s.value)
		}
		out = append(out, s.after...)
	}
	return out
}

// open returns the blocks of an item's content.
func (s *slot) open() []slot {
	if s.blocks != nil {
		return s.blocks
	}
	old := wire.Get(s.value, contentKey(s.value))
	if old.Kind() == '"' {
		old = scan.Of(messages.TextBlock(old.Text()))
	}
	for _, block := range old.List() {
		s.blocks = append(s.blocks, slot{value: block.Raw})
	}
	return s.blocks
}

// Patched returns the body with a patch applied to each turn, or nil if no patch
// changes anything.
func (r *Request) Patched(patches []Patch) []byte {
	if !slices.ContainsFunc(patches, func(p Patch) bool { return !p.IsZero() }) {
		return nil
	}
	items := make([]slot, len(r.items))
	for i, item := range r.items {
		items[i].value = item.Raw
	}
	for i, patch := range patches {
		turn := &r.Turns[i]
		if len(patch.Items) > 0 {
			clear(items[turn.first:turn.end])
			items[turn.first].before = convert[wire.JSON](patch.Items)
		}
		r.editResults(items, turn.Results, patch)
		if r.optionalIDs && i > 0 && len(patches[i-1].Items) > 0 {
			answerCalls(items, turn.Results, patches[i-1].Items, patch.Insertions)
		}
		if len(patch.After) > 0 {
			r.follow(&items[turn.end-1], turn.Kind, strings.Join(patch.After, paragraph))
		}
	}
	return wire.With(r.body.Raw, r.historyKey, wire.Array(flatten(items)...))
}

func (r *Request) editResults(items []slot, results []Result, patch Patch) {
	if len(results) == 0 {
		return
	}
	for _, a := range patch.Amendments {
		same := slices.DeleteFunc(slices.Clone(results), func(result Result) bool { return result.ID != a.ID })
		if a.Nth >= 0 && a.Nth < len(same) {
			s := same[a.Nth].slotIn(items)
			amended := r.API.amend(s.value, a)
			s.value = amended[0]
			s.after = append(s.after, amended[1:]...)
		}
	}
	for _, in := range patch.Insertions {
		if in.Before >= 0 && in.Before < len(results) {
			s := results[in.Before].slotIn(items)
			s.before = append(s.before, wire.JSON(in.Result))
		} else {
			s := results[len(results)-1].slotIn(items)
			s.after = append(s.after, wire.JSON(in.Result))
		}
	}
}

func (r Result) slotIn(items []slot) *slot {
	if r.block == wholeItem {
		return &items[r.item]
	}
	return &items[r.item].open()[r.block]
}

// answerCalls gives results the ids of the calls in the reply that has been put before
// them. The client may have dropped those ids, or have made up its own.
func answerCalls(items []slot, results []Result, reply []string, inserted []Insertion) {
	var calls, answers []part.Key
	for _, c := range wire.CallsIn(new(part.Reader).Read(scan.Of([]byte(reply[len(reply)-1]))).Parts) {
		// The proxy has answered some calls itself.
		if c.ID == "" || !slices.ContainsFunc(inserted, func(in Insertion) bool { return strings.Contains(in.Result, string(wire.Quote(c.ID))) }) {
			calls = append(calls, part.Key{ID: c.ID, Name: c.Name})
		}
	}
	for _, r := range results {
		answers = append(answers, part.Key{ID: r.ID, Name: r.Name})
	}
	for i, call := range part.Pair(calls, answers) {
		if call != part.Unpaired && calls[call].ID != results[i].ID {
			s := results[i].slotIn(items)
			s.value = withID(s.value, calls[call].ID)
		}
	}
}

// follow puts a user turn after an item. Messages, and many servers of Chat
// Completions, want the roles to take turns, so there the text joins a message that
// is the user's already.
func (r *Request) follow(item *slot, kind Kind, text string) {
	switch {
	case r.API == messagesAPI{} && kind != Reply:
		item.blocks = append(item.open(), slot{value: messages.TextBlock(text)})
	case alternates(r.API) && kind == Prompt:
		item.value = amendText(item.value, "content", "text", Amendment{Notice: text})
	default:
		item.after = append(item.after, userTurn(r.Options, text, kind == Results)...)
	}
}

// userTurn returns the items of an automatic user turn. Some servers of Chat
// Completions let only the assistant speak after a tool.
func userTurn(o Options, text string, afterResults bool) []wire.JSON {
	var items []wire.JSON
	if afterResults && alternates(o.API) {
		items = o.API.replyItems(o, []wire.Part{o.API.textPart(wire.NoReply)})
	}
	return append(items, o.API.UserItem(text, nil))
}

func alternates(api API) bool { return api == chatAPI{} || api == ollamaAPI{} }

// WithPrevious returns a body that goes on from another stored response, with items
// before its own.
func WithPrevious(body []byte, id string, items []string) []byte {
	history := wire.Array(convert[wire.JSON](slices.Concat(items, Input(body)))...)
	if thread := wire.Get(body, "thread"); thread.Given() {
		return wire.With(wire.With(body, "messages", history), "thread", wire.With(thread.Raw, "previous_message_id", wire.Quote(id)))
	}
	if len(items) > 0 {
		body = wire.With(body, "input", history)
	}
	return wire.With(body, "previous_response_id", wire.Quote(id))
}

// Input returns the items of a body that goes on from a stored response.
func Input(body []byte) []string {
	input := scan.Of(body).Either("input", "messages")
	if input.Kind() == '"' {
		return []string{string(responsesAPI{}.UserItem(input.Text(), nil))}
	}
	return convert[string](wire.Elements(input))
}

// Extended returns a body with more items at the end of its history.
func Extended(api API, body []byte, items []string) ([]byte, error) {
	r, err := Read(api, body)
	if err != nil {
		return nil, err
	}
	var history []wire.JSON
	for _, item := range r.items {
		history = append(history, item.Raw)
	}
	return wire.With(r.body.Raw, r.historyKey, wire.Array(append(history, convert[wire.JSON](items)...)...)), nil
}
