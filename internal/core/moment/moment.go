// Package moment names the points of a run at which a built-in guard brings its own
// state up to date. The machine passes through the same moments whether it decides an
// event or applies its record, so such state needs no record of its own.
package moment

import "github.com/agentfsm/agentfsm/llm"

// Moment is what has just happened. The guard's view has the rest.
type Moment struct {
	Kind    Kind
	Text    string
	History []llm.Message
	Keep    int
}

// Kind says what has happened.
type Kind int

// The kinds, each with the fields of [Moment] that it uses.
const (
	// Setup (Text, the system prompt): the run has its first setup, or a new one.
	Setup Kind = iota
	// Prompt (Text; History on the first): the user has taken a turn.
	Prompt
	// Steer (Text): the user has sent a message to the run. It comes once more, without
	// text, when the message joins the history.
	Steer
	// Ruled: a verdict has been obeyed, or noted as ignored. It is the last of the step's.
	Ruled
	// Results: the step's calls have their results, which no guard has judged yet.
	Results
	// Judged: the guards are through with the step's results, or with its stop.
	Judged
	// Forget (Keep): the model can no longer be held to the steps before Keep.
	Forget
	// Restart: the turns of the prompt have been set aside.
	Restart
)
