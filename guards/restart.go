package guards

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/core/ledger"
)

// restart starts a prompt afresh where the run would give up on it. A stuck model
// copies its own history, so sterner words do little, and taking that history away
// does more.
type restart struct{ *Policy }

func (restart) Name() string { return "restart" }

// defaultRestarts also serves a run of the first edition that is resumed with this guard on.
const defaultRestarts = 2

// temperatures are the least at which each restart is sampled. They start low because
// a small model at 0.8 ignores the advice, and makes up paths.
var temperatures = [...]float64{0.1, 0.3, 0.5, 0.8}

// adviceTexts is how many texts there are with a key such as "restart.advice.1".
const adviceTexts = 3

// These bound how many calls of each kind the model is told of.
const (
	maxToldDone  = 20
	maxToldTried = 3
)

// OnGiveUp is asked before a halt for a loop or a failing check, and returns the
// verdict that takes its place, if any.
func (g restart) OnGiveUp(v *View, halt Verdict) Verdict {
	most := cmp.Or(g.Restart.Max, defaultRestarts)
	current := g.Workflow.Phases[v.Phase]
	noStepLeft := current.spent(v) && current.OnFail == ""
	if v.Ledger.Work.Restarts >= most || noStepLeft {
		return Verdict{}
	}
	return Verdict{
		Action: Restart, Text: g.summary(v), Temperature: temperatures[min(v.Ledger.Work.Restarts, len(temperatures)-1)],
		RequireCall: on(g.Nudge.RequireCall) && v.HasTools,
		Cause:       fmt.Sprintf("restart %d of %d: %s", v.Ledger.Work.Restarts+1, most, halt.Cause),
	}
}

// summary is all that the model will know of the turns that are set aside. It ends
// with advice on how to begin, since a small model acts on what it read last. That
// advice differs from one restart to the next, which varies the attempts more than
// sampling does.
func (g restart) summary(v *View) string {
	var done, tried []string
	for _, deed := range v.Ledger.Work.Tried {
		switch {
		case deed.Error != "" && v.Ledger.Work.Restarts > 0:
			// A small model copies a wrong path even out of the error about it. So if to
			// quote the errors has not helped once, they are left out.
			line := "- " + g.text("restart.failed", "{tool}", deed.Tool)
			tried = append(slices.DeleteFunc(tried, func(other string) bool { return other == line }), line)
		case deed.Error != "":
			tried = append(tried, "- "+deed.Call+": "+text.Brief(deed.Error, maxQuotedSentence))
		case deed.ReadOnly:
			tried = append(tried, "- "+deed.Call)
		default:
			done = append(done, "- "+deed.Call)
		}
	}
	parts := []string{g.text("nudge.automatic"), g.text("restart.afresh")}
	if len(tried) > 0 {
		parts = append(parts, g.text("restart.tried", "{calls}", lastLines(tried, maxToldTried)))
	}
	if len(done) > 0 {
		parts = append(parts, g.text("restart.done", "{calls}", lastLines(done, maxToldDone)))
	}
	if v.Ledger.Work.Check != "" {
		parts = append(parts, g.checkFailed(Check{Name: v.Ledger.Work.Check, Output: v.Ledger.Work.CheckOutput}))
	}
	advice := g.text("restart.advice." + strconv.Itoa(v.Ledger.Work.Restarts%adviceTexts+1))
	return strings.Join(append(parts, g.quoteRequest(v), advice), "\n\n")
}

// lastLines shows by a line of dots that it has left earlier ones out.
func lastLines(lines []string, most int) string {
	kept := strings.Join(ledger.Last(lines, most), "\n")
	if len(lines) > most {
		return "- ...\n" + kept
	}
	return kept
}

// OnCall keeps a model that has lost its history from paying or sending twice.
func (restart) OnCall(v *View, c *Call) Verdict {
	switch {
	case v.Ledger.Work.RanBeforeRestart(ledger.Call{Name: c.Name, Args: c.Args, Digest: c.Digest}):
		return Verdict{Action: Ask, Cause: "the same call ran before the restart, and what it did stands"}
	case v.Ledger.Work.LostCount() && !c.ReadOnly:
		return Verdict{Action: Ask, Cause: "too many calls ran before the restart to tell whether this repeats one"}
	}
	return Verdict{}
}
