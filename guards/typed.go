package guards

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/schema"
)

// OnCallOf makes a [CallGuard] for the calls of one tool. It hands fn their arguments
// as a tool that takes an In gets them, and denies a call whose arguments are no In.
func OnCallOf[In any](name, tool string, fn func(v *View, in In) Verdict) Guard {
	return OnCall(name, func(v *View, c *Call) Verdict {
		if c.Name != tool {
			return Verdict{}
		}
		var in In
		if err := schema.Decode([]byte(cmp.Or(strings.TrimSpace(c.Args), "{}")), &in); err != nil {
			cause := fmt.Sprintf("the arguments cannot be read (%v)", err)
			return Verdict{Action: Deny, Cause: cause, Text: "This call was not run: " + cause + "."}
		}
		return fn(v, in)
	})
}
