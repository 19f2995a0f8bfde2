package fsm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/driver/perform"
	"github.com/agentfsm/agentfsm/llm"
)

// Review is what a judge is shown. It must not change it.
type Review struct {
	Prompt  string        // the latest user turn
	Reply   string        // the answer that is to be judged
	History []llm.Message // all that came before that answer
	Meta    map[string]string
}

// Judgement is what a judge makes of an answer.
type Judgement struct {
	Passed bool
	// Feedback is quoted to the model if the answer has not passed.
	Feedback string
	// Usage counts against the run's budget.
	Usage llm.Usage
}

// A check has one of run and judge.
type check struct {
	name  string
	run   func(ctx context.Context, reply string) error
	judge func(ctx context.Context, r Review) (Judgement, error)
}

// WithCheck adds a check, which is run on each reply that would end the run, for
// ten minutes at most. If all checks pass the run is DONE, without a nudge. If
// one fails, its error is quoted in a nudge, and the run cannot end in DONE.
func WithCheck(name string, run func(ctx context.Context, reply string) error) Option {
	return func(o *options) { o.checks = append(slices.Clip(o.checks), check{name: name, run: run}) }
}

// WithJudge adds a check that sees the whole conversation, such as a second model.
// Its error means that it could not judge, and not that the answer is wrong. The
// model is then not nudged: the run ends with the reason "model_error", in an [*Error]
// that wraps the judge's, and can be resumed.
func WithJudge(name string, judge func(ctx context.Context, r Review) (Judgement, error)) Option {
	return func(o *options) { o.checks = append(slices.Clip(o.checks), check{name: name, judge: judge}) }
}

// WithPhaseChecks has run carry out every [guards.Phase.Check], in place of the
// agent's checks of those names. The command runs them in a shell this way.
func WithPhaseChecks(run func(ctx context.Context, check, reply string) error) Option {
	return func(o *options) { o.phaseChecks = run }
}

// addChecks gives the kit the options' checks, and one for each that a phase names.
// The config lists those that are for the end of the run.
func (k *kit) addChecks(o *options) error {
	k.checks = map[string]check{}
	for _, c := range o.checks {
		c.name = environ.Secrets().Hide(c.name) // it may be a command line
		if _, taken := k.checks[c.name]; taken || c.name == "" || c.run == nil && c.judge == nil {
			return fmt.Errorf("the check %q needs a function and a name of its own", c.name)
		}
		k.checks[c.name] = c
		k.config.Checks = append(k.config.Checks, c.name)
	}
	phases := k.config.Policy.Workflow.Phases
	for _, phase := range slices.Sorted(maps.Keys(phases)) {
		name := phases[phase].Check
		_, known := k.checks[name]
		switch run := o.phaseChecks; {
		case name == "":
		case run == nil && known:
			k.config.Checks = slices.DeleteFunc(k.config.Checks, func(other string) bool { return other == name })
		case run == nil && k.unchecked == nil:
			k.unchecked = fmt.Errorf("workflow.phases.%s.check: the agent has no check %q", phase, name)
		case run != nil && !known:
			k.checks[name] = check{name: name, run: func(ctx context.Context, reply string) error { return run(ctx, name, reply) }}
		}
	}
	return nil
}

// check runs the checks that are due on a final reply. It also returns what they spent,
// and the error of the first judge that could not judge.
func (s *Session) check(ctx context.Context, due []string, reply *llm.Reply) (outcomes []guards.Check, spent llm.Usage, outage error) {
	if !reply.Final() {
		return nil, spent, nil
	}
	for _, name := range due {
		c := s.kit.checks[name]
		if c.judge == nil {
			outcomes = append(outcomes, perform.Check(ctx, name, c.run, reply.Text))
			continue
		}
		review := Review{Prompt: s.machine.mem.View.Prompt, Reply: reply.Text, History: s.conv.Request().Messages, Meta: maps.Clone(s.config.Meta)}
		var judgement Judgement
		// An error or a panic fails this outcome, and for a judge both are outages.
		outcome := perform.Check(ctx, name, func(ctx context.Context, _ string) (err error) {
			judgement, err = c.judge(ctx, review)
			outage = cmp.Or(outage, err)
			return err
		}, reply.Text)
		outcome.Outage = !outcome.Passed
		if !outcome.Outage && !judgement.Passed {
			outcome = guards.Check{Name: name, Output: judgement.Feedback}
		}
		outcomes = append(outcomes, outcome)
		spent = spent.Add(judgement.Usage)
	}
	return outcomes, spent, outage
}
