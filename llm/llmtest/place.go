package llmtest

import (
	"errors"
	"strings"

	"github.com/agentfsm/agentfsm/llm"
)

// place finds where in a script a request stands, from the request itself.
type place struct {
	turns []Turn
	// retries counts the retried errors served in a row, by request. A retry
	// repeats its request, so this is the one thing that no request tells.
	retries map[requestKey]int
}

type requestKey struct {
	turn    int
	prompts string
}

func newPlace(turns []Turn) *place { return &place{turns: turns, retries: map[requestKey]int{}} }

func (p *place) answer(req llm.Request) Turn {
	key := requestKey{p.shown(p.sinceRestart(req)), prompts(req)}
	i := key.turn + p.retries[key]
	if i < len(p.turns) && p.turns[i].retried() {
		p.retries[key]++
	} else {
		delete(p.retries, key)
	}
	return p.turns[min(i, len(p.turns)-1)]
}

// sinceRestart returns the turn at which the history begins, and that history. A
// restart takes replies out of it, and seeds its requests with the number of replies
// so far, so the script can go on from there and need not begin again.
func (p *place) sinceRestart(req llm.Request) (int, []llm.Message) {
	prompt := len(req.Messages) - 1
	for prompt > 0 && (req.Messages[prompt].Role != llm.User || req.Messages[prompt].Automatic) {
		prompt--
	}
	if req.Settings.Seed == nil || prompt+1 >= len(req.Messages) || !req.Messages[prompt+1].Automatic {
		return 0, req.Messages
	}
	next := 0
	for replies := int64(0); replies < *req.Settings.Seed && next < len(p.turns); next++ {
		if p.turns[next].Err == nil {
			replies++
		}
	}
	return next, req.Messages[prompt+1:]
}

// shown returns the first turn from next on of which the history shows no trace. A
// reply leaves an assistant message. An error or a blank reply leaves only the user
// turn that follows it.
func (p *place) shown(next int, history []llm.Message) int {
	due := 1 // user turns that would come here anyway
	for _, m := range history {
		switch {
		case m.Role == llm.Assistant:
			for next < len(p.turns) && p.turns[next].silent() {
				next++
			}
			due = 1
			if len(m.Calls) > 0 || next < len(p.turns) && p.turns[next].Reply.Stop == llm.Paused {
				due = 0
			}
			next++
		case m.Role != llm.User:
		case due > 0:
			due--
		default:
			for next < len(p.turns) && p.turns[next].retried() {
				next++
			}
			if next < len(p.turns) && p.turns[next].silent() {
				next++
			}
		}
	}
	return next
}

// prompts tells conversations apart. It leaves results out, which compaction
// changes between retries.
func prompts(req llm.Request) string {
	texts := []string{req.System}
	for _, m := range req.Messages {
		if m.Role == llm.User {
			texts = append(texts, m.Text)
		}
	}
	return strings.Join(texts, "\x00")
}

// silent reports whether t leaves no message in the history.
func (t Turn) silent() bool {
	r := t.Reply
	return t.Err != nil || blank(r.Text) && (len(r.Calls) == 0 || r.Stop == llm.Refusal)
}

// retried reports whether a run answers t with no new message.
func (t Turn) retried() bool {
	if e, ok := errors.AsType[*llm.Error](t.Err); ok {
		return e.Class == llm.Transient || e.Class == llm.ContextFull
	}
	return t.silent() && t.Reply.Stop == llm.Paused
}
