package fsm

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/internal/core/moment"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// takeIn adds what an event says to the memory, and fills in the event's step.
func (mv *move) takeIn(ev *Event) {
	elapsed := mv.countTime(ev)
	if ev.Kind != EventSteer {
		mv.View.CanSummarise = ev.Summarisable && (mv.Halvings < maxHalvings || ev.Kind == EventReply)
	}
	mv.remember(ev)
	switch ev.Kind {
	case EventConfigure:
		mv.onConfigure(ev)
	case EventPrompt:
		mv.onPrompt(ev)
	case EventSteer:
		mv.onSteer(ev)
	case EventSummary:
		mv.onSummary(ev)
	case EventReply:
		mv.onReply(ev)
	case EventError:
		mv.onError(ev)
	case EventTimeout:
		mv.Delay = 0
		mv.judge(transitions.RequestHook, mv.askAgainAboutRequest)
	case EventApproval:
		mv.onApproval(ev)
	case EventStart:
		mv.Status[ev.Index-1] = started
		mv.View.Step.Calls[ev.Index-1].Started = true
	case EventResult:
		mv.onResult(ev, elapsed)
	case EventLost:
		mv.judge(transitions.CallHook, mv.answerLost)
	case EventCancel:
		mv.spend(mv.setup.priced(ev.Usage, mv.View.Model))
		mv.end(states.Cancelled, "the run was cancelled")
	case EventForget:
		mv.forgetBefore(mv.View.Totals.Steps + 1)
	}
	ev.Step = mv.View.Totals.Steps
	if ev.Kind == EventError {
		// A failed request is no step. It belongs to the step that it failed to be.
		ev.Step++
	}
}

// countTime adds the time since the last event to the totals, unless the run was
// waiting for a person, or no process had it. It returns what it has added.
func (mv *move) countTime(ev *Event) (elapsed time.Duration) {
	if ev.Kind == EventSteer && !ev.Resumed && !mv.State.Ended() {
		return 0 // It comes in the middle of some work, and the end of that counts the time.
	}
	rested := ev.Resumed || ev.Kind == EventConfigure || ev.Kind == EventPrompt || ev.Kind == EventSteer || mv.awaitsApproval()
	if ev.Elapsed > 0 {
		elapsed = ev.Elapsed
	} else if !rested && !mv.Time.IsZero() {
		elapsed = max(ev.Time.Sub(mv.Time), 0)
	}
	mv.View.Totals.Elapsed += elapsed
	mv.Time = ev.Time
	return elapsed
}

func (mv *move) awaitsApproval() bool {
	return slices.ContainsFunc(mv.Status, status.waits) || mv.State == states.Wait && mv.View.Entering != ""
}

func (mv *move) spend(u llm.Usage) { mv.View.Totals.Usage = mv.View.Totals.Usage.Add(u) }

func (mv *move) onConfigure(ev *Event) {
	config := &mv.setup.Config
	ev.Config = config
	if mv.Config != nil && !slices.Equal(mv.Config.Models, config.Models) {
		mv.View.Model = 0
		mv.View.Streaks.Retries = 0
		mv.Delay = 0
	}
	mv.Config = config
	mv.View.Meta = config.Meta
	mv.View.HasTools = len(config.Tools) > 0 || config.Foreign
	mv.View.Tools = toolNames(config)
	mv.View.Models = max(len(config.Models), 1)
	mv.forgetLostPhases()
	mv.takeChain()
	mv.fold(moment.Moment{Kind: moment.Setup, Text: config.System})

	// What the old setup had cleared must not escape a stricter one.
	for i := range mv.View.Step.Calls {
		call := &mv.View.Step.Calls[i]
		call.Approval = mv.setup.spec(call.Name).Approval
	}
	mv.judge(transitions.CallHook, mv.askAgainAboutCalls)
	if mv.Prompted && mv.State == states.Wait {
		mv.judge(transitions.RequestHook, mv.askAgainAboutRequest)
	}
}

func (mv *move) onPrompt(ev *Event) {
	mv.Prompted = true
	mv.HaltedBy = ""
	mv.Escalates = false
	for _, msg := range ev.History {
		mv.View.Bulk = addBulk(mv.View.Bulk, 0, attachmentBulk(msg.Attachments))
		for _, result := range msg.Results {
			mv.View.Bulk = addBulk(mv.View.Bulk, 0, resultBulk(result))
		}
		for _, call := range msg.Calls {
			mv.View.ArgBulk = addBulk(mv.View.ArgBulk, 0, argumentBulk(call.Args))
		}
	}
	if ev.Text != "" {
		// The attachments of the prompt before this one are no longer part of the task.
		mv.View.Bulk = addBulk(mv.View.Bulk, mv.View.Totals.Steps, mv.PromptBulk)
		mv.PromptBulk = attachmentBulk(ev.Attachments)
		mv.View.Prompt = ev.Text
		mv.View.Model = 0
		mv.View.Streaks = guards.Streaks{}
		mv.View.Recent = nil
		mv.View.Totals.PromptSteps = 0
		mv.View.Totals.PromptNudges = 0
		mv.View.Totals.PromptPhases = 0
		mv.View.Totals.PhaseSteps = 0
		mv.View.Summarising = false
		mv.Latest = latestCall{}
	}
	if ev.Text != "" || len(ev.History) > 0 {
		mv.fold(moment.Moment{Kind: moment.Prompt, Text: ev.Text, History: ev.History})
	}
	if ev.Text != "" || mv.Unread {
		mv.Delay = 0
	}
	mv.take(transitions.Prompt)
	if len(mv.Status) > 0 {
		// The run was cancelled during a sub-agent's work, and returns to that call.
		mv.take(transitions.Call)
	}
}

func (mv *move) onReply(ev *Event) {
	reply := ev.Reply
	view := &mv.View
	mv.Delay = 0
	mv.spend(mv.setup.priced(reply.Usage, view.Model))
	mv.spend(ev.Usage)
	view.Step = guards.Step{Text: reply.Text, Stop: reply.Stop, Checks: ev.Checks}
	view.Totals.Steps++
	view.Totals.PromptSteps++
	if view.Phase != "" {
		view.Totals.PhaseSteps++
	}
	view.Totals.Context = reply.Usage.Tokens()
	view.Summarising = false
	mv.Halvings = 0
	view.Streaks.Failures = 0
	view.Streaks.Retries = 0
	if reply.Stop == llm.Paused {
		view.Streaks.Pauses++
	} else {
		view.Streaks.Pauses = 0
	}
	if len(reply.Calls) == 0 || reply.Stop == llm.Refusal {
		view.Step.Reasoning = reasoningIn(reply.Payload)
		mv.stop()
		return
	}

	view.Totals.Calls += len(reply.Calls)
	view.Step.Calls = make([]guards.Call, len(reply.Calls))
	for i, call := range reply.Calls {
		view.Step.Calls[i] = mv.countCall(i+1, call)
		view.ArgBulk = addBulk(view.ArgBulk, view.Totals.Steps, argumentBulk(call.Args))
	}
	mv.Status = make([]status, len(reply.Calls))
	mv.StepStates = mv.States
	mv.take(transitions.Call)
	mv.judge(transitions.CallHook, mv.askAboutCalls)
}

// reasoningIn returns all text in a reply's payload. Each API keeps its reasoning there,
// in a shape of its own.
func reasoningIn(p *llm.Payload) string {
	if p == nil {
		return ""
	}
	var texts []string
	tokens := json.NewDecoder(bytes.NewReader(p.Data))
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		if text, ok := token.(string); ok {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

// countCall compares a call with the one before it.
func (mv *move) countCall(index int, c llm.Call) guards.Call {
	spec := mv.setup.spec(c.Name)
	sum := digest.Call(c.Name, c.Args, spec.IgnoreArgs)
	before := mv.Latest
	mv.Latest = latestCall{}
	if !spec.Polling {
		mv.Latest = latestCall{Name: c.Name, Digest: sum, SameCall: 1, SameTool: 1}
		if before.Digest == sum {
			mv.Latest.SameCall += before.SameCall
		}
		if before.Name == c.Name {
			mv.Latest.SameTool += before.SameTool
		}
	}
	return guards.Call{
		Index: index, Name: c.Name, Args: c.Args, Digest: sum, SameCall: mv.Latest.SameCall, SameTool: mv.Latest.SameTool,
		ReadOnly: spec.ReadOnly, Polling: spec.Polling, Approval: spec.Approval, Rechecks: spec.Rechecks,
		// A sub-agent is idempotent only in that a crashed call goes on. A new one works anew.
		Idempotent: spec.Idempotent && !slices.Contains(mv.setup.SubAgents, c.Name),
	}
}

func (mv *move) onError(ev *Event) {
	mv.Delay = 0
	mv.spend(mv.setup.priced(ev.Err.Usage, mv.View.Model))
	mv.View.Step = guards.Step{Err: ev.Err}
	mv.View.Streaks.Failures++
	mv.stop()
}

func (mv *move) onApproval(ev *Event) {
	if ev.Index == 0 {
		mv.onPhaseApproval(ev)
		return
	}
	if mv.Status[ev.Index-1].hasStarted() {
		mv.Status[ev.Index-1] = started
	} else {
		mv.Status[ev.Index-1] = cleared
	}
	if !ev.Approved {
		mv.judge(transitions.CallHook, mv.answerDenied)
	} else if ev.Args != "" {
		mv.View.Step.Calls[ev.Index-1].Given = ev.Args
		mv.judge(transitions.CallHook, mv.askAboutApproversArgs)
	}
}

func (mv *move) onResult(ev *Event, elapsed time.Duration) {
	call := &mv.View.Step.Calls[ev.Index-1]
	call.Result.Text = ev.Result.Text
	call.Result.IsError = ev.Result.IsError
	call.Result.Attached = ev.Result.Attached
	call.Missing = ev.Missing
	call.Started = !ev.NotRun
	call.Ran = call.Started && !ev.Missing
	call.Unsure = ev.Unsure
	call.Elapsed = elapsed
	mv.Status[ev.Index-1] = answered
	mv.spend(ev.Usage)
	if ev.Halt != "" {
		halt := guards.Verdict{Action: guards.Halt, Reason: states.Guard, Cause: ev.Halt, Escalates: true}
		mv.judge(transitions.CallHook, func() { mv.rule(byMachine, transitions.CallHook, ev.Index, halt) })
	}
}
