package guards

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/core/builtin"
	"github.com/agentfsm/agentfsm/internal/core/moment"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// nudge sends a model that stops back to its task. The idea is gptel-agent-loop's. It
// is asked even if nudges are off, because no setting lets a failing check end in DONE.
type nudge struct {
	policy  *Policy
	rules   rules
	plainly bool
	done    *regexp.Regexp

	Failed failures `json:"failed,omitempty"`
	Job    job      `json:"job,omitzero"`
}

func newNudge(p *Policy, r rules) nudge {
	g := nudge{policy: p, rules: r, plainly: p.NudgesPlainly()}
	if p.Nudge.DonePattern != "" {
		// Resolve has dropped a pattern that does not compile.
		g.done, _ = regexp.Compile(p.Nudge.DonePattern)
	}
	return g
}

func (nudge) Name() string { return "nudge" }

// Fold implements the machine's keeper.
func (g nudge) Fold(v *View, m moment.Moment) Guard {
	switch m.Kind {
	case moment.Prompt, moment.Restart:
		g.Failed = nil
		g.Job = job{}
	case moment.Setup:
		g.Job.Answered = false // That answer has passed no check of the new setup.
	case moment.Steer:
		g.Job.reopen()
	case moment.Ruled:
		g.heed(v, v.Step.Verdicts[len(v.Step.Verdicts)-1])
	case moment.Judged:
		if !g.noteCalls(v) {
			return nil
		}
	default:
		return nil
	}
	return g
}

func (g *nudge) heed(v *View, r Ruling) {
	switch {
	case r.Phase != "":
		// The next phase may lack the tools to mend a failure.
		g.Failed = nil
		g.Job.reopen()
	case r.Ignored || r.Action != Nudge:
	case r.Grounds == builtin.FailedCall:
		g.Failed = nil // The model has been told, and whatever it says now stands.
	case r.Grounds == builtin.Plain:
		g.Job.Idle = true
		// What the nudge stirs up may make a branch hold, or break a rule at the finish. So
		// an answer can stand only in a phase that has no next, and under no such rule.
		g.Job.Answered = len(g.policy.Workflow.Phases[v.Phase].nextExits()) == 0 && !g.rules.judgesFinish()
	}
}

// noteCalls takes in the step's calls with side effects, and reports whether it did.
func (g *nudge) noteCalls(v *View) (noted bool) {
	for i := range v.Step.Calls {
		c := &v.Step.Calls[i]
		if !c.Ran || c.ReadOnly || !c.Result.IsError && !g.plainly && len(g.Failed) == 0 {
			continue
		}
		noted = true
		if c.Result.IsError {
			g.Failed = g.Failed.with(v, c)
			continue
		}
		standing, replaced := g.Failed.after(v, c)
		g.Failed = standing
		if g.plainly {
			g.Job.noteWork(c, replaced)
		}
	}
	return noted
}

func (g nudge) OnStop(v *View) Verdict {
	o := g.object(v)
	switch {
	case o.message == "":
		return Verdict{}
	case on(g.policy.Nudge.Enable) && g.policy.mayNudge(v, o.grounds):
		return g.send(v, o)
	case o.grounds == builtin.FailedCheck:
		return Verdict{Action: Halt, Reason: states.CheckFailed, Cause: o.cause + ", and no nudge is left"}
	case o.grounds.NoAnswer():
		return Verdict{Action: Halt, Reason: states.ModelError, Grounds: o.grounds, Cause: o.cause + ", and no nudge is left"}
	case g.Job.Answered && v.Step.Err == nil && v.Step.Stop != llm.CutOff && !v.Step.Finishing():
		return answerStands(o.cause)
	}
	return Verdict{}
}

// mayNudge reports whether the limits leave room for another nudge.
func (p *Policy) mayNudge(v *View, grounds builtin.Grounds) bool {
	// To nudge the last reply that can be afforded would turn an answer into spent steps.
	lastStep := p.Workflow.Phases[v.Phase].spent(v) || p.spent(v) != ""
	if lastStep && v.Step.Finishing() && !grounds.NoAnswer() {
		return false
	}
	return v.Streaks.Nudges < p.Nudge.Max && v.Totals.PromptNudges < p.Nudge.MaxTotal
}

func (g nudge) send(v *View, o objection) Verdict {
	p := g.policy
	verdict := Verdict{Action: Nudge, Text: p.text("nudge.automatic") + "\n\n" + o.message, Cause: o.cause, Grounds: o.grounds}
	verdict.RequireCall = on(p.Nudge.RequireCall) && v.HasTools && (o.grounds == builtin.TextCall || o.grounds == builtin.FailedCheck)
	if o.grounds != "" && o.grounds != builtin.Plain {
		verdict.Text += "\n\n" + p.quoteRequest(v)
	}
	return verdict
}

func (g nudge) object(v *View) objection {
	v = g.policy.Workflow.withChecksThatCount(v)
	switch {
	case len(v.Step.Checks) > 0:
		return g.policy.toChecks(v)
	case !on(g.policy.Nudge.Enable):
		return objection{}
	case !v.Step.Finishing():
		return g.policy.toFailure(v)
	}
	return cmp.Or(g.evidence(v), g.plain(v))
}

// evidence takes the strongest sign first.
func (g nudge) evidence(v *View) objection {
	p := g.policy
	if !on(p.Nudge.Evidence) {
		return objection{}
	}
	if o := p.noAnswer(v); o.message != "" {
		return o
	}
	o := cmp.Or(p.failedCall(g.Failed), p.announced(v))
	if o.message != "" && asksUser(v.Step.Text) {
		return objection{}
	}
	return o
}

// toChecks has nothing against a reply that passes its checks, whatever else it shows.
func (p *Policy) toChecks(v *View) objection {
	var messages []string
	var cause string
	for _, c := range v.Step.Checks {
		if !c.Passed {
			messages = append(messages, p.checkFailed(c))
			cause = cmp.Or(cause, fmt.Sprintf("the check %q failed", c.Name))
		}
	}
	if len(messages) > 0 && on(p.Nudge.Evidence) {
		// A check says what is wrong, and this says why the model's attempt had no effect.
		if o := p.noAnswer(v); o.grounds == builtin.TextCall {
			messages = append(messages, o.message)
		}
	}
	return objection{builtin.FailedCheck, strings.Join(messages, "\n\n"), cause}
}

// exitLine is how the output of a failed command begins.
var exitLine = regexp.MustCompile(`^exit code -?\d+\s*`)

// checkFailed names the check only if its output says nothing, because a small
// model takes a command line for an order, and goes to read or rewrite the script.
func (p *Policy) checkFailed(c Check) string {
	output := strings.TrimSpace(c.Output)
	said := exitLine.ReplaceAllString(output, "")
	if said == "" {
		return p.text("nudge.check_silent", "{check}", c.Name, "{output}", output)
	}
	return p.text("nudge.check", "{output}", said)
}

// toFailure objects only to what the model may be able to mend.
func (p *Policy) toFailure(v *View) objection {
	s := &v.Step
	switch {
	case s.Err != nil && (s.Err.Class == "" || s.Err.Class == llm.RejectedCall):
		return objection{message: p.text("nudge.error", "{error}", text.Clip(s.Err.Message, 2000)), cause: s.Err.Message}
	case s.Err != nil, s.Stop == llm.Refusal, s.Stop == llm.Paused:
		return objection{}
	case s.Stop != llm.CutOff:
		return objection{message: p.text("nudge.empty"), cause: "the reply was empty"}
	case on(p.Nudge.Evidence) && repeatedSentence(spoken(s.Text), v.Prompt) != "":
		// Such a reply mostly runs into the token limit, and must not be told to go on.
		return p.noAnswer(v)
	}
	return objection{message: p.text("nudge.cut_off"), cause: "the reply was cut off"}
}
