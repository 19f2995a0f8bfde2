// Package follow puts the guards around an agent whose loop and tools are not ours:
// a loop of your own, a client behind the proxy, a coding agent with hooks, or a
// recording. Its host tells a [Run] what happens, and carries out what it hands back.
//
// It alone knows the defaults for such runs, what lifts a halt, and which limits
// cannot act. Unless the policy says otherwise, steps and calls have no limit.
package follow

import (
	"encoding/json"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/perform"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// Run is one conversation of an agent. After a fault it records nothing more and
// releases no call, so a loop need only look at [Run.Err] when it ends. It is not
// safe for concurrent use.
type Run struct {
	// OnRecord, if it is set, is given each new record before anything acts on it, and
	// must not keep the pointer. Its error is a fault.
	OnRecord func(*fsm.Record) error

	// Dir, if it is set, is the absolute path of the folder in which the agent's relative
	// paths start. Rules then meet a path in each spelling, and through symbolic links.
	Dir string

	// Earlier, if it is set, returns the run's records so far. Conditions that a new config
	// brings then know what came before it. Without it they fail if they ask for that.
	Earlier func() ([]fsm.Record, error)

	host    Host
	own     []guards.Guard
	machine *fsm.Machine
	halt    *fsm.Error
	fault   error
	// strict is set if a rule or a guard must meet each call under its own name.
	strict bool

	calls []Call       // of the latest reply
	owed  []fsm.Record // since the latest prompt or reply, until [Run.Owed] has read them
	rec   fsm.Record   // the latest, kept here so that it is not allocated anew
}

// Call is a call of the latest reply, with the arguments that the guards have left it.
type Call struct {
	llm.Call
	Index int // its place in the reply, from 1
	// Withheld is set if it must not run. Answer is then what the model is told.
	Withheld bool
	Answer   string

	ended bool       // its result is recorded
	early *fsm.Event // its result, if that has come before its turn
}

func (c Call) open() bool { return !c.Withheld && !c.ended }

// Start returns a run for a loop of your own, under the zero [Host].
func Start(p guards.Policy, own ...guards.Guard) *Run {
	r := Host{}.NewRun(own...)
	r.Configure(fsm.Config{Policy: p})
	return r
}

// NewRun returns a run that is yet to be configured or loaded.
func (h Host) NewRun(own ...guards.Guard) *Run {
	return &Run{host: h, own: own, machine: fsm.NewMachine(own...)}
}

// Clone returns a run that stands where r does, and has no OnRecord or Earlier. It only reads r.
func (r *Run) Clone() *Run {
	clone := *r
	clone.OnRecord = nil
	clone.Earlier = nil
	clone.machine = r.machine.Clone()
	clone.calls = slices.Clone(r.calls)
	clone.owed = slices.Clip(r.owed)
	return &clone
}

// Machine returns the run's machine. Read it, but give events to the run.
func (r *Run) Machine() *fsm.Machine { return r.machine }

// Halt returns why a guard has ended the run, or nil. It stands until a prompt with
// text lifts it. The reason is [states.Completed] if an earlier answer stands.
func (r *Run) Halt() *fsm.Error { return r.halt }

// Fault returns what has kept the run from being followed, or nil.
func (r *Run) Fault() error { return r.fault }

// Err returns the fault, or an [*fsm.Error] if the run has ended without an answer,
// or [fsm.ErrCallsWait] if it waits for approval.
func (r *Run) Err() error {
	switch {
	case r.fault != nil:
		return r.fault
	case len(r.Waiting()) > 0:
		return fsm.ErrCallsWait
	case r.machine.State() != states.Errs:
		return nil
	}
	end := r.machine.Pending()[0]
	return &fsm.Error{Reason: end.Reason, Cause: end.Cause}
}

// Next reports whether the model is to be asked now.
func (r *Run) Next() bool {
	pending := r.machine.Pending()
	return r.fault == nil && len(pending) > 0 && pending[0].Kind == fsm.EffectRequest
}

// Waiting returns the calls, or the phase, that wait for an [fsm.EventApproval].
func (r *Run) Waiting() []fsm.Effect {
	if r.host.Past && !r.host.Journal {
		return nil // No verdict on a transcript is obeyed, and replay is spared the look.
	}
	if pending := r.machine.Pending(); len(pending) > 0 && pending[0].Kind == fsm.EffectApproval {
		return pending
	}
	return nil
}

// Calls returns every call of the latest reply. They are good until the next event,
// or until [Run.Owed] has handed over their results.
func (r *Run) Calls() []Call { return r.calls }

// Cleared returns the calls that are to run now. While one waits for approval, none is.
func (r *Run) Cleared() []Call {
	if r.fault != nil || r.machine.State() != states.Tool {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.calls), func(c Call) bool { return !c.open() || c.early != nil })
}

// Owed hands over what the model has to be shown after the latest prompt or reply: one
// message with the results of all calls, as the guards have left them, and any
// automatic user turns. It returns each message once, and none while calls are open.
func (r *Run) Owed() []llm.Message {
	if r.hasOpenCalls() {
		return nil
	}
	var conversation fsm.Conversation
	for _, rec := range r.owed {
		conversation.Apply(rec)
	}
	r.owed = nil
	r.calls = nil
	return slices.DeleteFunc(conversation.Request().Messages, func(m llm.Message) bool { return m.Role != llm.Tool && !m.Automatic })
}

func (r *Run) hasOpenCalls() bool {
	at := r.machine.State()
	return at == states.TPre || at == states.Tool
}

// Load applies records of this run that it has yet to see. It asks no guard.
func (r *Run) Load(records ...fsm.Record) error {
	for i := range records {
		if err := r.machine.Apply(records[i]); err != nil {
			return err
		}
		r.takeIn(&records[i])
	}
	return nil
}

// takeIn follows a record that the machine has applied.
func (r *Run) takeIn(rec *fsm.Record) {
	switch rec.Kind {
	case fsm.EventConfigure:
		r.strict = !rec.Config.Shadow && (len(rec.Config.Guards) > 0 || perform.HasSafetyRule(rec.Config.Policy))
	case fsm.EventPrompt:
		r.halt = nil
		r.owed = nil
	case fsm.EventResult:
		r.calls[rec.Index-1].ended = true
		r.calls[rec.Index-1].early = nil
	case fsm.EventReply:
		r.owed = nil
		r.calls = r.calls[:0]
		for i, call := range rec.Reply.Calls {
			r.calls = append(r.calls, Call{Call: call, Index: i + 1})
		}
	}
	if !r.host.watches() {
		r.owed = append(r.owed, *rec)
	}
	for i := range rec.Verdicts {
		switch v := &rec.Verdicts[i]; {
		case v.Ignored:
		case v.Action == guards.Halt || v.Action == guards.Finish:
			// A recording goes on after a halt if its run was resumed.
			if !r.host.Past {
				r.halt = &fsm.Error{Reason: rec.Reason, Cause: rec.Cause}
			}
		case v.Action == guards.Deny || v.Action == guards.Supply:
			r.calls[v.Index-1].Withheld = true
			r.calls[v.Index-1].Answer = v.Text
		case v.Action == guards.Rewrite:
			r.calls[v.Index-1].Args = v.Args
		}
	}
}

// snapshot is a run between two steps.
type snapshot struct {
	Machine *fsm.Machine  `json:"machine"`
	Strict  bool          `json:"strict,omitempty"`
	Reason  states.Reason `json:"halt_reason,omitempty"`
	Cause   string        `json:"halt_cause,omitempty"`
}

// MarshalJSON returns the state of a run that has no open call, without what is owed,
// to carry it to another process. To keep a run for longer, keep its records.
func (r *Run) MarshalJSON() ([]byte, error) {
	if r.hasOpenCalls() {
		return nil, errOpenCalls
	}
	s := snapshot{Machine: r.machine, Strict: r.strict}
	if r.halt != nil {
		s.Reason = r.halt.Reason
		s.Cause = r.halt.Cause
	}
	return json.Marshal(s)
}

// UnmarshalJSON loads a state into a run that [Host.NewRun] made.
func (r *Run) UnmarshalJSON(data []byte) error {
	s := snapshot{Machine: r.machine}
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	r.strict = s.Strict
	if s.Reason != "" {
		r.halt = &fsm.Error{Reason: s.Reason, Cause: s.Cause}
	}
	return nil
}
