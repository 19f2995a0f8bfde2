package wire

import (
	"crypto/sha256"
	"fmt"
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
)

// Turn is a user's text, or an assistant's reply together with its results.
type Turn struct {
	Role    llm.Role
	Text    string
	Calls   []Call
	Payload *llm.Payload // nil if it is another API's
}

// Call is a call whose id, name and arguments an API accepts, with its result.
type Call struct {
	llm.Call
	Result llm.Result
}

// Turns prepares a history for the API named api, which accepts the ids for
// which validID holds. It fails if calls and results do not pair up.
func Turns(req llm.Request, api, origin string, validID func(string) bool) ([]Turn, error) {
	history := req.Messages
	turns := make([]Turn, 0, len(history))
	ids := callIDs{valid: validID, used: map[string]bool{}}
	for i := 0; i < len(history); i++ {
		m := history[i]
		switch m.Role {
		case llm.User:
			if Blank(m.Text) {
				m.Text = NoText
			}
			turns = append(turns, Turn{Role: llm.User, Text: m.Text})
			continue
		case llm.Assistant:
		case llm.Tool:
			return nil, fmt.Errorf("message %d of the history holds results, but follows no call", i+1)
		default:
			return nil, fmt.Errorf("message %d of the history has the unknown role %q", i+1, m.Role)
		}
		turn := Turn{Role: llm.Assistant, Text: m.Text, Payload: own(m.Payload, api, origin)}
		if len(m.Calls) > 0 {
			if i++; i == len(history) || history[i].Role != llm.Tool || len(history[i].Results) != len(m.Calls) {
				return nil, fmt.Errorf("message %d of the history is not followed by one result for each of its calls", i)
			}
		}
		for j, c := range m.Calls {
			c = llm.Call{ID: ids.next(c.ID), Name: callName(c.Name, req.Tools), Args: Arguments(c.Args), Payload: own(c.Payload, api, origin)}
			turn.Calls = append(turn.Calls, Call{c, history[i].Results[j]})
		}
		turns = append(turns, turn)
	}
	return turns, nil
}

// Blank reports whether s has nothing but white space, as Go, Python or
// JavaScript knows it.
func Blank(s string) bool { return strings.TrimLeftFunc(s, IsSpace) == "" }

// IsSpace is the white space of [Blank].
func IsSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f || r == '\ufeff' }

func own(p *llm.Payload, api, origin string) *llm.Payload {
	if p == nil || p.API != api || p.Origin != "" && p.Origin != origin {
		return nil
	}
	return p
}

type callIDs struct {
	valid func(string) bool
	used  map[string]bool
}

// next keeps the provider's id if it can. Otherwise it derives nine
// alphanumerics, which suit every vendor, from the calls that came before.
func (ids callIDs) next(id string) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if id == "" || ids.used[id] || !utf8.ValidString(id) || strings.ContainsRune(id, utf8.RuneError) || !ids.valid(id) {
		for id = strconv.Itoa(len(ids.used)); ; {
			sum := sha256.Sum256([]byte(id))
			for i := range 9 {
				sum[i] = alphabet[int(sum[i])%len(alphabet)]
			}
			if id = string(sum[:9]); !ids.used[id] {
				break
			}
		}
	}
	ids.used[id] = true
	return id
}

// IsName reports whether s is 1 to 64 of A-Z, a-z, 0-9, _ and -.
func IsName(s string) bool {
	return s != "" && len(s) <= 64 && !strings.ContainsFunc(s, func(r rune) bool { return !nameRune(r) })
}

func nameRune(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' || r == '-'
}

func callName(name string, tools []llm.ToolSpec) string {
	if name == "" {
		return "unnamed"
	}
	// A server that took a tool's odd name takes calls to it, too.
	if IsName(name) || slices.ContainsFunc(tools, func(t llm.ToolSpec) bool { return t.Name == name }) {
		return name
	}
	name = strings.Map(func(r rune) rune {
		if nameRune(r) {
			return r
		}
		return '_'
	}, name)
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
		dec := jsontext.NewDecoder(strings.NewReader(args), Lenient)
		for _, err := dec.ReadToken(); err == nil; _, err = dec.ReadToken() {
			if dec.StackDepth() > maxDepth {
				return "{}"
			}
		}
	}
	return args
}
