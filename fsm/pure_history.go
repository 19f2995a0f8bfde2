package fsm

import (
	"cmp"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/argument"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// This file keeps the history that conditions ask about. It is worked out from the records,
// and nothing is ever taken out of it, so it outlasts compaction, restarts and resumes.

// historian is a built-in guard that reads the history.
type historian interface{ Needs() history.Needs }

func needsOf(chain []guards.Guard) (needs history.Needs) {
	for _, g := range chain {
		if g, ok := g.(historian); ok {
			needs = needs.With(g.Needs())
		}
	}
	return needs
}

// aside is what a driver has said of a call of the step, beside its arguments and result.
type aside struct {
	Folder argument.Folder `json:"folder,omitzero"`
	// Shared is what the sub-agent behind the call has done.
	Shared *history.News `json:"shared,omitempty"`
	// Open stands at the index 0, and is [history.News.Open].
	Open []history.Call `json:"open,omitempty"`
}

// remember adds to the history what an event says, but for calls, which wait until the
// guards are through with their results.
func (mv *move) remember(ev *Event) {
	h := &mv.View.History
	for index, folder := range ev.Folders {
		mv.Asides = withEntry(mv.Asides, index, aside{Folder: folder})
	}
	if ev.Shared != nil && len(ev.Shared.Open) > 0 {
		mv.Asides = withEntry(mv.Asides, 0, aside{Open: ev.Shared.Open})
	}
	if ev.Kind == EventResult && ev.Shared != nil {
		mv.Asides = withEntry(mv.Asides, ev.Index, aside{Shared: ev.Shared})
	} else {
		*h = h.WithNews(ev.Shared, mv.View.Totals.Steps, 0)
	}
	switch {
	case ev.Kind == EventConfigure:
		*h = h.Keeping(mv.setup.needs).WithText(mv.setup.System).WithText(mv.setup.Rules)
		if h.Prompt == "" && !h.IsIdle() && mv.setup.Parent == "" {
			h.Prompt = mv.View.Prompt // Until now no condition has asked for it.
		}
	case mv.setup.Parent != "":
		// A sub-agent's task is a model's words, and not the user's.
	case ev.Kind == EventPrompt, ev.Kind == EventSteer:
		*h = withMessages(*h, ev.History).WithTurn(ev.Text)
	}
}

// withMessages adds the conversation with which a run starts.
func withMessages(h history.History, messages []llm.Message) history.History {
	for i, msg := range messages {
		if msg.Role == llm.User && !msg.Automatic {
			h = h.WithTurn(msg.Text)
		}
		var calls []history.Call
		for j, result := range msg.Results {
			if !result.IsError {
				call := messages[i-1].Calls[j]
				calls = append(calls, history.Call{Tool: call.Name, Args: call.Args, Result: result.Text, Index: j + 1})
			}
		}
		if len(calls) > 0 {
			h = h.WithEarlierReply(calls)
		}
	}
	return h
}

// rememberCalls adds the step's calls to the history, once. A step that halts may end
// without its results being judged.
func (mv *move) rememberCalls() {
	if !mv.remembered && len(mv.View.Step.Calls) > 0 {
		mv.View.History = mv.historyWith(mv.View.Step.Calls)
		mv.remembered = true
	}
}

// historyWith returns the history with some calls of the step, as far as they have come.
func (mem *memory) historyWith(calls []guards.Call) history.History {
	h := mem.View.History
	step := mem.View.Totals.Steps
	for i := range calls {
		c := &calls[i]
		if news := mem.Asides[c.Index].Shared; news != nil {
			h = h.WithNews(news, step, c.Index)
		} else if c.Started && mem.Config.ours() && slices.Contains(mem.Config.SubAgents, c.Name) {
			// Its journal was lost, or nothing was kept when it ran.
			h = h.WithNews(history.Lost, step, c.Index)
		}
		pending := mem.Status[c.Index-1] != answered && !c.Missing
		unknown := pending || c.Unsure || c.Started && !c.Ran
		if unknown || c.Ran && !c.Result.IsError {
			h = h.WithCall(history.Call{
				Tool: c.Name, Args: c.Args, Result: c.Result.Text, Step: step, Index: c.Index, InDoubt: unknown || mem.withholds(c),
			})
		}
	}
	return h
}

// withholds reports whether a guard's halt has taken a call's result away.
func (mem *memory) withholds(c *guards.Call) bool {
	return slices.ContainsFunc(mem.View.Step.Verdicts, func(r guards.Ruling) bool {
		return r.Index == c.Index && r.Hook == transitions.ResultHook && r.Reason == states.Guard && !r.Ignored
	})
}

// viewFor returns the view that a built-in guard gets, about call if that is not nil.
func (mv *move) viewFor(g guards.Guard, call *guards.Call) *guards.View {
	if _, reads := g.(historian); !reads || call == nil || mv.View.History.IsIdle() && mv.Asides == nil {
		return &mv.View
	}
	view := mv.View
	view.History = mv.historyWith(view.Step.Calls[:call.Index-1])
	for _, open := range mv.Asides[0].Open {
		view.History = view.History.WithCall(open)
	}
	view.Folder = mv.Asides[call.Index].Folder
	return &view
}

// History returns what conditions know of the run. It is for our own drivers, which may
// keep it apart from the rest of the machine's state.
func (m *Machine) History() *history.History { return &m.mem.View.History }

// NewsFrom returns, for [Event.Shared], what m has yet to hear of another run of its
// family: the one above it, a sub-agent, or one beside it. It is nil if nothing is new.
// The calls of a step count once that step has ended.
func (m *Machine) NewsFrom(other *Machine) *history.News {
	if other.mem.View.History.IsIdle() {
		return nil
	}
	news := m.mem.newsFrom(&other.mem, 0)
	if !m.mem.View.History.IsNew(news) {
		return nil
	}
	return news
}

// newsFrom leaves out the other's call with the index handOff. With that index, the other's
// step stands still, and its remaining calls count as far as they have come.
func (mem *memory) newsFrom(other *memory, handOff int) *history.News {
	theirs := other.View.History
	if handOff > 0 {
		theirs = other.historyWith(slices.Delete(slices.Clone(other.View.Step.Calls), handOff-1, handOff))
	}
	news := mem.View.History.NewsFrom(mem.familyName(), theirs, other.familyName())
	if mem.Config == nil || mem.Config.Parent == other.Config.RunID {
		news.Prompt = theirs.Prompt
		news.Phase = cmp.Or(other.View.Phase, theirs.Phase)
	}
	return news
}

// familyName tells a run from its sub-agents. The top run's id would not do, as a fork has another.
func (mem *memory) familyName() string {
	switch {
	case mem.Config == nil:
		return ""
	case mem.Config.Parent == "":
		return "/"
	}
	return mem.Config.RunID
}
