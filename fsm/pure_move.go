package fsm

import (
	"errors"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/core/moment"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// A move is the machine's answer to one event. It takes in what the event says,
// gets the verdicts of the guards on the way, and takes each edge that has become
// possible. Deciding and applying make the same move, and so cannot drift apart.
// They differ only in judge, which either asks the guards or reads the record.
type move struct {
	memory        // a copy, which becomes the machine's own when the move is committed
	rec    Record // what the move has come to so far
	course
}

// course is what a move needs on its way, and nobody needs afterwards.
type course struct {
	setup *setup

	// recorded is the decision to follow. It is nil if the guards are to be asked.
	recorded *decision
	err      error // why the recorded decision cannot be followed

	veto       transitions.Edge // what a stop guard wants in place of finish or fail
	outcome    guards.Action    // a Restart or Finish, to follow once the step is over
	keep       int              // the first step that the model can still see, if that has changed
	remembered bool             // the step's calls have joined the history
	ownsChain  bool             // the chain is the move's own copy
}

// A decision is what a record says that the machine made of its event.
type decision struct {
	edges    []transitions.Transition
	verdicts []guards.Ruling
}

// workOut fills in the move's record, and brings its memory up to date.
func (mv *move) workOut() error {
	mv.Seq++
	mv.rec.Seq = mv.Seq
	mv.takeIn(&mv.rec.Event)
	if !mv.rec.suspends() {
		mv.advance()
	}
	if mv.halting() {
		mv.take(transitions.Halt)
	}
	mv.arrive()

	if mv.recorded == nil || mv.err != nil {
		return mv.err
	}
	if len(mv.rec.Verdicts) != len(mv.recorded.verdicts) || !slices.Equal(mv.rec.Edges, mv.recorded.edges) {
		return errors.New("its edges do not follow from its verdicts")
	}
	return nil
}

// advance takes the run as far as it can go without another event.
func (mv *move) advance() {
	if mv.State == states.TPre && mv.halting() {
		mv.judge(transitions.ResultHook, mv.askAboutSupplied)
	}
	if mv.State == states.TPre && !mv.halting() && !slices.ContainsFunc(mv.Status, status.waits) {
		mv.take(transitions.Run)
	}
	// The results of a step that is halted pass the guards too, because the model
	// will read them if the run goes on.
	if mv.State == states.Tool && (mv.halting() || mv.firstOpen() < 0) {
		mv.takeInResults()
		if !mv.halting() {
			mv.take(transitions.Return)
		}
	}
	mv.followOutcome()
	if mv.State == states.Wait && len(mv.rec.Edges) > 0 {
		said := mv.Unread || mv.rec.Kind == EventPrompt && mv.rec.Text != ""
		mv.markRead()
		mv.judge(transitions.RequestHook, mv.askAboutRequest)
		if said && mv.rec.haltsOnUsersTurn() {
			mv.View.Prompt = withheldTurn // A nudge would quote it.
		}
		mv.followOutcome()
	}
	if mv.halting() {
		mv.judge(transitions.CallHook, mv.answerOpenCalls)
	}
}

// takeInResults has the guards judge a step's results, and counts them in.
func (mv *move) takeInResults() {
	for i := range mv.View.Step.Calls {
		call := &mv.View.Step.Calls[i]
		call.Missing = call.Missing || mv.Status[i] != answered
	}
	mv.renewNudges()
	mv.fold(moment.Moment{Kind: moment.Results})
	mv.judge(transitions.ResultHook, mv.askAboutResults)
	mv.rememberCalls()
	mv.cutResults()
	mv.weigh()
	mv.fold(moment.Moment{Kind: moment.Judged})
}

// followOutcome starts the prompt afresh, or ends the run on an earlier answer, if a
// verdict has asked for that.
func (mv *move) followOutcome() {
	switch {
	case mv.halting():
	case mv.outcome == guards.Restart:
		mv.startAfresh()
	case mv.outcome == guards.Finish:
		mv.finish()
	}
	mv.outcome = guards.Allow
}

// stop handles a request that ended without calls. The run finishes or fails,
// unless a stop guard has a veto.
func (mv *move) stop() {
	mv.judge(transitions.StopHook, mv.askAboutStop)
	mv.fold(moment.Moment{Kind: moment.Judged})
	step := &mv.View.Step
	switch {
	case mv.halting(), mv.outcome == guards.Finish:
	case mv.veto != "":
		mv.take(mv.veto)
	case step.Finishing():
		mv.finish()
	default:
		mv.end(failure(step))
		mv.take(transitions.Fail)
	}
}

func failure(s *guards.Step) (states.Reason, string) {
	switch {
	case s.Err != nil:
		return states.ModelError, s.Err.Message
	case s.Stop == llm.Refusal:
		return states.Refused, "the model refused"
	case s.Stop == llm.CutOff:
		return states.ModelError, "the reply was cut off at the token limit"
	case s.Stop == llm.Paused:
		return states.ModelError, "the provider kept pausing the reply"
	}
	return states.ModelError, "the reply was empty"
}

// take adds an edge to the record.
func (mv *move) take(edge transitions.Edge) {
	to := targets[edge]
	mv.rec.Edges = append(mv.rec.Edges, transitions.Transition{Edge: edge, From: mv.State, To: to})
	mv.State = to
}

// end says why the run ends. The first reason stands.
func (mv *move) end(reason states.Reason, cause string) {
	if mv.rec.Reason == "" {
		mv.rec.Reason = reason
		mv.rec.Cause = cause
	}
}

// halting reports whether the run has a reason to end, and has yet to take the edge.
func (mv *move) halting() bool { return mv.rec.Reason != "" && !mv.State.Ended() }

// arrive tidies the memory for the state to which the move's edges have led.
func (mv *move) arrive() {
	if len(mv.rec.Edges) == 0 {
		return
	}
	mv.Reason = mv.rec.Reason
	mv.Cause = mv.rec.Cause
	if mv.State == states.Wait || mv.State.Ended() && !mv.rec.suspends() {
		mv.closeStep()
		mv.markRead()
	}
	if mv.State.Ended() {
		// A run that is taken up again starts afresh, on its first model.
		mv.View.Model = 0
		mv.View.Streaks.Retries = 0
		mv.View.Streaks.Failures = 0
		mv.View.Streaks.Pauses = 0
		mv.View.CanSummarise = false
		mv.View.Summarising = false
		mv.Halvings = 0
		mv.Delay = 0
	}
}
