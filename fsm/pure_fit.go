package fsm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// fits says why ev cannot happen now, if it cannot.
func (m *Machine) fits(ev *Event, at states.State) error {
	if err := checkAttachments(ev); err != nil {
		return err
	}
	switch {
	case ev.Kind == EventSteer:
		return cmp.Or(need(m.mem.Prompted, "the run has no prompt yet"), need(ev.Text != "", "the message is empty"))
	case m.suspended() && (ev.Kind != EventPrompt || ev.Text != ""):
		return errors.New("a sub-agent's call is still open, and a prompt without text must return to it first")
	case ev.Kind == EventConfigure:
		return need(ev.Config != nil, "it has no config")
	case m.setup == nil:
		return errors.New("a run starts with configure")
	case ev.Kind == EventNote && ev.Index == 0:
		return need(!m.setup.ours(), "it names no call")
	case m.entering() && ev.Kind != EventCancel && ev.Kind != EventForget:
		return need(ev.Kind == EventApproval && ev.Index == 0 && ev.Step == m.mem.View.Totals.Steps, "a phase waits for approval")
	case ev.Kind == EventPrompt:
		return m.promptFits(ev, at)
	case !m.mem.Prompted:
		return errors.New("the run has no prompt yet")
	}
	switch ev.Kind {
	case EventReply:
		if at != states.Wait || ev.Reply == nil {
			return errors.New("it needs WAIT and a reply")
		}
		return m.checksFit(ev)
	case EventError:
		return need(at == states.Wait && ev.Err != nil, "it needs WAIT and an error")
	case EventTimeout, EventSummary:
		return need(at == states.Wait, "it needs WAIT")
	case EventApproval, EventStart, EventNote, EventResult, EventLost:
		return m.callFits(ev, at)
	case EventCancel:
		if ev.suspends() {
			return m.callFits(ev, at)
		}
		return need(!at.Ended(), "the run has ended")
	case EventForget:
		return need(!m.setup.ours(), "only a shadow or foreign run takes it")
	}
	return errors.New("there is no such kind of event")
}

// suspended reports whether the run was cancelled with a sub-agent's call left open.
func (m *Machine) suspended() bool { return m.mem.Reason != "" && len(m.mem.Status) > 0 }

func need(ok bool, cause string) error {
	if ok {
		return nil
	}
	return errors.New(cause)
}

func (m *Machine) promptFits(ev *Event, at states.State) error {
	switch {
	case at == states.TPre || at == states.Tool:
		return errors.New("calls are still open")
	case m.mem.Prompted && len(ev.History) > 0:
		return errors.New("only the first prompt can bring a history")
	case ev.Text != "" || !m.setup.ours():
	case !m.mem.Prompted && (len(ev.History) == 0 || ev.History[len(ev.History)-1].Role == llm.Assistant):
		return errors.New("the first prompt is empty")
	case m.mem.Reason.NeedsPrompt():
		return fmt.Errorf("after %s a prompt needs text", m.mem.Reason)
	}
	return checkHistory(ev.History)
}

// checkHistory makes sure that every call has its result, as in a history of ours.
func checkHistory(history []llm.Message) error {
	open := 0
	for i, msg := range history {
		switch {
		case msg.Role != llm.User && msg.Role != llm.Assistant && msg.Role != llm.Tool:
			return fmt.Errorf("history[%d] has the unknown role %q", i, msg.Role)
		case len(msg.Results) != open || (msg.Role == llm.Tool) != (open > 0):
			return fmt.Errorf("history[%d] must be a tool message with one result for each call before it (%d), and has %d", i, open, len(msg.Results))
		case len(msg.Calls) > 0 && msg.Role != llm.Assistant:
			return fmt.Errorf("history[%d] has calls but is not the assistant's", i)
		}
		open = len(msg.Calls)
	}
	return need(open == 0, "the history ends on calls that have no results")
}

// checksFit keeps a host from ending a run by leaving a check out. A shadow run
// takes whatever checks its recording had.
func (m *Machine) checksFit(ev *Event) error {
	if m.setup.Shadow && m.setup.Policy.Workflow.Start != "" {
		return nil
	}
	var want []string
	if ev.Reply.Final() {
		want = m.checksDue()
	}
	if !slices.EqualFunc(ev.Checks, want, func(c guards.Check, name string) bool { return c.Name == name }) {
		return fmt.Errorf("this reply needs the outcomes of exactly these checks: %q", want)
	}
	return nil
}

func (m *Machine) callFits(ev *Event, at states.State) error {
	i := ev.Index - 1
	if ev.Step != m.mem.View.Totals.Steps || i < 0 || i >= len(m.mem.Status) {
		return fmt.Errorf("call %d.%d is not open", ev.Step, ev.Index)
	}
	status := m.mem.Status[i]
	if ev.Kind == EventApproval {
		return need(status.waits(), "the call is not waiting for approval")
	}
	if at != states.Tool || i != m.mem.firstOpen() || status.waits() {
		return fmt.Errorf("it is not the turn of call %d.%d", ev.Step, ev.Index)
	}
	switch ev.Kind {
	case EventStart:
		return need(status != started || m.setup.repeatable(&m.mem.View.Step.Calls[i]), "the call has started before, and must not run again")
	case EventResult:
		return need(ev.Result != nil, "it has no result")
	default:
		return need(status == started, "the call has not started")
	}
}
