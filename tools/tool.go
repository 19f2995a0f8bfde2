// Package tools defines what an agent can call, and makes a [Tool] from a typed
// Go function with [New]. Ready-made tools are in the packages beneath it.
package tools

import (
	"context"
	"encoding/json"
	"time"

	"github.com/agentfsm/agentfsm/llm"
)

// Tool is something that a model can call. It must be safe for concurrent use.
type Tool interface {
	// Spec describes the tool. It is read once, when an agent or run is set up.
	Spec() Spec
	// Call runs the tool on arguments that fit its schema, and should return
	// soon after ctx ends. An error or a panic becomes an error result for the
	// model, and the run goes on.
	Call(ctx context.Context, inv Invocation) (Output, error)
}

// Spec tells the model what a tool does, and the machine how to treat it.
type Spec struct {
	Name        string `json:"name"` // 1 to 64 of A-Z, a-z, 0-9, _ and -
	Description string `json:"description,omitempty"`
	// Schema is the JSON Schema of the arguments. Without one, any object fits.
	Schema json.RawMessage `json:"schema,omitempty"`

	// ReadOnly calls change nothing, so neighbouring ones run in parallel and
	// are run again after a crash.
	ReadOnly bool `json:"read_only,omitempty"`
	// Idempotent calls have side effects but are safe to run again after a crash.
	Idempotent bool `json:"idempotent,omitempty"`
	// Rechecks says that the tool itself refuses to overwrite what the run has not
	// seen, as the file tools do. To repeat its calls after a restart needs no approval.
	Rechecks bool `json:"rechecks,omitempty"`
	// Polling tools are meant to be called again and again: the repeat and loop
	// guards leave them to the budget.
	Polling bool `json:"polling,omitempty"`
	// Approval makes each call wait in TPRE until someone allows it.
	Approval bool `json:"approval,omitempty"`
	// IgnoreArgs names top-level arguments, such as a free-text description,
	// that do not make two calls different.
	IgnoreArgs []string `json:"ignore_args,omitempty"`
	// Timeout ends a call's context. Zero means 120 seconds, and a negative one no limit.
	Timeout time.Duration `json:"timeout_ns,omitempty"`

	// Folder is the absolute path of the folder in which the paths in its arguments start,
	// if they are on this disk. Rules then meet them in each spelling, and through links.
	Folder string `json:"-"`

	// Origin is set for a sub-agent. A tool that wraps one passes its spec on, and
	// its context too, and the run then treats it as that sub-agent.
	Origin Tool `json:"-"`
}

// Invocation is one call of a tool. RunID, Step and Index identify it, also
// after a resume, and so make a good idempotency key.
type Invocation struct {
	RunID string
	Step  int // the reply that holds the call, from 1
	Index int // the call's place in that reply, from 1
	Args  json.RawMessage
	// Rerun is set when the call was started before and left no result.
	Rerun bool
	// Recheck is set, for a tool that [Spec.Rechecks], when the call repeats one that has
	// succeeded and the job may be done. The tool should refuse if that change is still there.
	Recheck bool
	// Notes holds what tools have noted in this run. Read it only, and only
	// until Call returns.
	Notes map[string]string
	// Meta holds the facts that the run was given about itself. Read it only.
	Meta map[string]string
	// WriteAhead records notes at once, so that they survive a crash in the
	// middle of the call. If it fails, the tool should not go on to its side
	// effect. It is nil for a read-only tool, and may be nil outside a run.
	WriteAhead func(notes map[string]string) error
}

// Output is what a call produced.
type Output struct {
	// Text goes to the model. Past 50,000 characters it loses its middle, once
	// the guards have seen it.
	Text    string
	IsError bool
	// Unsure says that the call may have had its effect all the same, or may not. Rules
	// then hold it in doubt. A call that times out or panics is taken so by itself.
	Unsure bool
	// Attachments are images or PDFs for the model. For one that cannot be sent,
	// the model is told why.
	Attachments []llm.Attachment
	// Usage counts against the run's budget, for tools that call a model.
	Usage llm.Usage
	// Notes are added to the run's notes; an empty value deletes one. They are
	// recorded, also beside an error, and never shown to the model.
	Notes map[string]string
}
