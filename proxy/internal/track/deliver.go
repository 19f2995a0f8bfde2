package track

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// Delivery is the one reply that a client gets for a request.
type Delivery struct {
	Turn dialect.Turn
	// Items are what the model has to see in place of the turn, if that is anything else.
	Items []string
	// After holds automatic user turns that the model has yet to be shown.
	After []string
	// Withheld holds a result for each call that the client does not get, by its index.
	Withheld map[int]string
	// Response is the id under which the client knows the reply, if the server
	// stores it, and LastResponse the id of its last piece.
	Response, LastResponse string
	// Unsent holds the items that have to follow LastResponse, and that the server lacks.
	Unsent []string
}

// Deliver writes the reply's records down, and links what will prove a later request to be
// of this run. It has to return before the client is told that the reply is over.
func (c *Cursor) Deliver(ctx context.Context, d Delivery) error {
	h := c.history.with(d.Turn)
	if c.twin {
		// Two clients have this reply now, so neither it nor its ids prove the run to be theirs.
		rivals := []string{rivalKey(wordsKey(h.owner, h.anchor(0)))}
		for _, id := range c.state.latest().IDs {
			rivals = append(rivals, rivalKey(c.tracker.idKey(h, id)))
		}
		return c.tracker.link(ctx, c.run.id, rivals...)
	}
	n := note{Mark: h.end(), Anchor: h.anchor(0), IDs: d.Turn.IDs, Whole: h.wholeKey(0), Withheld: d.Withheld}
	n.Patch = dialect.Patch{Items: d.Items, After: d.After}
	if d.Response != "" {
		n.Alias = h.responseMark(d.Response)
		c.links = append(c.links, c.tracker.idKey(h, d.Response))
	}
	if d.LastResponse != d.Response || len(d.Unsent) > 0 {
		n.LastResponse = d.LastResponse
		n.Unsent = d.Unsent
	}
	var callIDs []string
	for _, call := range d.Turn.Calls {
		callIDs = append(callIDs, call.ID)
	}
	// A client that sends back any id of a reply with calls sends theirs.
	ids := lastingIDs(dialect.Turn{IDs: callIDs})
	if len(callIDs) == 0 {
		ids = d.Turn.IDs
	}
	for _, id := range ids {
		c.links = append(c.links, c.tracker.idKey(h, id))
	}
	if !c.sure {
		c.links = append(c.links, n.Whole)
	}
	if h.caller.Name == "" && (len(callIDs) == 0 || len(ids) == 0) {
		c.links = append(c.links, wordsKey(h.owner, n.Anchor))
	}
	return c.commit(ctx, func() {
		n.Calls = nil
		if c.judged != nil && c.judged.repeated {
			n.Calls = callIDs
		}
		c.needRecord()
		c.endTurn(n)
	})
}

// Remember makes the id of a stored reply that is no step lead to the run, since the
// client may go on from it.
func (c *Cursor) Remember(ctx context.Context, response string) error {
	if c.saved.count == 0 {
		c.configure(leaveAlone)
		c.needRecord()
		if err := c.save(ctx); err != nil && !errors.Is(err, errMoved) {
			return err
		}
	}
	return c.tracker.link(ctx, c.run.id, c.tracker.idKey(c.history, response))
}

// Save writes down what was decided about a reply that the client does not get.
func (c *Cursor) Save(ctx context.Context) error {
	c.linkRequest()
	return c.commit(ctx, func() {})
}

// linkRequest lets a retry find a run that has nothing else to be known by.
func (c *Cursor) linkRequest() {
	if !c.sure {
		c.links = append(c.links, c.history.requestKey())
	}
}

// commit saves the pending records once finish has completed them. If another request has
// come between, the reply is judged again, and stands if the outcome is the same.
func (c *Cursor) commit(ctx context.Context, finish func()) error {
	defer func() { c.judged = nil }()
	for try := 1; ; try++ {
		finish()
		j := c.judged
		err := c.saveUnlessFamilyMoved(ctx)
		if !errors.Is(err, errMoved) || j == nil || try == maxTries {
			return err
		}
		c.pending = c.pending[:j.pending]
		c.adopt(j.before)
		outcome, again := c.Reply(ctx, j.reply, j.checks)
		if again != nil || !reflect.DeepEqual(outcome, j.outcome) {
			return cmp.Or(again, err)
		}
	}
}

// saveUnlessFamilyMoved keeps two sub-agents from passing a cap together.
func (c *Cursor) saveUnlessFamilyMoved(ctx context.Context) error {
	if c.judged != nil && c.judged.family > 0 {
		c.tracker.judging.Lock()
		defer c.tracker.judging.Unlock()
		if family, err := c.relatives(ctx); err != nil || progressOf(family) != c.judged.family {
			return cmp.Or(err, errMoved)
		}
	}
	return c.save(ctx)
}
