package track

import (
	"context"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// Outcome is what the guards made of a reply.
type Outcome struct {
	// Run says of each call whether the client is to run it.
	Run []bool
	// Args holds the arguments that guards have rewritten, by the call's index from 0.
	Args map[int]string
	// Results answers the calls if none is to run, and Automatic holds the user
	// turns that follow. With either, the model has to be asked again.
	Results   []llm.Result
	Automatic []string
	// RequireCall is set if the next reply should be made to hold a call.
	RequireCall bool
}

// Reply has the guards judge a reply of the upstream.
func (c *Cursor) Reply(reply llm.Reply, checks []guards.Check) (Outcome, error) {
	if err := c.takeReply(reply, checks); err != nil {
		return Outcome{}, err
	}
	o := Outcome{Args: map[int]string{}}
	o.Results, o.Automatic = c.state.shown()
	o.Run = slices.Repeat([]bool{c.state.hasOpenCalls()}, len(reply.Calls))
	for _, rec := range c.state.step {
		for _, v := range rec.Verdicts {
			switch {
			case v.Ignored:
			case v.Action == guards.Deny || v.Action == guards.Supply:
				o.Run[v.Index-1] = false
			case v.RequireCall:
				o.RequireCall = true
			case v.Action == guards.Rewrite:
				o.Args[v.Index-1] = v.Args
			}
		}
	}
	return o, nil
}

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
	// Chained is set if the client is known to go on from such ids.
	Chained bool
}

// Deliver writes the reply's records down. It has to return before the client is told
// that the reply is over.
func (c *Cursor) Deliver(ctx context.Context, d Delivery) error {
	h := c.history
	h.add(d.Turn)
	n := note{Mark: h.end(), Anchor: h.anchors[0]}
	n.Patch = dialect.Patch{Items: d.Items, After: d.After}
	n.Withheld = d.Withheld
	if d.Response != "" {
		n.Alias = h.responseKey(d.Response)
	}
	if d.LastResponse != d.Response || len(d.Unsent) > 0 {
		n.LastResponse = d.LastResponse
		n.Unsent = d.Unsent
	}
	c.endTurn(n)
	if c.name == "" {
		c.name = n.Mark
	}
	if !d.Chained && !slices.ContainsFunc(c.pending, acts) && c.tracker.putAside(c, len(d.Turn.Calls) > 0) {
		return nil
	}
	if err := c.tracker.save(ctx, c); err != nil {
		return err
	}
	// Most clients never name a stored response, so only one that was changed gets a
	// link before the client has done so.
	if n.Alias == "" || !d.Chained && n.Patch.IsZero() {
		return nil
	}
	return c.tracker.link(ctx, n.Alias, c.branch.id)
}

// DeliverOwn is Deliver for the message that tells of a halt.
func (c *Cursor) DeliverOwn(ctx context.Context, d Delivery) error {
	// The note needs a record, and after a halt this one changes nothing.
	if err := c.record(fsm.Event{Kind: fsm.EventForget}); err != nil {
		return err
	}
	return c.Deliver(ctx, d)
}

// Withhold writes down a halt of which the client gets only an error. Its history
// stays as it was, so the same request meets the halt again.
func (c *Cursor) Withhold(ctx context.Context) error {
	c.endTurn(note{Mark: c.history.end()})
	c.name = c.history.end()
	return c.tracker.save(ctx, c)
}

// acts reports whether a record holds a verdict that the client's history would not
// lead to again.
func acts(rec fsm.Record) bool {
	return slices.ContainsFunc(rec.Verdicts, func(v guards.Ruling) bool { return v.Action != guards.Notice && !v.Ignored })
}

// Abandon writes down what was decided about a reply that the client will not get.
func (c *Cursor) Abandon(ctx context.Context) error {
	if !slices.ContainsFunc(c.pending, acts) {
		return nil
	}
	c.name = hash(c.history.end(), "abandoned")
	return c.tracker.save(ctx, c)
}
