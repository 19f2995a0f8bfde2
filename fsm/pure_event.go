package fsm

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/argument"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
	"github.com/agentfsm/agentfsm/transitions"
)

// EventKind says what happened.
type EventKind string

// The kinds of event, each with the fields of [Event] that it uses.
const (
	// EventConfigure (Config) is a run's first event, and recurs when its setup changes.
	EventConfigure EventKind = "configure"
	// EventPrompt (Text, Attachments; History on the first) is a user turn. Without text it
	// only lets a stopped run go on.
	EventPrompt EventKind = "prompt"
	// EventSteer (Text, Attachments) is a user's message to a run that has its prompt.
	// It fits in any state, and joins the history at the next edge that leaves no call
	// open. In WAIT, a prompt without text is such an edge. In DONE, the run goes on.
	EventSteer EventKind = "steer"
	// EventReply (Reply; Checks, and their Usage, if the reply is final) is the model's answer.
	EventReply EventKind = "reply"
	// EventSummary (Text, Replaces, Keep, Usage) comes from [Conversation.SummaryEvent].
	EventSummary EventKind = "summary"
	// EventError (Err) is a request that got no reply.
	EventError EventKind = "error"
	// EventTimeout (Elapsed) is a request that was given up at its [Effect.Timeout].
	EventTimeout EventKind = "timeout"
	// EventApproval (Step, Index, Approved, By; Text for a denial's reason, Args to
	// replace the call's) settles a waiting call. With Index 0 it settles a phase.
	// With Missing, nobody gave an answer.
	EventApproval EventKind = "approval"
	// EventStart (Step, Index) says that a call with side effects is about to run.
	EventStart EventKind = "start"
	// EventNote (Step, Index, Notes) holds what a running call wrote ahead. In a foreign
	// run, one without an Index is the host's own, and fits in any state.
	EventNote EventKind = "note"
	// EventResult (Step, Index, Result, Usage, Notes, Missing, NotRun, Halt) ends a call.
	// Results are taken in call order.
	EventResult EventKind = "result"
	// EventLost (Step, Index) ends a call that started and will never have a result.
	EventLost EventKind = "lost"
	// EventCancel (Text and Usage, of a reply that is broken off) stops the run. With
	// the Step and Index of a sub-agent's call it leaves the step open, and the next
	// prompt, which must have no text, returns to that call.
	EventCancel EventKind = "cancel"
	// EventForget tells a shadow or foreign run that its agent compacted its context.
	EventForget EventKind = "forget"
)

// Event is something that happened outside the machine. The machine keeps what
// an event points to, so the host must not change it afterwards.
type Event struct {
	Kind EventKind `json:"kind"`
	// Time is the only clock that the machine has. Without it, no time passes.
	Time time.Time `json:"time,omitzero"`
	// Resumed leaves the time since the event before out of the budget.
	Resumed bool `json:"resumed,omitempty"`
	// Elapsed, if set, counts against the budget in place of the time since the
	// event before. A sub-agent's result has it, since pauses may lie between.
	Elapsed time.Duration `json:"elapsed_ns,omitempty"`
	// Step and Index name a call, each counting from 1. For events that are not
	// about a call, the machine fills in the step that they belong to.
	Step  int `json:"step,omitempty"`
	Index int `json:"index,omitempty"`
	// Summarisable is how a host opts in to [EffectSummary]: it sets this to
	// [Conversation.CanSummarise] on an error that says the context is full. For
	// [guards.CompactionPolicy.Tokens], it does so on other events too.
	Summarisable bool `json:"summarisable,omitempty"`
	// Replaces is the number of oldest messages that a summary stands for. Those of
	// them that state the task stay. Keep is the first step of which something is left.
	Replaces int `json:"replaces,omitempty"`
	Keep     int `json:"keep,omitempty"`

	Config      *Config           `json:"config,omitempty"`
	Text        string            `json:"text,omitempty"`
	Attachments []llm.Attachment  `json:"attachments,omitempty"`
	History     []llm.Message     `json:"history,omitempty"`
	Reply       *llm.Reply        `json:"reply,omitempty"`
	Checks      []guards.Check    `json:"checks,omitempty"`
	Err         *llm.Error        `json:"error,omitempty"`
	Approved    bool              `json:"approved,omitempty"`
	By          string            `json:"by,omitempty"` // who approved or denied
	Args        string            `json:"args,omitempty"`
	Result      *llm.Result       `json:"result,omitempty"`
	Missing     bool              `json:"missing,omitempty"` // a shadow run's recording has no result
	NotRun      bool              `json:"not_run,omitempty"` // in that recording, a guard or a person gave the result
	Halt        string            `json:"halt,omitempty"`    // why a sub-agent's halt ends this run too
	Usage       llm.Usage         `json:"usage,omitzero"`
	Notes       map[string]string `json:"notes,omitempty"`

	// Unsure marks a result that does not show whether the call had its effect.
	Unsure bool `json:"unsure,omitempty"`
	// Released holds the indexes of a reply's calls that a hook has let through already.
	Released []int `json:"released,omitempty"`
	// Shared is what rules are to know of the run's family: see [Machine.NewsFrom].
	Shared *history.News `json:"shared,omitempty"`
	// Folders says where the paths of the step's calls lead, by the call's index.
	Folders map[int]argument.Folder `json:"folders,omitempty"`

	// Precedents are the verdicts that a recording has for this event. A shadow run obeys
	// a verdict if the recording obeyed a like one, since the run then did go that way.
	Precedents []guards.Ruling `json:"-"`
}

// suspends reports whether the event cancels the run and leaves its step open.
func (ev *Event) suspends() bool { return ev.Kind == EventCancel && ev.Index > 0 }

// Record is an event with the machine's decision on it. A run is its records.
type Record struct {
	Seq int `json:"seq"` // its place in the run, from 1
	Event
	Edges    []transitions.Transition `json:"edges,omitempty"`
	Verdicts []guards.Ruling          `json:"verdicts,omitempty"`
	// Reason and Cause are set on a record that ends the run.
	Reason states.Reason `json:"reason,omitempty"`
	Cause  string        `json:"cause,omitempty"`
}

// withheldTurn stands for a prompt or a message on which a request guard has halted.
const withheldTurn = "[A guard withheld the user's message.]"

// haltsOnUsersTurn reports whether a request guard of the user's has halted the run, and
// so has refused whatever the user had said since the last request.
func (rec *Record) haltsOnUsersTurn() bool {
	if rec.Reason != states.Guard || rec.Kind == EventApproval && rec.Index == 0 {
		return false
	}
	return slices.ContainsFunc(rec.Verdicts, func(r guards.Ruling) bool { return r.Hook == transitions.RequestHook && r.Action == guards.Halt })
}

// Config is all that a run is set up with. It holds no secret.
type Config struct {
	RunID string `json:"run_id,omitempty"`
	Name  string `json:"name,omitempty"` // the agent's
	// Parent is the run that handed work to this one, Depth levels below the top.
	Parent string `json:"parent,omitempty"`
	Depth  int    `json:"depth,omitempty"`

	// Policy is resolved by the machine.
	Policy guards.Policy `json:"policy"`
	// Waived lists the agent's safety settings that an option of the run has
	// loosened, such as "budget.steps=10", so that a resume does not restore them.
	Waived []string `json:"waived,omitempty"`
	// Guards names the user's own guards, in the order in which they are asked.
	Guards []string `json:"guards,omitempty"`
	System string   `json:"system,omitempty"`
	// Rules is the text of the policy's rules file; it follows System in requests.
	Rules string       `json:"rules,omitempty"`
	Tools []tools.Spec `json:"tools,omitempty"`
	// SubAgents names the tools that are agents with journals of their own.
	SubAgents []string          `json:"sub_agents,omitempty"`
	Models    []llm.ModelInfo   `json:"models,omitempty"` // the first, then its fallbacks
	Checks    []string          `json:"checks,omitempty"` // for the end of the run; a phase names its own
	Meta      map[string]string `json:"meta,omitempty"`
	// Settings are those of every request: see [WithSettings].
	Settings llm.Settings `json:"settings,omitzero"`
	// MaxResult is the most characters of a result that the model is shown, once the
	// guards have seen it. If it is 0, no result or check's output is cut.
	MaxResult int `json:"max_result,omitempty"`
	// Host is whatever the host needs in order to set the run up again.
	Host json.RawMessage `json:"host,omitempty"`

	// Foreign is for an agent that runs a loop of its own, which the host only
	// watches and corrects. Any call is valid, and a prompt needs no text.
	Foreign bool `json:"foreign,omitempty"`
	// Obeys lists the verdicts that the host of a foreign agent can carry out. Others are
	// recorded as ignored. Without a list it is all but a restart, since the history is
	// the agent's own.
	Obeys []guards.Action `json:"obeys,omitempty"`
	// Shadow makes the machine follow a recording: verdicts that would change the
	// run's course are recorded as ignored.
	Shadow bool `json:"shadow,omitempty"`
}

// ours reports whether the machine drives the run, and does not only follow it.
func (c *Config) ours() bool { return !c.Shadow && !c.Foreign }

func (c *Config) canObey(action guards.Action) bool {
	if c.Obeys == nil {
		return !c.Foreign || action != guards.Restart
	}
	return action == guards.Remember || slices.Contains(c.Obeys, action)
}
