package llm

import "time"

// Class is the kind of a failed request, which decides what a run does next.
type Class string

// The classes. An [Error] of no class is answered with a nudge, in case the model can
// mend it. An error of any other type counts as transient.
const (
	Transient    Class = "transient"     // retried after a delay, then on the fallback models
	ContextFull  Class = "context_full"  // retried with the oldest results stubbed
	RejectedCall Class = "rejected_call" // the provider rejected the model's call: nudged
	BadKey       Class = "bad_key"       // ends the run
	NoQuota      Class = "no_quota"      // ends the run
	UnknownModel Class = "unknown_model" // ends the run
	BadSetup     Class = "bad_setup"     // a wrong base URL, certificate, header or option: ends the run
)

// Error is a failed request. Its fields go into the journal, so they must hold
// no key.
type Error struct {
	Class   Class  `json:"class,omitempty"`
	Message string `json:"message"`        // the cause, on one line
	Hint    string `json:"hint,omitempty"` // what a person can do about it, on one line
	Status  int    `json:"status,omitempty"`
	// RetryAfter is the delay that the server asked for.
	RetryAfter time.Duration `json:"retry_after_ns,omitempty"`
	// Usage is that of a reply which came, and was paid for, but cannot be used.
	Usage Usage `json:"usage,omitzero"`
	// Err is the underlying error, if any. It is not recorded.
	Err error `json:"-"`
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the underlying error.
func (e *Error) Unwrap() error { return e.Err }
