package guards

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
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
	if v.Streaks.Nudges >= g.Nudge.Max || v.Totals.PromptNudges >= g.Nudge.MaxTotal {
		return Verdict{}
	}
	var message, cause string
	if v.Step.Finishing() {
		message, cause = g.forFinish(v)
	} else {
		message, cause = g.forFail(&v.Step)
	}
	if message == "" {
		return Verdict{}
	}
	return Verdict{Action: Nudge, Text: g.text("nudge.automatic") + "\n\n" + message, Cause: cause}
}

func (g nudge) forFinish(v *View) (message, cause string) {
	if len(v.Step.Checks) > 0 {
		var messages []string
		for _, c := range v.Step.Checks {
			if !c.Passed {
				messages = append(messages, g.text("nudge.check", "{check}", c.Name, "{output}", strings.TrimSpace(c.Output)))
				cause = cmp.Or(cause, fmt.Sprintf("the check %q failed", c.Name))
			}
		}
		return strings.Join(messages, "\n\n"), cause
	}
	if !on(g.Nudge.OnFinish) || !v.HasTools || g.done != nil && g.done.MatchString(v.Step.Text) {
		return "", ""
	}
	return cmp.Or(g.Nudge.Message, g.text("nudge.finish")), "the model stopped, and nothing shows that the job is done"
}

// forFail has a message only for what the model may be able to mend.
func (g nudge) forFail(s *Step) (message, cause string) {
	switch {
	case s.Err != nil && (s.Err.Class == "" || s.Err.Class == llm.RejectedCall):
		return g.text("nudge.error", "{error}", text.Clip(s.Err.Message, 2000)), s.Err.Message
	case s.Err != nil, s.Stop == llm.Refusal, s.Stop == llm.Paused:
		return "", ""
	case s.Stop == llm.CutOff:
		return g.text("nudge.cut_off"), "the reply was cut off"
	default:
		return g.text("nudge.empty"), "the reply was empty"
	}
}
