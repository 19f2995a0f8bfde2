package guards

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/core/ledger"
)

// repeat tells a model, ever more sternly, that it keeps making one call. The
// call still runs. The idea is AstrBot's.
type repeat struct{ *Policy }

func (repeat) Name() string { return "repeat" }

func (g repeat) OnCall(v *View, c *Call) Verdict {
	if key := needlessWrite(v, c); key != "" {
		return Verdict{Action: Supply, Text: g.text(key), Cause: "after a plain nudge, the call repeats an earlier one on a file that is done"}
	}
	count := c.SameCall
	if g.Repeat.Match == MatchTool {
		count = c.SameTool
	}
	if count < g.Repeat.Threshold {
		return Verdict{}
	}
	level := min(count-g.Repeat.Threshold+1, 3)
	tool := text.Name(c.Name)
	facts := g.text("repeat."+string(g.Repeat.Match), "{tool}", tool, "{count}", strconv.Itoa(count))
	return Verdict{
		Action: Notice,
		Level:  level,
		Text:   ledger.NoticeMark + facts + " " + g.text("repeat."+strconv.Itoa(level)),
		Cause:  fmt.Sprintf("%s was called %s in a row", tool, text.Count(count, "time")),
	}
}

// needlessWrite returns the key of the text that answers a call, if a plain nudge has
// led the model to copy an earlier write: one that was made, or a false start that it
// had corrected. Either would append a line too many, so that call is not run. Other
// tools are let be, since to run a command again is how a model checks its work.
func needlessWrite(v *View, c *Call) string {
	switch {
	case !c.Rechecks || !v.Ledger.Work.Answered || v.Ledger.Work.Resumed:
		return ""
	case slices.ContainsFunc(v.Recent, func(s Summary) bool { return s.Digest == c.Digest && !s.IsError }):
		return "repeat.done"
	case slices.Contains(v.Ledger.Work.Dropped, c.Digest):
		return "repeat.dropped"
	}
	return ""
}
