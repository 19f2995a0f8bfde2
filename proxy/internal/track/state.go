package track

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// The keys of the proxy's notes in a record.
const (
	turnNote     = "proxy.turn"     // a [note], on the last record of a turn
	identityNote = "proxy.identity" // an [identity]
	setupNote    = "proxy.setup"    // a hash of what was configured
	statusNote   = "proxy.status"   // the shapes of the status lines that the client has dropped at once
	heldNote     = "proxy.held"     // a [Held], or null once it is released
	claimNote    = "proxy.claim"    // a [claim] of a run below this one
	haltNote     = "proxy.halt"     // why a sub-agent's halt ends this run too, at its next result
)

// identity says whose a run is.
type identity struct {
	Owner string `json:"owner"`
	// Name is the key of the run's name, if it has one.
	Name string `json:"name,omitempty"`
	// Session is part of each mark in a run that began without an identity.
	Session string `json:"session,omitempty"`
	// Parent is the id of the run whose sub-agent this is. Guessed is set if only the
	// time at which it began makes it one, and Parent may then be "".
	Parent  string `json:"parent,omitempty"`
	Guessed bool   `json:"guessed,omitempty"`
}

// note ties a record to the client's history.
type note struct {
	Mark   string `json:"mark"`
	Anchor string `json:"anchor,omitempty"`
	// IDs are those of a reply.
	IDs []string `json:"ids,omitempty"`
	// Whole is the [history.wholeKey] of a reply that came through the proxy.
	Whole string `json:"whole,omitempty"`
	// Shape is set for a prompt that may yet prove to be a status line.
	Shape string `json:"shape,omitempty"`

	Patch dialect.Patch `json:"patch,omitzero"`
	// API is the one in whose words the patch is written. Older journals leave it out.
	API string `json:"api,omitempty"`
	// Withheld holds a result for each call of a reply that the client did not get,
	// by the call's index from 0.
	Withheld map[int]string `json:"withheld,omitempty"`
	// Calls holds the ids under which a retry was given the same calls again.
	Calls []string `json:"calls,omitempty"`

	// Alias is the mark of the stored response that the client was given.
	Alias string `json:"alias,omitempty"`
	// LastResponse is the stored response that holds all of a joined reply.
	LastResponse string `json:"last_response,omitempty"`
	// Unsent holds the items that have to follow that response, and that the server lacks.
	Unsent []string `json:"unsent,omitempty"`

	Compaction compaction `json:"compaction,omitempty"`
}

// compaction says what part a record has in the client's compaction of its history.
type compaction string

const (
	askedAtWork  compaction = "asked_at_work" // for a summary, in the middle of a task
	askedAtRest  compaction = "asked_at_rest" // for a summary, between two prompts
	wentOnAfresh compaction = "went_on"       // with the summary for its history
)

// place is a note, with the numbers of records and of replies up to it.
type place struct {
	note
	count, steps int
}

func (p *place) delivered() bool { return p.Whole != "" }

// state is a run as far as some record. Once a [run] has a state, it is only read.
type state struct {
	*follow.Run
	identity
	count     int         // of records
	lastEvent int         // the latest that is more than a note
	time      time.Time   // of the latest
	config    *fsm.Config // the latest
	setup     string      // its setupNote
	places    []*place
	// statusLines holds each statusNote.
	statusLines []string
	held        *Held
	claims      []claim
	haltBelow   string
	// asked is set if someone was asked about a call of the latest reply.
	asked bool
	// strayed is set once the records hold turns that the client's history has lost.
	strayed bool
}

func (s *state) clone() *state {
	copied := *s
	copied.Run = s.Clone()
	copied.places = slices.Clip(s.places)
	copied.statusLines = slices.Clip(s.statusLines)
	return &copied
}

// after returns the state that follows s after stored records.
func (s *state) after(records []fsm.Record) (*state, error) {
	next := s.clone()
	for i, rec := range records {
		if err := next.Load(rec); err != nil {
			return nil, err
		}
		if err := next.takeIn(&records[i]); err != nil {
			return nil, fmt.Errorf("record %d: a note of the proxy is damaged: %w", rec.Seq, err)
		}
	}
	return next, nil
}

// takeIn follows a record that the run has applied.
func (s *state) takeIn(rec *fsm.Record) error {
	s.count = rec.Seq
	s.time = rec.Time
	if rec.Kind != fsm.EventNote {
		s.lastEvent = rec.Seq
	}
	switch rec.Kind {
	case fsm.EventConfigure:
		s.setup = rec.Notes[setupNote]
		s.config = rec.Config
	case fsm.EventApproval:
		s.asked = true
	case fsm.EventReply:
		s.asked = false
	case fsm.EventResult:
		s.haltBelow = ""
	case fsm.EventForget:
		s.strayed = true
	}
	for key, text := range rec.Notes {
		if err := s.takeNote(key, text); err != nil {
			return err
		}
	}
	return nil
}

func (s *state) takeNote(key, text string) (err error) {
	switch key {
	case haltNote:
		s.haltBelow = text
	case statusNote:
		s.statusLines = append(s.statusLines, text)
	case identityNote:
		s.identity, err = decode[identity](text)
	case heldNote:
		s.held, err = decode[*Held](text)
	case claimNote:
		c, err := decode[claim](text)
		s.claims = withClaim(s.claims, c)
		return err
	case turnNote:
		n, err := decode[note](text)
		s.endTurn(n)
		return err
	}
	return err
}

func decode[T identity | note | claim | *Held](text string) (value T, err error) {
	err = json.Unmarshal([]byte(text), &value)
	return value, err
}

func (s *state) endTurn(n note) {
	s.places = append(s.places, &place{n, s.count, s.steps()})
	s.Owed() // the note holds what the model was to be shown
}

func (s *state) steps() int { return s.Machine().Totals().Steps }

// latest returns the last place, or an empty one.
func (s *state) latest() *place {
	if len(s.places) == 0 {
		return &place{}
	}
	return s.places[len(s.places)-1]
}

// awaitsResults reports whether p is a reply whose calls are still open.
func (s *state) awaitsResults(p *place) bool {
	return p.delivered() && p.steps == s.steps() && len(s.Cleared()) > 0
}
