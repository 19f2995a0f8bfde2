package fsm

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/llm"
)

// Agent drives runs live: it calls the model, the tools and the approver, and
// leaves every decision to a [Machine]. It is safe for concurrent runs.
type Agent struct {
	options options
	kit     *kit
	asked   wishes
}

// NewAgent checks the setup and returns an agent. It makes no request.
func NewAgent(model llm.Model, opts ...Option) (*Agent, error) {
	a := &Agent{options: options{model: model}}
	for _, opt := range opts {
		opt(&a.options)
	}
	if o := &a.options; o.hasJournal() || o.runID != "" || o.drivesARun() {
		return nil, errors.New("WithJournal, WithRunID, WithPrompt, WithAttachments, WithInbox and WithDecision are for one run, not for an agent")
	}
	kit, err := newKit(&a.options, a.options.policies, nil)
	if err != nil {
		return nil, err
	}
	a.kit = kit
	a.asked = wishesOf(a.options.policies)
	return a, nil
}

// Run starts a run and drives it until it ends or pauses.
//
// The error is nil for DONE, and for a pause, which [Result.Waiting] shows. It is
// an [*Error] for ERRS. Any other error is about the setup, the journal or a drain: the
// run then stands where its journal does, and can be resumed.
func (a *Agent) Run(ctx context.Context, prompt string, opts ...Option) (Result, error) {
	s := a.newSession(opts)
	if err := s.inbox.claim(); err != nil {
		return Result{}, err
	}
	defer s.inbox.close()
	if s.prompt != "" || s.decisions != nil {
		return Result{}, errors.New("WithPrompt and WithDecision are for Resume")
	}
	if s.journal == nil {
		s.journal = new(MemoryJournal)
	}
	release, err := s.takeUp(ctx)
	if err != nil {
		return Result{}, err
	}
	defer release()
	if !s.empty() {
		return Result{}, errors.New("the journal already holds a run; resume it, or use a new one")
	}
	s.prompt = captioned(prompt, s.attachments)
	if strings.TrimSpace(s.prompt) == "" && len(s.history) == 0 {
		return Result{}, errors.New("the prompt is empty")
	}
	if err := s.open(); err != nil {
		return Result{}, err
	}
	return s.outcome(s.drive(ctx))
}

// Resume takes up the run in j: after a crash, after a pause ([WithDecision]) or
// after its end ([WithPrompt]). It returns as [Agent.Run] does.
//
// The run keeps its recorded policy and system prompt, unless opts change them.
// But a lower limit, an approval or a rule that the agent sets holds for it too, and
// for its open calls; [Result.Warnings] names the agent's other settings that
// differ. If ctx ends while calls still wait for approval, they go on waiting.
//
// The agent must have each guard and check that the run had, and each tool that it
// has not retired ([WithRetiredTools]). A call with a recorded result is never run
// again. One that started and has none is run again only if its tool is read-only or
// idempotent; otherwise the model is told that its outcome is unknown. Without a
// prompt, a run that ended for a reason that needs one is returned as it stands.
func (a *Agent) Resume(ctx context.Context, j Journal, opts ...Option) (Result, error) {
	s := a.newSession(opts)
	if err := s.inbox.claim(); err != nil {
		return Result{}, err
	}
	defer s.inbox.close()
	if j == nil || s.hasJournal() || s.runID != "" {
		return Result{}, errors.New("a run is resumed from a journal, and without WithJournal or WithRunID")
	}
	s.journal = j
	s.prompt = captioned(s.prompt, s.attachments)
	release, err := s.takeUp(ctx)
	if err != nil {
		return Result{}, err
	}
	defer release()
	if s.empty() {
		return Result{}, errEmptyJournal
	}
	err = s.open()
	if err == nil && !s.machine.mem.Prompted && strings.TrimSpace(s.prompt) == "" {
		err = errors.New("the run stopped before its first prompt was recorded; give the prompt again")
	}
	if err == nil {
		err = s.checkDecisions(ctx)
	}
	if err != nil {
		return s.Result(), err
	}
	return s.outcome(s.drive(ctx))
}

// Verify makes a regression test of a journal. It feeds the recorded replies and
// results to the agent's present policy, guards and tool schemas, and returns a
// [*Difference] for the first decision that has changed. It calls no model, tool
// or check.
func (a *Agent) Verify(ctx context.Context, j Journal, opts ...Option) error {
	s := a.newSession(opts)
	if err := s.open(); err != nil {
		return err
	}
	records, err := j.Records(ctx)
	if err != nil {
		return err
	}
	return verify(records, s.guards, func(c Config) (Config, error) {
		c.Policy = s.config.Policy
		c.Guards = s.config.Guards
		c.Tools = s.config.Tools
		return c, nil
	})
}

var errEmptyJournal = errors.New("the journal holds no run")

func (o *options) hasJournal() bool {
	_, none := o.journal.(noJournal)
	return o.journal != nil && !none
}

// drivesARun reports whether an option is set that only the loop of Run or Resume obeys.
func (o *options) drivesARun() bool {
	return o.prompt != "" || o.attachments != nil || o.decisions != nil || o.inbox != nil
}

// checkDecisions refuses a decision on a call that nobody has been shown.
func (s *Session) checkDecisions(ctx context.Context) error {
	if len(s.decisions) == 0 {
		return nil
	}
	waiting, err := s.waitingCalls(ctx)
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(s.decisions)) {
		if !slices.ContainsFunc(waiting, func(w Waiting) bool { return w.ID == id }) {
			return &NotWaitingError{ID: id}
		}
	}
	return nil
}
