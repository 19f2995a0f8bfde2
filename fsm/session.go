package fsm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/bridge"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

func init() {
	bridge.NewStepper = func(a *Agent, j Journal) any {
		r := a.newRun(nil)
		r.journal, r.uncancelled = j, context.Background()
		return stepper{r}
	}
}

// stepper is a run without its loop, for the Temporal driver, whose workflow is
// the loop. Its exported methods are the interface of the same name there. After
// an error it must be dropped.
type stepper struct{ *run }

// Load folds records that are already in the journal.
func (s stepper) Load(records []Record) error { return s.load(records) }

// Pending is the machine's.
func (s stepper) Pending() []Effect { return s.machine.Pending() }

// Result returns where the run stands.
func (s stepper) Result() Result { return s.result(s.journal) }

// SetResumed says whether the time before the next record is left out of the budget.
func (s stepper) SetResumed(resumed bool) { s.resumed = resumed }

// Record decides on ev, writes it down and applies it.
func (s stepper) Record(ctx context.Context, ev Event) error { return s.record(ctx, ev) }

// Resolve returns the agent's config under another policy, with the rules file
// read anew.
func (s stepper) Resolve(p guards.Policy) (Config, []guards.Warning, error) {
	k, err := newKit(&s.options, []guards.Policy{p}, nil)
	if err != nil {
		return Config{}, nil, err
	}
	return k.config, k.warnings, s.checkSafety(k)
}

// SetUpNew prepares a run that has no record. If base is not nil, its policy and
// rules stand in for the agent's.
func (s stepper) SetUpNew(base *Config, opts ...Option) (warnings []guards.Warning, err error) {
	if base != nil {
		s.policies = []guards.Policy{base.Policy}
	}
	for _, opt := range opts {
		opt(&s.options)
	}
	s.customised = true
	if err := s.setUpNew(base); err != nil {
		return nil, err
	}
	return s.kit.warnings, nil
}

// SetUp prepares a recorded run, and says what the agent lacks for it.
func (s stepper) SetUp() error {
	if s.kit != nil {
		return nil
	}
	if s.machine.mem.Config == nil {
		return errEmptyJournal
	}
	err := s.setUpResumed()
	// Workers differ in such things as their folder, and take turns at one run.
	s.config.Host = s.machine.mem.Config.Host
	if err != nil {
		s.kit = nil
	}
	return err
}

// Observed tells the observers of work as of one call of Resume.
func (s stepper) Observed(ctx context.Context, work func() error) error {
	if s.waiting = nil; len(s.observers) == 0 {
		return work()
	}
	s.observe(ctx, Observation{Kind: ObserveBegin, Step: s.machine.Totals().Steps})
	err := work()
	result, outcome := s.Result(), err
	if result.Waiting = s.waiting; err == nil && result.State == states.Errs {
		outcome = &Error{Reason: result.Reason, Cause: result.Cause, Err: s.failure}
	}
	s.observe(ctx, Observation{Kind: ObserveEnd, Step: result.Steps, Result: &result, Err: outcome})
	return err
}

func (s stepper) configure(ctx context.Context) error {
	if s.configured() {
		return nil
	}
	return s.record(ctx, Event{Kind: EventConfigure, Config: new(s.config)})
}

// Prompt adds a user turn. Without text it lets a stopped run go on, if it can.
func (s stepper) Prompt(ctx context.Context, prompt string) error {
	if prompt == "" && (s.over() || !s.machine.State().Ended()) {
		return nil
	}
	if err := s.configure(ctx); err != nil {
		return err
	}
	s.prompt = prompt
	return s.sendPrompt(ctx)
}

// Request asks the model at once: the delay is the caller's to wait for.
func (s stepper) Request(ctx context.Context) error {
	if err := s.configure(ctx); err != nil {
		return err
	}
	e := s.Pending()[0]
	e.Delay = 0
	return s.request(ctx, &e)
}

// Approve settles the waiting calls that it can, and returns the rest.
func (s stepper) Approve(ctx context.Context, decisions map[string]Decision) ([]Waiting, error) {
	s.decisions, s.waiting = decisions, nil
	err := s.approve(ctx, s.Pending())
	return slices.Clone(s.waiting), err
}

// Call runs the pending calls, which must not be a sub-agent's.
func (s stepper) Call(ctx context.Context) error {
	effects := s.Pending()
	if effects[0].ReadOnly {
		return s.read(ctx, effects)
	}
	return s.act(ctx, &effects[0])
}

// Sub returns the stepper of the sub-agent behind a call, with nothing loaded.
func (s stepper) Sub(call Effect, j Journal) (any, error) { return s.sub(call, j) }

func (s stepper) sub(call Effect, j Journal) (stepper, error) {
	for _, tool := range s.tools {
		if sub, ok := tool.(*subAgent); ok && sub.spec.Name == call.Tool {
			return stepper{s.childRun(sub, &call, j)}, nil
		}
	}
	return stepper{}, fmt.Errorf("the run needs the sub-agent %q, which is missing", call.Tool)
}

// HandOff takes the pending call to a sub-agent as far as it goes without driving
// the sub-agent: it starts one that is new, and records the result of one that has
// ended. With stop, it first cancels one that has not. It reports whether the call
// is still open.
func (s stepper) HandOff(ctx context.Context, stop bool) (open bool, err error) {
	e := s.Pending()[0]
	j, err := s.journal.Child(ctx, e.Step, e.Index)
	if err != nil {
		return false, err
	}
	child, err := s.sub(e, j)
	if err == nil {
		err = child.open(ctx)
	}
	if err != nil {
		return false, err
	}
	if !e.Rerun || !child.machine.mem.Prompted {
		if entered, err := s.enter(ctx, child.run, &e); !entered {
			return false, err
		}
		if err := child.Observed(ctx, func() error { return child.begin(ctx) }); err != nil {
			return false, err
		}
	}
	if stop {
		if err := child.Cancel(ctx); err != nil {
			return false, err
		}
	}
	if !child.machine.State().Ended() {
		return true, nil
	}
	return false, s.recordChild(ctx, child.run, &e)
}

// Cancel ends the run, and before it any sub-agent that is at work. It needs none
// of the run's tools but its sub-agents.
func (s stepper) Cancel(ctx context.Context) error {
	effects := s.Pending()
	if len(effects) == 0 {
		return errors.New("the run has no prompt yet")
	}
	if s.kit == nil {
		s.config = *s.machine.mem.Config
	}
	if e := effects[0]; e.Rerun && slices.Contains(s.config.SubAgents, e.Tool) {
		if _, err := s.HandOff(ctx, true); err != nil {
			return err
		}
	}
	if s.machine.State().Ended() {
		return nil
	}
	return s.cancel(ctx, llm.Usage{})
}
