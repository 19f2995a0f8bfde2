package track

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/states"
)

// Cursor is one request's own copy of a run, so requests never wait for each
// other. Its records reach a journal when it is saved.
type Cursor struct {
	tracker *Tracker
	branch  *branch // nil until the run has a journal
	saved   *state  // as far as the branch holds the run
	state   *state
	pending []fsm.Record
	// name is the id for a new journal, if the pending records need one.
	name    string
	history *history // without its turns
}

// Halt returns why a guard has ended the run, or nil. The reason is
// [states.Completed] if an answer that the model gave earlier stands.
func (c *Cursor) Halt() *fsm.Error { return c.state.halt }

// RunID returns the id of the run's journal, or "" if it has none yet.
func (c *Cursor) RunID() string {
	if c.branch == nil {
		return ""
	}
	return c.branch.id
}

// Request returns what the machine wants of the next request.
func (c *Cursor) Request() fsm.Effect { return c.state.machine.Pending()[0] }

// Phase returns the run's phase, or "".
func (c *Cursor) Phase() string { return c.state.machine.Phase() }

// record also denies each call or phase that comes to need approval, since there is
// nobody to ask.
func (c *Cursor) record(ev fsm.Event) error {
	ev.Time = time.Now()
	ev.Resumed = c.state.resumed
	rec, err := c.state.machine.Step(ev)
	if err != nil {
		return err
	}
	c.state.resumed = false
	c.state.follow(rec)
	c.pending = append(c.pending, rec)
	if next := c.state.machine.Pending(); len(next) > 0 && next[0].Kind == fsm.EffectApproval {
		return c.record(fsm.Event{Kind: fsm.EventApproval, Step: next[0].Step, Index: next[0].Index, Text: nobodyToAsk})
	}
	return nil
}

const nobodyToAsk = "it needs approval, and nobody can give that in this run."

// endTurn puts a note on the latest record, unless that is saved or has one.
func (c *Cursor) endTurn(n note) {
	if len(c.pending) == 0 || c.state.latest().count == c.state.count {
		return
	}
	if c.tracker.Base.Shadow {
		n.Patch = dialect.Patch{}
	}
	text, _ := json.Marshal(n) // a note is plain data
	last := &c.pending[len(c.pending)-1]
	notes := map[string]string{turnNote: string(text)}
	maps.Copy(notes, last.Notes)
	last.Notes = notes
	c.state.endTurn(n)
}

// catchUp feeds the machine the turns of h from the one at next on.
func (c *Cursor) catchUp(req *dialect.Request, h *history, next int) error {
	for i := next; i < len(h.turns); i++ {
		turn := h.turns[i]
		if c.Halt() != nil && turn.Kind != dialect.Prompt {
			continue // such as the halt's own message
		}
		patch, err := c.take(req, turn)
		if err != nil {
			return err
		}
		c.endTurn(note{Mark: h.marks[i], Anchor: h.anchors[i], extras: extras{Patch: patch}})
	}
	return nil
}

func (c *Cursor) take(req *dialect.Request, turn dialect.Turn) (patch dialect.Patch, err error) {
	l := latitudeOf(req.Options)
	if turn.Kind == dialect.Reply && len(turn.Calls) == 0 {
		if c.tracker.Base.Policy.Workflow.Start != "" {
			return patch, nil // an answer that was never checked must not end a phase
		}
		l = leaveAlone
	}
	if err := c.configure(req, l); err != nil {
		return patch, err
	}
	patch, err = c.takeResults(req.API, turn.Results)
	switch {
	case err != nil || turn.Kind == dialect.Results:
		return patch, err
	case turn.Kind == dialect.Prompt:
		err = c.record(fsm.Event{Kind: fsm.EventPrompt, Text: turn.Text})
		_, automatic := c.state.shown()
		return dialect.Patch{After: automatic}, err
	}
	// This reply did not come through the proxy, and it is too late to act on it.
	if err := c.goOn(); err != nil || c.Halt() != nil {
		return dialect.Patch{}, err
	}
	return dialect.Patch{}, c.takeReply(llm.Reply{Text: turn.Text, Calls: turn.Calls}, nil)
}

// goOn makes the machine wait for a reply, as the client does, unless it is halted.
func (c *Cursor) goOn() error {
	if _, err := c.takeResults(nil, nil); err != nil {
		return err
	}
	if c.Halt() != nil || c.state.machine.State() == states.Wait && len(c.state.machine.Pending()) > 0 {
		return nil
	}
	return c.record(fsm.Event{Kind: fsm.EventPrompt})
}

func (c *Cursor) takeReply(reply llm.Reply, checks []guards.Check) error {
	reply.Calls = slices.Clone(reply.Calls)
	for i, call := range reply.Calls {
		// A rule must meet a call under the name by which it is run.
		if !c.tracker.Strict {
			reply.Calls[i] = envelope.Call(call)
		}
		// The machine drops the calls of a refusal, but a client would run them.
		if reply.Stop == llm.Refusal {
			reply.Stop = ""
		}
	}
	return c.record(fsm.Event{Kind: fsm.EventReply, Reply: &reply, Checks: checks})
}

// takeResults closes the open calls, if there are any. It returns what the guards
// made of the results.
func (c *Cursor) takeResults(api dialect.API, sent []dialect.Result) (patch dialect.Patch, err error) {
	if !c.state.hasOpenCalls() {
		return patch, nil
	}
	calls := c.state.step[0].Reply.Calls
	withheld := c.state.latest().Withheld
	pairs := pair(calls, sent, withheld)
	taken := make([]*llm.Result, len(calls))
	for c.state.hasOpenCalls() {
		call := c.Request()
		result := llm.Result{}
		p, found := pairs[call.Index-1]
		if found {
			result = sent[p.place].Unwrapped()
			taken[call.Index-1] = &result
		}
		if err := c.record(fsm.Event{Kind: fsm.EventResult, Step: call.Step, Index: call.Index, Result: &result, Missing: !found}); err != nil {
			return patch, err
		}
	}
	if len(sent) == 0 {
		return patch, nil
	}
	results, automatic := c.state.shown()
	patch.After = automatic
	for i, result := range results {
		if raw, ok := withheld[i]; ok {
			before := i - len(patch.Insertions)
			patch.Insertions = append(patch.Insertions, dialect.Insertion{Before: before, Result: dialect.Reworded(api, raw, result.Content())})
		} else if taken[i] != nil && *taken[i] != result {
			amendment := dialect.Amendment{ID: sent[pairs[i].place].ID, Nth: pairs[i].nth, Notice: result.Notice}
			if result.Text != taken[i].Text {
				amendment.Text = &result.Text
			}
			patch.Amendments = append(patch.Amendments, amendment)
		}
	}
	return patch, nil
}

// pairing says where a call's result is among all results, and among those with its id.
type pairing struct{ place, nth int }

// pair finds the result of each call, by the call's index. Results can come in any
// order, and ids can repeat, be missing, or have been made up by the client.
func pair(calls []llm.Call, results []dialect.Result, withheld map[int]string) map[int]pairing {
	unpaired := map[string][]pairing{}
	all := make([]pairing, len(results))
	for i, r := range results {
		all[i] = pairing{i, len(unpaired[r.ID])}
		unpaired[r.ID] = append(unpaired[r.ID], all[i])
	}
	pairs, used := map[int]pairing{}, map[int]bool{}
	var left []int
	for i, call := range calls {
		if _, ok := withheld[i]; ok {
			continue
		}
		same := unpaired[call.ID]
		if len(same) == 0 {
			left = append(left, i)
			continue
		}
		pairs[i] = same[0]
		used[same[0].place] = true
		unpaired[call.ID] = same[1:]
	}
	all = slices.DeleteFunc(all, func(p pairing) bool { return used[p.place] })
	for n := range min(len(left), len(all)) {
		pairs[left[n]] = all[n]
	}
	return pairs
}
