package dialect

import (
	"bytes"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/messages"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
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

// Patched returns the body with a patch applied to each turn, or nil if no patch
// changes anything.
func (r *Request) Patched(patches []Patch) []byte {
	if !slices.ContainsFunc(patches, func(p Patch) bool { return !p.IsZero() }) {
		return nil
	}
	// Any number of items can come to stand in the place of one.
	places := make([][]wire.JSON, len(r.items))
	for i, item := range r.items {
		places[i] = []wire.JSON{item.Raw}
	}
	for i, patch := range patches {
		turn := &r.Turns[i]
		if len(patch.Items) > 0 {
			clear(places[turn.first:turn.end])
			places[turn.end-1] = convert[wire.JSON](patch.Items)
		}
		var ids map[int]string
		if r.API.optionalIDs && i > 0 && len(patches[i-1].Items) > 0 {
			ids = callIDs(turn.Results, patches[i-1].Items, patch.Insertions)
		}
		// The later results go first, so that the earlier ones stay where they were found.
		for n, result := range slices.Backward(turn.Results) {
			if edited := r.edited(turn.Results, n, patch, ids); result.block == wholeItem {
				places[result.item] = edited
			} else if len(edited) > 1 || !bytes.Equal(edited[0], result.Raw) {
				places[result.item][0] = withBlocks(places[result.item][0], func(old []wire.JSON) []wire.JSON {
					return slices.Replace(old, result.block, result.block+1, edited...)
				})
			}
		}
		if len(patch.After) > 0 {
			places[turn.end-1] = r.followed(places[turn.end-1], turn.Kind, strings.Join(patch.After, paragraph))
		}
	}
	return wire.With(r.body.Raw, r.API.history, wire.Array(slices.Concat(places...)...))
}

// edited returns what stands in the place of the result at n.
func (r *Request) edited(results []Result, n int, patch Patch, ids map[int]string) []wire.JSON {
	edited := []wire.JSON{results[n].Raw}
	for _, a := range patch.Amendments {
		if a.ID == results[n].ID && a.Nth == results[n].Nth {
			edited = r.API.amend(results[n].Raw, a)
		}
	}
	if id, ok := ids[n]; ok {
		edited[0] = withID(edited[0], id)
	}
	var before []wire.JSON
	for _, in := range patch.Insertions {
		if in.Before == n {
			before = append(before, wire.JSON(in.Result))
		} else if in.Before > n && n == len(results)-1 {
			edited = append(edited, wire.JSON(in.Result))
		}
	}
	return append(before, edited...)
}

// withBlocks returns an item with the blocks of its content changed.
func withBlocks(item wire.JSON, change func([]wire.JSON) []wire.JSON) wire.JSON {
	// An item can have both of these members, and then the later one is read unless it is empty.
	var content scan.Value
	for member := range scan.Of(item).Each {
		if key := string(member.Key); (key == "content" || key == "parts") && member.Given() && len(member.Raw) > len("[]") {
			content = member
		}
	}
	if content.Kind() == '"' {
		content.Raw = messages.TextBlock(content.Text())
	}
	var blocks []wire.JSON
	for _, block := range scan.Of(content.Raw).List() {
		blocks = append(blocks, block.Raw)
	}
	return wire.With(item, string(content.Key), wire.Array(change(blocks)...))
}

// callIDs returns the ids that results need, by their place, to answer the calls in the reply
// that has been put before them. The client may have dropped those ids, or have made up its own.
func callIDs(results []Result, reply []string, inserted []Insertion) map[int]string {
	calls := wire.CallsIn(new(part.Reader).Read(scan.Of([]byte(reply[len(reply)-1]))).Parts)
	// The proxy has answered some calls itself.
	answered := func(i int) bool {
		return calls[i].ID != "" && slices.ContainsFunc(inserted, func(in Insertion) bool { return strings.Contains(in.Result, string(wire.Quote(calls[i].ID))) })
	}
	ids := map[int]string{}
	for call, n := range Pair(calls, results, answered) {
		if calls[call].ID != results[n].ID {
			ids[n] = calls[call].ID
		}
	}
	return ids
}

// Pair returns, for the index of each call that the client got, the place of its result.
func Pair(calls []llm.Call, results []Result, withheld func(index int) bool) map[int]int {
	var indexes []int
	var asked, answers []part.Key
	for i, call := range calls {
		if !withheld(i) {
			indexes = append(indexes, i)
			asked = append(asked, part.Key{ID: call.ID, Name: call.Name})
		}
	}
	for _, r := range results {
		answers = append(answers, part.Key{ID: r.ID, Name: r.Name})
	}
	pairs := map[int]int{}
	for place, call := range part.Pair(asked, answers) {
		if call != part.Unpaired {
			pairs[indexes[call]] = place
		}
	}
	return pairs
}

// followed puts a user turn after some items. Messages, and many servers of Chat
// Completions, want the roles to take turns, so there the text joins a message that
// is the user's already.
func (r *Request) followed(items []wire.JSON, kind Kind, text string) []wire.JSON {
	switch last := &items[len(items)-1]; {
	case r.API == messagesAPI && kind != Reply:
		*last = withBlocks(*last, func(old []wire.JSON) []wire.JSON { return append(old, messages.TextBlock(text)) })
	case r.API.alternates && kind == Prompt:
		*last = amendText(*last, "content", "text", Amendment{Notice: text})
	default:
		items = append(items, r.userTurn(text, kind == Results)...)
	}
	return items
}

// userTurn returns the items of an automatic user turn. Some servers of Chat
// Completions let only the assistant speak after a tool.
func (o Options) userTurn(text string, afterResults bool) (items []wire.JSON) {
	if afterResults && o.API.alternates {
		items = convert[wire.JSON](o.Said(wire.NoReply))
	}
	return append(items, o.API.UserItem(text, nil))
}

// Items returns those of a body's history.
func (api *API) Items(body []byte) []string {
	return convert[string](wire.Elements(api.historyIn(scan.Of(body))))
}

// Extended returns a body with more items before and after its own.
func (api *API) Extended(body []byte, before, after []string) []byte {
	if len(before)+len(after) == 0 {
		return body
	}
	return wire.With(body, api.history, wire.Array(convert[wire.JSON](slices.Concat(before, api.Items(body), after))...))
}

// WithPrevious returns a body that goes on from another stored response.
func WithPrevious(body []byte, id string) []byte {
	if thread := wire.Get(body, "thread"); thread.Given() {
		return wire.With(body, "thread", wire.With(thread.Raw, "previous_message_id", wire.Quote(id)))
	}
	return wire.With(body, "previous_response_id", wire.Quote(id))
}
