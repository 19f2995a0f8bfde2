package guards

import (
	"fmt"
	"strconv"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// repeat tells a model, ever more sternly, that it keeps making one call. The
// call still runs. The idea is AstrBot's.
type repeat struct{ *Policy }

func (repeat) Name() string { return "repeat" }

func (g repeat) OnCall(v *View, c *Call) Verdict {
	if writesTwice(v, c) {
		return Verdict{Action: Supply, Text: g.text("repeat.done"), Cause: "after a plain nudge, the call repeats a change that was made"}
	}
	count := c.SameCall
	if g.Repeat.Match == MatchTool {
		count = c.SameTool
	}
	if count < g.Repeat.Threshold {
		return Verdict{}
	}
	level := min(count-g.Repeat.Threshold+1, 3)
	tool := toolName(c.Name)
	facts := g.text("repeat."+string(g.Repeat.Match), "{tool}", tool, "{count}", strconv.Itoa(count))
	return Verdict{
		Action: Notice,
		Level:  level,
		Text:   noticeMark + facts + " " + g.text("repeat."+strconv.Itoa(level)),
		Cause:  fmt.Sprintf("%s was called %s in a row", tool, text.Count(count, "time")),
	}
}

// writesTwice reports whether a plain nudge has led the model to make a change to a
// file again, which would double an appended line. That one call is not run. Other
// tools are let be, since to run a command again is how a model checks its work.
func writesTwice(v *View, c *Call) bool {
	return c.Rechecks && v.Work.Answered && !v.Work.Resumed && hasSucceeded(v, c)
}

// toolName makes a name that a model wrote fit to quote.
func toolName(name string) string { return text.Brief(name, 80) }
