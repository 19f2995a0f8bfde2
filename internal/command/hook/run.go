package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/internal/driver/notify"
	"github.com/agentfsm/agentfsm/states"
)

// run is one event's turn at the run of one agent.
type run struct {
	hook       *Hook
	event      *event
	config     *config.Config
	warnings   []string // about the config
	folder, id string
	answer     answer
	// fault is the first error. Nothing is saved after one.
	fault error

	// These are set while the lock is held.
	session  *session
	store    *store
	follower *follow.Run
}

// locked does work on the run as it stands, and saves what comes of it.
func (r *run) locked(ctx context.Context, work func()) (err error) {
	r.session, err = openSession(ctx, sideFolder(r.folder, r.top()))
	if err != nil {
		return err
	}
	defer r.session.close()
	r.store, err = r.open(r.id)
	if err != nil {
		return err
	}
	r.follower = r.store.run
	r.follower.OnRecord = r.onRecord
	// A journal that was cut short can end in the middle of a step.
	r.endCalls(nil)
	r.measure()
	stood := r.haltCause()
	r.configure()
	if err := r.follower.Fault(); err != nil {
		return err
	}
	if r.id != r.top() {
		r.session.Heard[r.id] = false
	}
	work()
	if err := cmp.Or(r.fault, r.follower.Fault()); err != nil {
		return err
	}
	if r.haltCause() != stood {
		r.announceHalt()
	}
	return errors.Join(r.store.save(), r.session.save())
}

func (r *run) fail(err error) { r.fault = cmp.Or(r.fault, err) }

func (r *run) onRecord(rec *fsm.Record) error {
	if r.hook.Watch {
		for _, v := range rec.Verdicts {
			r.report(fmt.Sprintf("step %d: %s would %s: %s", rec.Step, v.Guard, v.Action, cmp.Or(v.Cause, v.Text)))
		}
	}
	return r.store.add(rec)
}

// record gives the follower an event. What the guards have to tell the model is owed
// to it from then on.
func (r *run) record(ev fsm.Event) {
	r.follower.Record(ev)
	for _, message := range r.follower.Owed() {
		for _, result := range message.Results {
			r.owe(result.Notice)
		}
		r.owe(message.Text)
	}
}

func (r *run) owe(text string) {
	if text != "" {
		r.store.Owed = append(r.store.Owed, environ.Secrets().Hide(text)) // A notice may quote a call.
	}
}

// configure records the setup of a new run, and any change of it.
func (r *run) configure() {
	h, ev := r.hook, r.event
	if r.store.Dir == "" {
		r.store.Dir = h.Client.projectFolder(ev.Cwd)
	}
	c := r.configOf(r.id)
	c.Meta = map[string]string{"client": h.Client.Name, "session": ev.Session, "cwd": r.store.Dir}
	if !r.store.Unchecked {
		c.Checks = h.Checks
	}
	if r.store.Planning {
		c.Policy.Nudge.Evidence = new(false) // A plan announces actions, and takes none.
	}
	if ev.Agent == "" {
		r.warn()
	} else {
		c.Meta["agent"] = ev.Agent
	}
	r.findScripts()
	data, _ := json.Marshal(c) // a config is plain data
	if shortHash(data) != r.store.Setup {
		r.store.Setup = shortHash(data)
		r.record(configureEvent(c))
	}
}

// warn tells the user of settings that cannot act, whenever those change.
func (r *run) warn() {
	host := r.hook.Client.host(r.hook.Watch)
	// A transcript that we can read has tokens once the model has replied twice.
	host.NoTokens = r.event.Transcript == "" || r.follower.Machine().Totals().Steps > 1 && r.session.Meter.spentBy("").Tokens() == 0
	warnings := slices.Concat(r.warnings, r.hook.Client.warnings(r.config, host, r.session.Meter.Models))
	if sum := shortHash([]byte(strings.Join(warnings, "\n"))); sum != r.store.Warned {
		r.store.Warned = sum
		for _, warning := range warnings {
			r.report("warning: " + warning)
		}
	}
}

// report tells the user something.
func (r *run) report(line string) {
	line = "agentfsm: " + text.Line(line)
	fmt.Fprintln(r.hook.Log, line)
	r.answer.notes = append(r.answer.notes, line)
}

func (r *run) notify(m notify.Message) {
	// A later failure comes from another goroutine, so it is not put into the answer.
	notify.Send(r.hook.Notify, m, func(err error) { fmt.Fprintln(r.hook.Log, "agentfsm:", err) })
}

// announceHalt passes on that the run has just been halted or paused.
func (r *run) announceHalt() {
	halt := r.follower.Halt()
	switch {
	case r.paused():
		r.notify(notify.Paused(r.id, r.follower.Waiting()))
	case halt != nil && halt.Reason != states.Completed:
		r.notify(notify.Halted(r.id, halt))
		if halt.Reason == states.Guard && r.event.Agent != "" {
			r.session.Halt = halt.Cause
		}
	}
}

// tell puts what is owed to the model into the answer, and a halt if there is one.
func (r *run) tell() {
	r.answer.context = r.store.Owed
	r.store.Owed = nil
	r.tellHalt()
	if r.answer.halt != "" && !r.hook.Client.halts {
		r.answer.context = append(r.answer.context, stopOrder+r.answer.halt)
	}
}

func (r *run) tellHalt() {
	r.answer.halt = r.haltCause()
	r.store.Asked = r.paused()
}

// paused reports whether a phase waits for approval. No call does between two events.
func (r *run) paused() bool { return len(r.follower.Waiting()) > 0 }

// haltCause says why the agent must not go on, or returns "" if it may.
func (r *run) haltCause() string {
	halt := r.follower.Halt()
	if halt == nil && r.session.Halt != "" {
		halt = &fsm.Error{Reason: states.Guard, Cause: r.session.Halt}
	}
	switch {
	case r.paused():
		return fmt.Sprintf("agentfsm paused the run: %s. To give it, the user sends the one word %q as the next prompt.", text.Line(r.follower.Waiting()[0].Cause), approvalWord)
	case halt == nil:
		return ""
	case halt.Reason == states.Completed:
		return fmt.Sprintf("agentfsm ended the turn, and the last answer stands. %s", liftsHalt)
	case halt.Reason == states.Budget && !strings.Contains(halt.Cause, "steps"):
		return fmt.Sprintf("agentfsm halted the run (%s): %s. Raise the limit and send a new prompt, or start a new session.", halt.Reason, text.Line(halt.Cause))
	}
	return fmt.Sprintf("agentfsm halted the run (%s): %s. %s", halt.Reason, text.Line(halt.Cause), liftsHalt)
}

const liftsHalt = "A new prompt lifts the halt."
