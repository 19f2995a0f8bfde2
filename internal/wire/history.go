package wire

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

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

// Turn is a user's text, or an assistant's reply together with its results.
type Turn struct {
	Role        llm.Role
	Text        string // is blank for a user only beside attachments
	Attachments []llm.Attachment
	Calls       []Call
	Payload     *llm.Payload // nil if it is another API's or server's
}

// Call is a call whose id, name and arguments an API accepts, with its result.
type Call struct {
	llm.Call
	Result llm.Result
	// derived is set if the id is not the provider's.
	derived bool
}

// OwnID returns the id, or "" if it was derived, for an API whose calls need none.
func (c Call) OwnID() string {
	if c.derived {
		return ""
	}
	return c.ID
}

// A History makes turns of a conversation's messages, as it grows.
type History struct {
	api, origin string
	tools       []llm.ToolSpec
	validID     func(string) bool
	usedIDs     map[string]bool
	read        int // messages so far
}

// NewHistory starts a history for the API named api, which accepts the ids for
// which validID holds. origin is that of the payloads that go back.
func NewHistory(api, origin string, tools []llm.ToolSpec, validID func(string) bool) *History {
	return &History{api: api, origin: origin, tools: tools, validID: validID, usedIDs: map[string]bool{}}
}

// Turns returns the turns that messages has gained since the last call. It fails
// if calls and results do not pair up, after which h is of no more use.
func (h *History) Turns(messages []llm.Message) ([]Turn, error) {
	var turns []Turn
	for h.read < len(messages) {
		turn, err := h.next(messages[h.read:])
		if err != nil {
			return nil, fmt.Errorf("message %d of the history %w", h.read+1, err)
		}
		turns = append(turns, turn)
		h.read++
		if len(turn.Calls) > 0 {
			h.read++ // for the results
		}
	}
	return turns, nil
}

func (h *History) next(rest []llm.Message) (Turn, error) {
	m := rest[0]
	switch {
	case m.Role == llm.User && Blank(m.Text) && len(m.Attachments) == 0:
		return Turn{Role: llm.User, Text: NoText}, nil
	case m.Role == llm.User:
		return Turn{Role: llm.User, Text: m.Text, Attachments: m.Attachments}, checkAttachments(m.Attachments)
	case m.Role == llm.Tool:
		return Turn{}, errors.New("holds results, but follows no call")
	case m.Role != llm.Assistant:
		return Turn{}, fmt.Errorf("has the unknown role %q", m.Role)
	case len(m.Attachments) > 0:
		return Turn{}, errors.New("has attachments, but is not the user's")
	case len(m.Calls) > 0 && (len(rest) == 1 || rest[1].Role != llm.Tool || len(rest[1].Results) != len(m.Calls)):
		return Turn{}, errors.New("is not followed by one result for each of its calls")
	}
	turn := Turn{Role: llm.Assistant, Text: m.Text, Payload: h.own(m.Payload)}
	for i, c := range m.Calls {
		result := rest[1].Results[i]
		if err := checkAttachments(result.Attachments()); err != nil {
			return Turn{}, err
		}
		c = llm.Call{ID: h.callID(c.ID), Name: callName(c.Name, h.tools), Args: Arguments(c.Args), Payload: h.own(c.Payload)}
		turn.Calls = append(turn.Calls, Call{c, result, c.ID != m.Calls[i].ID})
	}
	return turn, nil
}

func checkAttachments(attachments []llm.Attachment) error {
	for _, a := range attachments {
		if err := a.Check(); err != nil {
			return fmt.Errorf("cannot be sent: %w", err)
		}
	}
	return nil
}

// Blank reports whether s has nothing but white space, as Go, Python or
// JavaScript knows it.
func Blank(s string) bool { return strings.TrimLeftFunc(s, IsSpace) == "" }

// IsSpace is the white space of [Blank].
func IsSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f || r == '\ufeff' }

func (h *History) own(p *llm.Payload) *llm.Payload {
	if p == nil || p.API != h.api || p.Origin != "" && p.Origin != h.origin {
		return nil
	}
	return p
}

// callID keeps the provider's id if it can. Otherwise it derives nine
// alphanumerics, which suit every vendor, from the calls that came before.
func (h *History) callID(id string) string {
	if id == "" || h.usedIDs[id] || strings.ContainsRune(id, utf8.RuneError) || !h.validID(id) {
		id = derivedID(strconv.Itoa(len(h.usedIDs)))
	}
	for h.usedIDs[id] {
		id = derivedID(id)
	}
	h.usedIDs[id] = true
	return id
}

func derivedID(seed string) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	sum := sha256.Sum256([]byte(seed))
	id := sum[:9]
	for i, b := range id {
		id[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(id)
}

// notInNames matches what a name or an id cannot hold.
var notInNames = regexp.MustCompile(`[^\w-]`)

// IsName reports whether s is 1 to 64 of A-Z, a-z, 0-9, _ and -.
func IsName(s string) bool { return s != "" && len(s) <= 64 && !notInNames.MatchString(s) }

func callName(name string, tools []llm.ToolSpec) string {
	if name == "" {
		return "unnamed"
	}
	// A server that took a tool's odd name takes calls to it, too.
	if IsName(name) || slices.ContainsFunc(tools, func(t llm.ToolSpec) bool { return t.Name == name }) {
		return name
	}
	name = notInNames.ReplaceAllString(name, "_")
	return name[:min(len(name), 64)]
}

// maxDepth is below the nesting at which servers' JSON parsers give up.
const maxDepth = 100

// Arguments returns args as they were written if they are a JSON object that
// servers can parse, and otherwise {}.
func Arguments(args string) string {
	if !utf8.ValidString(args) {
		args = string([]rune(args)) // as a journal would have it
	}
	value := jsontext.Value(args)
	if value.Kind() != '{' || !value.IsValid(jsontext.AllowDuplicateNames(true)) {
		return "{}"
	}
	if strings.Count(args, "{")+strings.Count(args, "[") > maxDepth {
		dec := jsontext.NewDecoder(strings.NewReader(args), lenient)
		for _, err := dec.ReadToken(); err == nil; _, err = dec.ReadToken() {
			if dec.StackDepth() > maxDepth {
				return "{}"
			}
		}
	}
	return args
}
