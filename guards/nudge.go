package guards

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// nudge sends a model that stops back to its task. The idea is gptel-agent-loop's.
type nudge struct {
	*Policy
	done *regexp.Regexp
}

func newNudge(p *Policy) nudge {
	g := nudge{Policy: p}
	if p.Nudge.DonePattern != "" {
		// Resolve has dropped a pattern that does not compile.
		g.done, _ = regexp.Compile(p.Nudge.DonePattern)
	}
	return g
}

func (nudge) Name() string { return "nudge" }

func (g nudge) OnStop(v *View) Verdict {
	o := g.object(v)
	if o.message == "" {
		return Verdict{}
	}
	// To nudge the last reply of a phase would turn its answer into spent steps.
	lastOfPhase := g.Workflow.Phases[v.Phase].spent(v) && v.Step.Finishing() && o.grounds != TextCall && o.grounds != Degenerate
	if v.Streaks.Nudges >= g.Nudge.Max || v.Totals.PromptNudges >= g.Nudge.MaxTotal || lastOfPhase {
		return withoutNudge(v, o)
	}
	verdict := Verdict{Action: Nudge, Text: g.text("nudge.automatic") + "\n\n" + o.message, Cause: o.cause}
	if g.Edition() == firstEdition {
		return verdict
	}
	verdict.Grounds = o.grounds
	verdict.RequireCall = on(g.Nudge.RequireCall) && v.HasTools && (o.grounds == TextCall || o.grounds == FailedCheck)
	if o.grounds != "" && o.grounds != Plain {
		verdict.Text += "\n\n" + g.quoteRequest(v)
	}
	return verdict
}

// withoutNudge settles an objection once no nudge is left. A failing check is the
// machine's to settle, since that must not depend on this guard being on.
func withoutNudge(v *View, o objection) Verdict {
	switch {
	case o.grounds == TextCall, o.grounds == Degenerate:
		return Verdict{Action: Halt, Reason: states.ModelError, Grounds: o.grounds, Cause: o.cause + ", and no nudge is left"}
	case v.Ledger.Work.Answered && v.Step.Err == nil && v.Step.Stop != llm.CutOff && !v.Step.Finishing():
		return answerStands(o.cause)
	}
	return Verdict{}
}

// answerStands ends a run on the answer that it had before a plain nudge. Without
// that nudge the run would have been DONE, so what the nudge stirred up is no failure.
func answerStands(trouble string) Verdict {
	return Verdict{Action: Finish, Cause: "the answer stands; after a plain nudge, " + trouble}
}

func (g nudge) object(v *View) objection {
	switch {
	case !v.Step.Finishing():
		return g.toFailure(v)
	case len(v.Step.Checks) > 0:
		return g.toChecks(v)
	}
	return g.toAnswer(v)
}

// toChecks has nothing against a reply that passes its checks, whatever else it shows.
func (g nudge) toChecks(v *View) objection {
	var messages []string
	var cause string
	for _, c := range v.Step.Checks {
		if !c.Passed {
			messages = append(messages, g.checkFailed(c))
			cause = cmp.Or(cause, fmt.Sprintf("the check %q failed", c.Name))
		}
	}
	if len(messages) > 0 && on(g.Nudge.Evidence) {
		// A check says what is wrong, and this says why the model's attempt had no effect.
		if o := g.noAnswer(v); o.grounds == TextCall {
			messages = append(messages, o.message)
		}
	}
	return objection{FailedCheck, strings.Join(messages, "\n\n"), cause}
}

// exitLine is how the output of a failed command begins.
var exitLine = regexp.MustCompile(`^exit code -?\d+\s*`)

// checkFailed names the check only if its output says nothing, because a small
// model takes a command line for an order, and goes to read or rewrite the script.
func (p *Policy) checkFailed(c Check) string {
	output := strings.TrimSpace(c.Output)
	if p.Edition() == firstEdition {
		return p.text("nudge.check", "{check}", c.Name, "{output}", output)
	}
	said := exitLine.ReplaceAllString(output, "")
	if said == "" {
		return p.text("nudge.check_silent", "{check}", c.Name, "{output}", output)
	}
	return p.text("nudge.check", "{output}", said)
}

// toAnswer takes the strongest evidence first, and the plain nudge last.
func (g nudge) toAnswer(v *View) objection {
	var o objection
	onFinish := on(g.Nudge.OnFinish) && v.HasTools && (g.done == nil || !g.done.MatchString(v.Step.Text))
	if on(g.Nudge.Evidence) {
		o = g.noAnswer(v)
	}
	if on(g.Nudge.Evidence) && o.message == "" {
		o = g.failedCall(v)
		if o.message == "" && onFinish {
			o = g.announced(v)
		}
		if o.message != "" && asksUser(v.Step.Text) {
			o = objection{}
		}
	}
	if o.message == "" && onFinish {
		o = objection{Plain, cmp.Or(g.Nudge.Message, g.text("nudge.finish")), "the model stopped, and nothing shows that the job is done"}
	}
	return o
}

// toFailure objects only to what the model may be able to mend.
func (g nudge) toFailure(v *View) objection {
	s := &v.Step
	switch {
	case s.Err != nil && (s.Err.Class == "" || s.Err.Class == llm.RejectedCall):
		return objection{message: g.text("nudge.error", "{error}", text.Clip(s.Err.Message, 2000)), cause: s.Err.Message}
	case s.Err != nil, s.Stop == llm.Refusal, s.Stop == llm.Paused:
		return objection{}
	case s.Stop != llm.CutOff:
		return objection{message: g.text("nudge.empty"), cause: "the reply was empty"}
	case on(g.Nudge.Evidence) && repeatedSentence(spoken(s.Text), v.Prompt) != "":
		// Such a reply mostly runs into the token limit, and must not be told to go on.
		return g.noAnswer(v)
	}
	return objection{message: g.text("nudge.cut_off"), cause: "the reply was cut off"}
}
