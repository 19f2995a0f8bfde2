package guards

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/core/moment"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// restart starts a prompt afresh where the run would give up on it. A stuck model
// copies its own history, so sterner words do little, and taking that history away
// does more.
type restart struct {
	policy *Policy

	Restarts int `json:"restarts,omitempty"`
	// Tried holds the last different calls that ran, oldest first.
	Tried []attempt `json:"tried,omitempty"`
	// Check is the one that the latest checked reply failed, if it failed one.
	Check Check `json:"check,omitzero"`
	// Effects holds the digests of the first calls that must not be repeated unasked
	// after a restart. The first Hidden of them came before the latest one.
	Effects []uint64 `json:"effects,omitempty"`
	Hidden  int      `json:"hidden,omitempty"`
}

func (restart) Name() string { return "restart" }

// temperatures are the least at which each restart is sampled. They start low because
// a small model at 0.8 ignores the advice, and makes up paths.
var temperatures = [...]float64{0.1, 0.3, 0.5, 0.8}

// adviceTexts is how many texts there are with a key such as "restart.advice.1".
const adviceTexts = 3

// These bound how many calls are kept, and how many of each kind the model is told of.
const (
	maxTried     = 64
	maxToldDone  = 20
	maxToldTried = 3
)

// Fold implements the machine's keeper.
func (g restart) Fold(v *View, m moment.Moment) Guard {
	switch m.Kind {
	case moment.Prompt:
		return restart{policy: g.policy}
	case moment.Judged:
		g.noteStep(v)
	case moment.Restart:
		g.Restarts++
		g.Hidden = len(g.Effects)
	default:
		return nil
	}
	return g
}

// noteStep keeps what may be quoted to the model, so the guards must be through with it.
func (g *restart) noteStep(v *View) {
	// A guard may have halted the run in order to withhold a check's output.
	if checks := v.Step.Checks; len(checks) > 0 && !v.Step.haltedByGuard() {
		g.Check = Check{}
		if i := slices.IndexFunc(checks, func(c Check) bool { return !c.Passed && !c.Outage }); i >= 0 {
			g.Check = checks[i]
		}
	}
	for i := range v.Step.Calls {
		if c := &v.Step.Calls[i]; c.Started {
			g.noteCall(v, c)
		}
	}
}

func (g *restart) noteCall(v *View, c *Call) {
	a := newAttempt(v, c)
	harmless := c.ReadOnly || c.Idempotent || c.Rechecks
	if harmless && a.Target != "" {
		// A model copies the arguments that it is shown, also those that led nowhere.
		a.Call = a.Tool + " " + text.Brief(a.Target, maxQuotedArgs)
	}
	// What a call has done stands, even if the same call fails later.
	stands := slices.ContainsFunc(g.Tried, func(old attempt) bool { return old.Digest == c.Digest && old.Error == "" })
	if !stands && !c.Missing {
		g.Tried = withAttempt(g.Tried, a, maxTried)
	}
	if !harmless && len(g.Effects) < maxEffects && !c.isAmong(g.Effects) {
		g.Effects = slices.Concat(g.Effects, c.digests())
	}
}

// OnHalt takes the place of a halt for a loop of calls, or for a failing check.
func (g restart) OnHalt(v *View, halt Ruling) Verdict {
	if halt.Hook == transitions.RequestHook || halt.Reason != states.Loop && halt.Reason != states.CheckFailed {
		return Verdict{}
	}
	g.noteStep(v)
	return g.afresh(v, halt.Cause)
}

// OnStop is for a model that answers a failing check by rambling on, or with nothing.
func (g restart) OnStop(v *View) Verdict {
	s := &v.Step
	if g.Check.Name == "" || s.Err != nil || s.Finishing() || s.Stop != "" && s.Stop != llm.CutOff {
		return Verdict{}
	}
	return g.afresh(v, "the reply to a failing check was empty or cut off")
}

func (g restart) afresh(v *View, cause string) Verdict {
	p := g.policy
	current := p.Workflow.Phases[v.Phase]
	noStepLeft := p.spent(v) != "" || current.spent(v) && current.OnFail == ""
	if g.Restarts >= p.Restart.Max || noStepLeft {
		return Verdict{}
	}
	return Verdict{
		Action: Restart, Text: g.summary(v), Temperature: temperatures[min(g.Restarts, len(temperatures)-1)],
		RequireCall: on(p.Nudge.RequireCall) && v.HasTools,
		Cause:       fmt.Sprintf("restart %d of %d: %s", g.Restarts+1, p.Restart.Max, cause),
	}
}

// summary is all that the model will know of the turns that are set aside. It ends
// with advice on how to begin, since a small model acts on what it read last. That
// advice differs from one restart to the next, which varies the attempts more than
// sampling does.
func (g restart) summary(v *View) string {
	p := g.policy
	var done, tried []string
	for _, a := range g.Tried {
		switch {
		case a.Error != "" && g.Restarts > 0:
			// A small model copies a wrong path even out of the error about it. So if to
			// quote the errors has not helped once, they are left out.
			line := "- " + p.text("restart.failed", "{tool}", a.Tool)
			tried = append(slices.DeleteFunc(tried, func(other string) bool { return other == line }), line)
		case a.Error != "":
			tried = append(tried, "- "+a.Call+": "+text.Brief(a.Error, maxQuotedSentence))
		case a.ReadOnly:
			tried = append(tried, "- "+a.Call)
		default:
			done = append(done, "- "+a.Call)
		}
	}
	parts := []string{p.text("nudge.automatic"), p.text("restart.afresh")}
	if len(tried) > 0 {
		parts = append(parts, p.text("restart.tried", "{calls}", lastLines(tried, maxToldTried)))
	}
	if len(done) > 0 {
		parts = append(parts, p.text("restart.done", "{calls}", lastLines(done, maxToldDone)))
	}
	if g.Check.Name != "" {
		parts = append(parts, p.checkFailed(g.Check))
	}
	advice := p.text("restart.advice." + strconv.Itoa(g.Restarts%adviceTexts+1))
	return strings.Join(append(parts, p.quoteRequest(v), advice), "\n\n")
}

// lastLines shows by a line of dots that it has left earlier ones out.
func lastLines(lines []string, most int) string {
	kept := strings.Join(last(lines, most), "\n")
	if len(lines) > most {
		return "- ...\n" + kept
	}
	return kept
}

// OnCall keeps a model that has lost its history from paying or sending twice.
func (g restart) OnCall(_ *View, c *Call) Verdict {
	switch {
	case c.isAmong(g.Effects[:g.Hidden]):
		return Verdict{Action: Ask, Cause: "the same call ran before the restart, and what it did stands"}
	case g.Hidden >= maxEffects && !c.ReadOnly:
		return Verdict{Action: Ask, Cause: "too many calls ran before the restart to tell whether this repeats one"}
	}
	return Verdict{}
}
