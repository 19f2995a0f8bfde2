// Package guards holds the contracts of the hooks on the machine's edges, the
// built-in guards, and the [Policy] that sets them.
//
// A guard is a named, pure function of a [View]. It reads no clock, does no I/O
// and keeps any state in [Verdict.State], so one guard serves any number of runs,
// and a journal can be verified by asking it again.
// Make one with [OnStop], [OnCall],
// [OnResult] or [OnRequest], or implement any of their interfaces on one type.
//
// A guard that panics, or gives a verdict that its hook does not allow, ends the
// run with the reason "guard".
package guards

// Guard is at least one of [StopGuard], [CallGuard], [ResultGuard] and
// [RequestGuard]. Its name goes into journals, which can only be resumed with a
// guard of that name.
type Guard interface {
	Name() string
}

// StopGuard is asked when a run is about to end by the finish or fail edge. It
// may allow that, [Nudge], [Halt], or, for fail alone, [Retry]. The first guard
// that does not allow it wins. A reply to which it objects is no answer.
type StopGuard interface {
	Guard
	OnStop(v *View) Verdict
}

// CallGuard is asked about each call before any runs. It may allow it, add a
// [Notice], [Rewrite] its arguments, [Ask] for approval, [Deny] it, [Supply] its
// result, or [Halt]. The last three settle the call, and later guards are not
// asked. When the run's setup or an approver changes something, it judges the calls that
// are still to run afresh, from the state that it had before them.
type CallGuard interface {
	Guard
	OnCall(v *View, c *Call) Verdict
}

// ResultGuard is asked about each call once all of a step's results are in. It
// may allow the result, add a [Notice], [Replace] it, or [Halt]. Every guard is
// asked, and sees what the earlier ones made of the result.
//
// It sees up to a million characters of a result, which is cut for the model only
// afterwards. It is also shown the output of each failed check, as a [Call] with
// Check set, which it may replace or halt on. So one guard can redact all that the
// model reads from tools and checks.
type ResultGuard interface {
	Guard
	OnResult(v *View, c *Call) Verdict
}

// RequestGuard is asked before each request to the model. It may allow it,
// [Compact] the history, [Adjust] the model's settings for that request, or [Halt].
type RequestGuard interface {
	Guard
	OnRequest(v *View) Verdict
}

// OnStop makes a [StopGuard] of a function.
func OnStop(name string, fn func(*View) Verdict) Guard { return stopFunc{named(name), fn} }

// OnCall makes a [CallGuard] of a function.
func OnCall(name string, fn func(*View, *Call) Verdict) Guard { return callFunc{named(name), fn} }

// OnResult makes a [ResultGuard] of a function.
func OnResult(name string, fn func(*View, *Call) Verdict) Guard { return resultFunc{named(name), fn} }

// OnRequest makes a [RequestGuard] of a function.
func OnRequest(name string, fn func(*View) Verdict) Guard { return requestFunc{named(name), fn} }

type named string

func (n named) Name() string { return string(n) }

type stopFunc struct {
	named
	fn func(*View) Verdict
}

func (g stopFunc) OnStop(v *View) Verdict { return g.fn(v) }

type callFunc struct {
	named
	fn func(*View, *Call) Verdict
}

func (g callFunc) OnCall(v *View, c *Call) Verdict { return g.fn(v, c) }

type resultFunc struct {
	named
	fn func(*View, *Call) Verdict
}

func (g resultFunc) OnResult(v *View, c *Call) Verdict { return g.fn(v, c) }

type requestFunc struct {
	named
	fn func(*View) Verdict
}

func (g requestFunc) OnRequest(v *View) Verdict { return g.fn(v) }
