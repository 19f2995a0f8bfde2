package track

import (
	"reflect"

	"github.com/agentfsm/agentfsm/fsm"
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
	// Response is the id under which the client knows the reply, and LastResponse the id of
	// its last piece. They count only if the server stores it.
	Response, LastResponse string
	// Unsent holds the items that have to follow LastResponse, and that the server lacks.
	Unsent []string
}

// Deliver writes the reply's records down, and links what will prove a later request to be
// of this run. It has to return before the client is told that the reply is over.
func (c *Cursor) Deliver(d Delivery) error {
	h := c.history.with(d.Turn)
	if c.twin {
		// Two clients have this reply now, so neither it nor its ids prove the run to be theirs.
		c.link(rivalKey(wordsKey(h.owner, h.anchor(0))))
		for _, id := range c.state.latest().IDs {
			c.link(rivalKey(h.idKey(id)))
		}
		return c.report()
	}
	n := note{Mark: h.end(), Anchor: h.anchor(0), IDs: d.Turn.IDs, Whole: h.wholeKey(0), Withheld: d.Withheld}
	n.Patch = dialect.Patch{Items: d.Items, After: d.After}
	if h.Stored && d.Response != "" {
		n.Alias = h.responseMark(d.Response)
		c.links = append(c.links, h.idKey(d.Response))
	}
	if h.Stored && (d.LastResponse != d.Response || len(d.Unsent) > 0) {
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
		c.links = append(c.links, h.idKey(id))
	}
	if !c.sure {
		c.links = append(c.links, n.Whole)
	}
	if h.caller.Name == "" && (len(callIDs) == 0 || len(ids) == 0) {
		c.links = append(c.links, wordsKey(h.owner, n.Anchor))
	}
	return c.commit(func() {
		n.Calls = nil
		if c.judged != nil && c.judged.repeated {
			n.Calls = callIDs
		}
		if !c.canEndTurn() {
			c.record(fsm.Event{Kind: fsm.EventNote})
		}
		c.endTurn(n)
	})
}

// Remember makes the id of a stored reply that is no step lead to the run, since the
// client may go on from it.
func (c *Cursor) Remember(response string) error {
	if c.saved.count == 0 {
		c.configure(true)
		c.record(fsm.Event{Kind: fsm.EventNote})
		c.save() // If another request has begun the run meanwhile, that will do.
	}
	c.link(c.history.idKey(response))
	return c.report()
}

// Save writes down what was decided about a reply that the client does not get.
func (c *Cursor) Save() error {
	c.linkRequest()
	return c.commit(func() {})
}

// linkRequest lets a retry find a run that has nothing else to be known by.
func (c *Cursor) linkRequest() {
	if !c.sure {
		c.links = append(c.links, c.history.requestKey())
	}
}

// commit saves the pending records once finish has completed them. If another request has
// come between, the reply is judged again, and stands if the outcome is the same.
func (c *Cursor) commit(finish func()) error {
	c.retry(func() (again bool) {
		finish()
		j := c.judged
		moved := j != nil && c.claim(j.top)
		if moved = moved || (c.trouble == nil || !c.tracker.Strict) && c.save(); !moved {
			return false
		}
		if j != nil {
			c.pending = c.pending[:j.pending]
			c.adopt(j.before)
			again = reflect.DeepEqual(c.judge(j.reply, j.checks), j.outcome)
		}
		if !again {
			c.fail(errMoved)
		}
		return again
	})
	c.judged = nil
	return c.report()
}
