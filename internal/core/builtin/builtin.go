// Package builtin holds the words that only the built-in guards and the machine use with
// each other. Records keep them as text.
package builtin

// Names are those of the built-in guards, and the machine's own. A user's guard cannot
// have one, because a record knows a guard by its name alone.
var Names = []string{"machine", "validate", "retry", "repeat", "loop", "budget", "nudge", "phase", "restart", "rule", "compaction", "approval"}

// Grounds says why a guard objects to a reply, and so whether that reply is part of the
// run's answer.
type Grounds string

// The grounds.
const (
	Plain       Grounds = "plain"        // nothing shows whether the job is done
	FailedCheck Grounds = "failed_check" // a check rejected the reply
	Rejected    Grounds = "rejected"     // a guard or a rule of the user's did
	FailedCall  Grounds = "failed_call"  // a call that is safe to try again failed, and was not made good
	Announced   Grounds = "announced"    // the reply announces an action, and makes no call
	TextCall    Grounds = "text_call"    // the reply holds a call written as text
	Degenerate  Grounds = "degenerate"   // the reply is only thinking, or one sentence over and over
	Invalid     Grounds = "invalid"      // for a denial: the call cannot be run as it stands
)

// NoAnswer reports whether the reply's text cannot be meant for the user.
func (g Grounds) NoAnswer() bool { return g == TextCall || g == Degenerate }

// Shortening says how a verdict shortens the history, beyond stubbing the long results
// before its Keep.
type Shortening string

// The ways to shorten a history.
const (
	ByArguments Shortening = "arguments" // stub the long arguments before Keep too
	BySummary   Shortening = "summary"   // have the oldest turns summarised
)
