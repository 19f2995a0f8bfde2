package guards

import (
	"fmt"
	"strconv"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// repeat tells a model, ever more sternly, that it keeps making one call. The
// call still runs. The idea is AstrBot's.
type repeat struct{ *Policy }

const repeatLevels = 3

func (repeat) Name() string { return "repeat" }

func (g repeat) OnCall(_ *View, c *Call) Verdict {
	count := c.SameCall
	if g.Repeat.Match == "tool" {
		count = c.SameTool
	}
	level := count - g.Repeat.Threshold + 1
	// A model that sleeps between its calls is waiting for something, and has been told.
	if level < 1 || level > repeatLevels && c.sleeps() {
		return Verdict{}
	}
	level = min(level, repeatLevels)
	tool := text.Name(c.Name)
	facts := g.text("repeat."+g.Repeat.Match, "{tool}", tool, "{count}", strconv.Itoa(count))
	return Verdict{
		Action: Notice,
		Level:  level,
		Text:   noticeMark + facts + " " + g.text("repeat."+strconv.Itoa(level)),
		Cause:  fmt.Sprintf("%s was called %s in a row", tool, text.Count(count, "time")),
	}
}
