package hook

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/internal/driver/perform"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// approvalWord is the prompt that approves a phase. A hook cannot put a question to
// the user between two calls, but every client tells it what the user types.
const approvalWord = "approve"

// resume makes the run wait for a reply, unless a guard has halted it. An agent
// can act with no prompt that we saw: it may be a sub-agent, the hooks may be
// newer than its session, or another hook may have sent it back to work.
func (r *run) resume() {
	turn := r.event.turn()
	newTask := r.event.Agent != "" && turn != r.store.Turn && turn != r.session.Notification
	r.store.Turn = turn
	if newTask {
		r.begin("[The client does not pass a sub-agent's task on.]")
	} else {
		r.record(fsm.Event{Kind: fsm.EventPrompt})
	}
}

// prompt takes in a user turn.
func (r *run) prompt() {
	nudge := r.store.Nudge
	r.store.Nudge = ""
	said, fromUser := r.event.userText()
	if !fromUser || nudge != "" && strings.Contains(said, nudge) {
		r.session.Notification = r.event.turn()
		return
	}
	r.recordAll()
	r.store.Recent.interrupt()
	r.session.Halt = ""
	// The word counts only as the answer to a question that the user has been asked.
	if r.store.Asked && r.paused() && strings.EqualFold(strings.Trim(said, " \t\r\n.!\""), approvalWord) {
		r.store.Answers = ""
		r.record(fsm.Event{Kind: fsm.EventApproval, Step: r.follower.Waiting()[0].Step, Approved: true, By: "user"})
	} else {
		r.session.Changes.newTurn()
		r.begin(said)
	}
	r.recordAll() // These calls ran on while the run was halted or paused.
	r.tell()
	r.registerMentions(said)
}

// begin starts a new turn, which lifts a halt.
func (r *run) begin(prompt string) {
	r.recordAll()
	r.store.Owed = nil
	r.store.Answers = ""
	if strings.TrimSpace(prompt) == "" {
		prompt = "[The prompt holds no text.]"
	}
	r.record(fsm.Event{Kind: fsm.EventPrompt, Text: text.Clip(prompt, text.MaxResult)})
}

// stop judges the answer with which the model wants to stop.
func (r *run) stop(ctx context.Context) error {
	var due []string
	var reply llm.Reply
	err := r.locked(ctx, func() {
		reply = r.event.reply(r.store.Answers)
		if !r.prepareStop() {
			return
		}
		due = r.follower.Machine().Pending()[0].Checks
		if len(due) == 0 {
			r.judgeStop(reply, nil)
		}
	})
	if err != nil || len(due) == 0 {
		return err
	}
	if err := perform.CheckDir(r.hook.Dir); err != nil {
		return err
	}
	// Checks can take minutes, for which no other event should wait.
	checks := perform.RunChecks(ctx, r.checkDir(), due, reply)
	if ctx.Err() != nil {
		return errors.New("the checks were interrupted")
	}
	return r.locked(ctx, func() {
		r.resume()
		failed := slices.ContainsFunc(checks, func(c guards.Check) bool { return !c.Passed })
		// A phase's own check ends the phase if it passes, even in a turn that it does not bind.
		if r.haltCause() == "" && (!failed || !r.store.Unchecked) {
			r.judgeStop(reply, checks)
		}
	})
}

func (r *run) checkDir() string { return cmp.Or(r.hook.Dir, r.store.Dir) }

// prepareStop ends the turn's calls, and reports whether its answer is to be judged.
func (r *run) prepareStop() bool {
	r.resume()
	r.store.Recent.rest()
	if r.haltCause() != "" && (r.store.Asked || !r.paused()) {
		return false // The user has been told.
	}
	r.recordAll()
	waits := false
	if r.event.Agent == "" {
		waits = r.session.Changes.stop(r.event.Tasks)
		r.store.Planning = r.event.Mode == "plan"
		r.store.Unchecked = r.store.Planning || r.session.Changes.None
		r.configure()
	}
	r.tellHalt()
	if r.answer.halt != "" || waits {
		return false
	}
	r.hear()
	return r.follower.Next()
}

func (r *run) judgeStop(reply llm.Reply, checks []guards.Check) {
	if r.event.AllAnswers != nil {
		r.store.Answers = *r.event.AllAnswers
	}
	r.store.Owed = nil
	reply.Usage = r.unrecordedUsage()
	r.record(fsm.Event{Kind: fsm.EventReply, Reply: &reply, Checks: checks})
	if r.follower.Next() {
		r.store.Nudge = strings.Join(r.store.Owed, "\n\n")
		r.answer.nudge = r.store.Nudge
	}
	r.store.Owed = nil
	if r.follower.Machine().State() != states.Done {
		r.tellHalt()
	}
}

// forget tells the guards that the model no longer sees its earlier results.
func (r *run) forget() {
	r.recordEnded()
	r.record(fsm.Event{Kind: fsm.EventForget})
}

// end closes the run of a session that was left in the middle of a turn. A phase that
// waits can still be approved once the session is resumed.
func (r *run) end() {
	r.recordAll()
	r.store.Recent.interrupt()
	if r.follower.Next() {
		r.record(fsm.Event{Kind: fsm.EventCancel})
	}
	journalfile.RemoveOrphans(r.folder)
}
