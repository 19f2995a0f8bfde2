package track

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/states"
)

// The keys of the proxy's notes in a record.
const (
	turnNote  = "proxy.turn"  // a [note], on the last record of a turn
	setupNote = "proxy.setup" // a hash of what was configured
)

// note ties a record to the client's history.
type note struct {
	Mark   string `json:"mark"`
	Anchor string `json:"anchor,omitempty"`
	extras
}

// extras are what few turns have.
type extras struct {
	Patch dialect.Patch `json:"patch,omitzero"`
	// Withheld holds a result for each call of a reply that the client did not get,
	// by the call's index from 0.
	Withheld map[int]string `json:"withheld,omitempty"`

	// Alias is a second key of this place: the stored response that the client was
	// given, or the session that is being compacted.
	Alias string `json:"alias,omitempty"`
	// LastResponse is the stored response that holds all of a joined reply.
	LastResponse string `json:"last_response,omitempty"`
	// Unsent holds the items that have to follow that response, and that the server lacks.
	Unsent []string `json:"unsent,omitempty"`

	Compaction compaction `json:"compaction,omitempty"`
}

// noExtras is shared by the places that have none, which keeps a long run small.
var noExtras = new(extras)

// compaction says what part a record has in the client's compaction of its history.
type compaction string

const (
	askedAtWork  compaction = "asked_at_work" // for a summary, in the middle of a task
	askedAtRest  compaction = "asked_at_rest" // for a summary, between two prompts
	wentOnAfresh compaction = "went_on"       // with the summary for its history
)

// place is a note, and the number of records up to it.
type place struct {
	Mark, Anchor string
	*extras
	count int
}

// state is a run as far as some record. It holds none of the conversation's text
// but that of the open step. Once a branch has a state, it is only read.
type state struct {
	machine *fsm.Machine
	count   int // of records
	setup   string
	places  []place
	// step holds the records since the latest prompt or reply, until their turn is over.
	step []fsm.Record
	// halt is a guard's end of the run, which stands until the next prompt.
	halt *fsm.Error
	// resumed leaves the time before the next record out of the budget.
	resumed bool
}

func (s *state) clone() *state {
	copied := *s
	copied.machine = s.machine.Clone()
	copied.places = slices.Clip(s.places)
	copied.step = slices.Clip(s.step)
	return &copied
}

// replay returns the state after records.
func replay(records []fsm.Record, own []guards.Guard) (*state, error) {
	s := &state{machine: fsm.NewMachine(own...)}
	for _, rec := range records {
		if err := s.machine.Apply(rec); err != nil {
			return nil, err
		}
		s.follow(rec)
		if text, ok := rec.Notes[turnNote]; ok {
			var n note
			if err := json.Unmarshal([]byte(text), &n); err != nil {
				return nil, fmt.Errorf("record %d: the note %s is damaged: %w", rec.Seq, turnNote, err)
			}
			s.endTurn(n)
		}
	}
	return s, nil
}

// follow takes in a record that the machine has applied.
func (s *state) follow(rec fsm.Record) {
	s.count = rec.Seq
	switch rec.Kind {
	case fsm.EventConfigure:
		s.setup = rec.Notes[setupNote]
	case fsm.EventPrompt:
		s.halt = nil
		s.step = []fsm.Record{rec}
	case fsm.EventReply:
		s.step = []fsm.Record{rec}
	default:
		s.step = append(s.step, rec)
	}
	ends := func(v guards.Ruling) bool {
		return !v.Ignored && (v.Action == guards.Halt || v.Action == guards.Finish)
	}
	if slices.ContainsFunc(rec.Verdicts, ends) {
		s.halt = &fsm.Error{Reason: rec.Reason, Cause: rec.Cause}
	}
}

func (s *state) endTurn(n note) {
	p := place{Mark: n.Mark, Anchor: n.Anchor, extras: noExtras, count: s.count}
	if !n.Patch.IsZero() || len(n.Withheld) > 0 || n.Alias != "" || n.Compaction != "" {
		p.extras = new(n.extras)
	}
	s.places = append(s.places, p)
	if !s.hasOpenCalls() {
		s.step = nil
	}
}

func (s *state) hasOpenCalls() bool {
	at := s.machine.State()
	return at == states.TPre || at == states.Tool
}

// latest returns the last place, or the zero one.
func (s *state) latest() place {
	if len(s.places) == 0 {
		return place{extras: noExtras}
	}
	return s.places[len(s.places)-1]
}

// shown returns what a model of ours would be shown after the step's prompt or
// reply: the results, once they are all in, and any automatic user turns.
func (s *state) shown() (results []llm.Result, automatic []string) {
	var conversation fsm.Conversation
	for _, rec := range s.step {
		conversation.Apply(rec)
	}
	for _, message := range conversation.Request().Messages {
		if message.Role == llm.Tool {
			results = message.Results
		} else if message.Automatic {
			automatic = append(automatic, message.Text)
		}
	}
	return results, automatic
}

// patches returns the patch for each turn of h.
func (s *state) patches(h *history) []dialect.Patch {
	patches := make([]dialect.Patch, len(h.turns))
	for _, p := range s.places {
		if p.Patch.IsZero() {
			continue
		}
		i := slices.Index(h.marks, p.Mark)
		if i < 0 {
			i = slices.Index(h.anchors, p.Anchor)
			if i < 0 || !h.unique(i) || !s.unique(p.Anchor) {
				continue
			}
		}
		patches[i] = p.Patch
	}
	return patches
}

// unique reports whether exactly one of the run's turns has that anchor.
func (s *state) unique(anchor string) bool {
	found := 0
	for _, p := range s.places {
		if p.Anchor == anchor {
			found++
		}
	}
	return found == 1
}

// followsSummary reports whether the client's history began anew after count records.
func (s *state) followsSummary(count int) bool {
	return slices.ContainsFunc(s.places, func(p place) bool { return p.count == count && p.Compaction == wentOnAfresh })
}
