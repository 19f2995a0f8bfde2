package wire

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/llm"
)

// The texts of turns that exist on the wire alone, where an API wants a turn and
// the history has none. They depend only on what comes before them, so each
// request still starts with the one before.
const (
	GoOn    = "Continue."       // a user's, after an assistant turn that nothing follows
	NoReply = "(no reply)"      // an assistant's, before a user turn that follows no reply
	NoText  = "(empty message)" // in place of a blank user turn or error result
	// OfCall and a call's id open a user's turn that brings the attachments of that
	// call's result, where a result can hold only text.
	OfCall = "The attachments of the result of call "
)

// StandInSignature is what Google documents for a call that Gemini did not make.
const StandInSignature = "skip_thought_signature_validator"

// Turn is a reply whose ids, names and arguments an API accepts.
type Turn struct {
	llm.Message // without a payload that is another API's or server's
	Layout
	// Later holds the messages after the reply and its results.
	Later []llm.Message
}

// A History is a conversation in the items of one API. It encodes each message once, for
// all the requests that hold it.
type History struct {
	Quirks
	System string
	Tools  JSON
	// Sent holds the ids of the items or blocks that a codec has sent back.
	Sent map[string]bool
	// Provisional is set by a codec whose items could change with a further message.
	// The history then serves only one request.
	Provisional bool

	codec      Codec
	manners    Manners
	origin     string
	specs      []llm.ToolSpec
	read       int // messages so far
	items      []JSON
	callIDs    map[string]bool
	modelsTurn bool
	err        error // from making the items compact
}

// NewHistory starts a history. Of the settings it keeps the quirks and the origin.
func NewHistory(codec Codec, s Settings, system string, specs []llm.ToolSpec) (*History, error) {
	h := &History{Quirks: s.Quirks, System: system, Sent: map[string]bool{}, codec: codec, manners: codec.Manners(), origin: s.Origin, specs: specs, callIDs: map[string]bool{}}
	err := checkSchemas(specs)
	if err == nil && len(specs) > 0 {
		h.Tools, err = Compact(codec.Tools(specs))
	}
	return h, err
}

// Extend encodes what messages has gained since the last call. It fails if calls and
// results do not pair up, after which h is of no more use.
func (h *History) Extend(messages []llm.Message) error {
	for h.read < len(messages) {
		m, later := messages[h.read], messages[h.read+1:]
		if err := checkMessage(m, later); err != nil {
			return fmt.Errorf("message %d of the history %w", h.read+1, err)
		}
		h.read++
		switch {
		case m.Role == llm.User:
			h.user(m.Text, m.Attachments)
		case len(m.Calls) == 0:
			h.reply(m, nil, later)
		default:
			h.reply(m, later[0].Results, later[1:])
			h.read++
		}
	}
	return h.err
}

func checkMessage(m llm.Message, later []llm.Message) error {
	attachments := m.Attachments
	switch {
	case m.Role == llm.User:
	case m.Role == llm.Tool:
		return errors.New("holds results, but follows no call")
	case m.Role != llm.Assistant:
		return fmt.Errorf("has the unknown role %q", m.Role)
	case len(m.Attachments) > 0:
		return errors.New("has attachments, but is not the user's")
	case len(m.Calls) == 0:
	case len(later) == 0 || later[0].Role != llm.Tool || len(later[0].Results) != len(m.Calls):
		return errors.New("is not followed by one result for each of its calls")
	default:
		for _, r := range later[0].Results {
			attachments = slices.Concat(attachments, r.Attachments())
		}
	}
	for _, a := range attachments {
		if err := a.Check(); err != nil {
			return fmt.Errorf("cannot be sent: %w", err)
		}
	}
	return nil
}

func (h *History) user(text string, attachments []llm.Attachment) {
	if Blank(text) && len(attachments) == 0 {
		text = NoText
	}
	if h.manners.Alternates && h.modelsTurn {
		h.reply(llm.Message{Text: NoReply}, nil, nil)
	}
	h.add(h.codec.UserItem(text, attachments))
	h.modelsTurn = true
}

// reply adds a reply with its results, unless it says nothing.
func (h *History) reply(m llm.Message, results []llm.Result, later []llm.Message) {
	if Blank(m.Text) && len(m.Calls) == 0 && !h.manners.Pauses {
		return
	}
	var calls []llm.Call
	var ids []string
	for _, c := range m.Calls {
		id := h.callID(c.ID)
		ids = append(ids, id)
		if id != c.ID && h.manners.ValidID == nil {
			id = ""
		}
		calls = append(calls, llm.Call{ID: id, Name: callName(c.Name, h.specs), Args: Arguments(c.Args), Payload: h.Own(c.Payload)})
	}
	m = llm.Message{Text: m.Text, Calls: calls, Payload: h.Own(m.Payload)}
	t := Turn{m, LayoutOf(m), later}
	answers := h.answers(t, results)
	items := h.codec.Reply(h, t)
	if len(items) == 0 {
		return
	}
	if !h.modelsTurn {
		h.user(GoOn, nil)
	}
	h.add(append(items, answers...)...)
	h.modelsTurn = len(calls) > 0 || t.Paused && h.manners.Pauses
	for i, r := range results {
		if h.manners.TextOnly && len(r.Attachments()) > 0 {
			h.user(OfCall+ids[i], r.Attachments())
		}
	}
}

// answers returns the items of a turn's results.
func (h *History) answers(t Turn, results []llm.Result) (answers []JSON) {
	for _, p := range t.Pieces {
		if p.IsCall {
			answers = append(answers, h.codec.Result(Part{Raw: p.Fields, Call: &p.Call}, results[len(answers)]))
		}
	}
	if h.manners.ResultsIn != "" && answers != nil {
		return []JSON{Format(h.manners.ResultsIn, Array(answers...))}
	}
	return answers
}

// Own returns a payload, or nil if it is another API's or server's.
func (h *History) Own(p *llm.Payload) *llm.Payload {
	if p == nil || p.API != h.codec.Name() || p.Origin != "" && p.Origin != h.origin {
		return nil
	}
	return p
}

func (h *History) add(items ...JSON) {
	for _, item := range items {
		item, err := Compact(item)
		h.err = cmp.Or(h.err, err)
		if last := len(h.items) - 1; last >= 0 && h.manners.Join != nil {
			if joined := h.manners.Join(h.items[last], item); joined != nil {
				h.items[last] = joined
				continue
			}
		}
		h.items = append(h.items, item)
		// The run only grows at its end, so a request that holds it stays whole while it is sent.
		if len(h.items) > 1+KeptApart {
			h.items[0] = append(append(h.items[0], ','), h.items[1]...)
			h.items = slices.Delete(h.items, 1, 2)
		}
	}
}

// KeptApart is how many of a history's last items a codec can still edit. Those before them
// are one run with commas between them, so that a request has few parts however long it is.
const KeptApart = 4

// Items returns a new list of the items, after those given. The model is due to speak at
// its end, since newer models reject a prefill.
func (h *History) Items(first ...JSON) []JSON {
	items := slices.Concat(first, h.items)
	if !h.modelsTurn {
		items = append(items, h.codec.UserItem(GoOn, nil))
	}
	return items
}
