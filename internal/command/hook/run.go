package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/internal/driver/foreign"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/llm"
)

// run is one event's turn at the run of one agent.
type run struct {
	hook       *Hook
	event      *event
	config     *config.Config
	warnings   []string // about the config
	folder, id string
	answer     answer

	// These are set while the lock is held.
	store   *store
	session *fsm.Session
}

// locked does work on the run as it stands, and saves what comes of it.
func (r *run) locked(ctx context.Context, work func(context.Context) error) (err error) {
	r.store, err = openStore(ctx, r.folder, r.id)
	if err != nil {
		return err
	}
	defer r.store.close()
	r.session, err = r.store.load(ctx)
	if err != nil {
		return err
	}
	// A journal that was cut short can end in the middle of a step.
	if err := r.answerCalls(ctx, nil); err != nil {
		return err
	}
	if err := r.configure(ctx); err != nil {
		return err
	}
	if err := work(ctx); err != nil {
		return err
	}
	return r.store.save(r.session.Machine())
}

// configure records the setup of a new run, and any change of the config file.
func (r *run) configure(ctx context.Context) error {
	h, ev := r.hook, r.event
	if r.store.Dir == "" {
		r.store.Dir = h.Client.projectFolder(ev.Cwd)
	}
	c := fsm.Config{
		RunID: r.id, Name: h.Client.Name, Policy: r.config.Policy, Checks: h.Checks, Foreign: true, Shadow: h.Watch,
		MaxResult: text.MaxResult,
		Meta:      map[string]string{"client": h.Client.Name, "session": ev.Session, "cwd": r.store.Dir},
	}
	if ev.Agent != "" {
		// Whether the job is done is asked of the agent that was given it.
		c.Parent = h.runID(ev.Session, "")
		c.Depth = 1
		c.Checks = nil
		c.Policy.Workflow = guards.Workflow{}
		c.Policy.Nudge.OnFinish = new(false)
		c.Meta["agent"] = ev.Agent
	}
	c.Policy = foreign.Policy(c.Policy)
	// Each call is judged before the next of its reply is known.
	c.Policy.Budget.CallsPerStep = guards.NoLimit

	data, err := json.Marshal(c)
	if err != nil || shortHash(data) == r.store.Setup {
		return err
	}
	r.store.Setup = shortHash(data)
	if ev.Agent == "" {
		for _, warning := range slices.Concat(r.warnings, BlindLimits(r.config.Policy.Budget)) {
			r.report("warning: " + warning)
		}
	}
	_, err = r.record(ctx, fsm.Event{Kind: fsm.EventConfigure, Config: &c})
	return err
}

// BlindLimits warns of the limits that hooks cannot keep.
func BlindLimits(b guards.Budget) (warnings []string) {
	if b.Tokens > 0 || b.Cost > 0 {
		warnings = append(warnings, "budget.tokens and budget.cost cannot act: hooks are not told of tokens")
	}
	if b.CallsPerStep > 0 {
		warnings = append(warnings, "budget.calls_per_step cannot act: hooks see one call at a time")
	}
	return warnings
}

// report tells the user something.
func (r *run) report(line string) {
	line = "agentfsm: " + text.Line(line)
	fmt.Fprintln(r.hook.Log, line)
	r.answer.notes = append(r.answer.notes, line)
}

// record gives the machine an event. What the guards have to tell the model is owed
// to it from then on.
func (r *run) record(ctx context.Context, ev fsm.Event) (fsm.Record, error) {
	rec, err := r.session.Record(ctx, ev)
	if err != nil {
		return rec, err
	}
	r.store.note(rec)
	for _, v := range rec.Verdicts {
		switch {
		case r.hook.Watch:
			r.report(fmt.Sprintf("step %d: %s would %s: %s", rec.Step, v.Guard, v.Action, cmp.Or(v.Cause, v.Text)))
		case v.Action == guards.Notice, v.Action == guards.Nudge, v.Action == guards.Enter:
			r.store.Owed = append(r.store.Owed, v.Text)
		}
	}
	return rec, nil
}

// tell puts what is owed to the model into the answer, and a halt if there is one.
func (r *run) tell() {
	r.answer.context = r.store.Owed
	r.store.Owed = nil
	r.answer.halt = r.haltCause()
	if r.answer.halt != "" && !r.hook.Client.halts {
		r.answer.context = append(r.answer.context, stopOrder+r.answer.halt)
	}
}

// haltCause says why the agent must not go on, or returns "" if it may.
func (r *run) haltCause() string {
	if waiting, ok := r.waitingPhase(); ok {
		return fmt.Sprintf("agentfsm paused the run: %s. To give it, the user sends the one word %q as the next prompt.", text.Line(waiting.Cause), approvalWord)
	}
	return r.store.Halt
}

// approvalWord is the prompt that approves a phase. A hook cannot put a question to
// the user between two calls, but every client tells it what the user types.
const approvalWord = "approve"

// waitingPhase returns the approval that the run needs in order to enter a phase.
func (r *run) waitingPhase() (fsm.Effect, bool) {
	pending := r.session.Machine().Pending()
	if len(pending) == 0 || pending[0].Phase == "" {
		return fsm.Effect{}, false
	}
	return pending[0], true
}

// resume makes the machine wait for a reply, unless a guard has halted it. An agent
// can act with no prompt that we saw: it may be a sub-agent, the hooks may be
// newer than its session, or another hook may have sent it back to work.
func (r *run) resume(ctx context.Context) error {
	turn := cmp.Or(r.event.PromptID, r.event.TurnID)
	newTask := r.event.Agent != "" && turn != r.store.Turn
	r.store.Turn = turn
	pending := r.session.Machine().Pending()
	switch {
	case newTask:
		return r.begin(ctx, "[The client does not pass a sub-agent's task on.]")
	case len(pending) == 0 || pending[0].Kind == fsm.EffectFinished && r.haltCause() == "":
		_, err := r.record(ctx, fsm.Event{Kind: fsm.EventPrompt})
		return err
	}
	return nil
}

// prompt takes in a user turn.
func (r *run) prompt(ctx context.Context) error {
	nudge := r.store.Nudge
	r.store.Nudge = ""
	said, fromUser := envelope.UserText(r.event.Prompt)
	if !fromUser || nudge != "" && strings.Contains(said, nudge) {
		return nil
	}
	_, announced := r.waitingPhase()
	if err := r.recordAll(ctx); err != nil {
		return err
	}
	// The word counts only as the answer to a question that the user has been asked.
	waiting, waits := r.waitingPhase()
	approved := announced && strings.EqualFold(strings.Trim(said, " \t\r\n.!\""), approvalWord)
	if waits {
		r.store.Answers = ""
		if _, err := r.record(ctx, fsm.Event{Kind: fsm.EventApproval, Step: waiting.Step, Approved: approved, By: "user"}); err != nil {
			return err
		}
	}
	if !approved {
		if err := r.begin(ctx, said); err != nil {
			return err
		}
	}
	r.tell()
	return nil
}

// begin starts a new turn, which lifts a halt.
func (r *run) begin(ctx context.Context, prompt string) error {
	if err := r.recordAll(ctx); err != nil {
		return err
	}
	r.store.Owed = nil
	r.store.Answers = ""
	if strings.TrimSpace(prompt) == "" {
		prompt = "[The prompt holds no text.]"
	}
	_, err := r.record(ctx, fsm.Event{Kind: fsm.EventPrompt, Text: text.Clip(prompt, text.MaxResult)})
	return err
}

// stop judges the answer with which the model wants to stop.
func (r *run) stop(ctx context.Context) error {
	var pending fsm.Effect
	var reply llm.Reply
	err := r.locked(ctx, func(ctx context.Context) error {
		if err := r.resume(ctx); err != nil {
			return err
		}
		if r.haltCause() != "" {
			return nil
		}
		err := r.recordAll(ctx)
		r.answer.halt = r.haltCause()
		pending = r.session.Machine().Pending()[0]
		reply = r.event.reply(r.store.Answers)
		return err
	})
	if err != nil || pending.Kind != fsm.EffectRequest {
		return err
	}
	if len(pending.Checks) > 0 {
		if err := foreign.CheckDir(r.hook.Dir); err != nil {
			return err
		}
	}
	// Checks can take minutes, for which no other event should wait.
	checks := foreign.RunChecks(ctx, cmp.Or(r.hook.Dir, r.store.Dir), pending.Checks, reply)
	if ctx.Err() != nil {
		return errors.New("the checks were interrupted")
	}
	return r.locked(ctx, func(ctx context.Context) error {
		if err := r.resume(ctx); err != nil || r.haltCause() != "" {
			return err
		}
		if r.event.AllAnswers != nil {
			r.store.Answers = *r.event.AllAnswers
		}
		r.store.Owed = nil
		if _, err := r.record(ctx, fsm.Event{Kind: fsm.EventReply, Reply: &reply, Checks: checks}); err != nil {
			return err
		}
		r.store.Nudge = strings.Join(r.store.Owed, "\n\n")
		r.store.Owed = nil
		r.answer.nudge = r.store.Nudge
		r.answer.halt = r.haltCause()
		return nil
	})
}

// forget tells the machine that the model no longer sees its earlier results.
func (r *run) forget(ctx context.Context) error {
	if err := r.recordEnded(ctx); err != nil || len(r.session.Machine().Pending()) == 0 {
		return err
	}
	_, err := r.record(ctx, fsm.Event{Kind: fsm.EventForget})
	return err
}

// end closes the run of a session that was left in the middle of a turn.
func (r *run) end(ctx context.Context) error {
	if err := r.recordAll(ctx); err != nil {
		return err
	}
	// A phase that waits can still be approved once the session is resumed.
	if len(r.session.Machine().Pending()) == 0 || r.session.Machine().State().Ended() || r.haltCause() != "" {
		return nil
	}
	_, err := r.record(ctx, fsm.Event{Kind: fsm.EventCancel})
	return err
}
