// Package ledger holds what the machine keeps about a run for the built-in guards
// alone. It is apart from the package guards so that it can change with their rules.
package ledger

import "strings"

// Ledger is bounded, however long the run. A change replaces its lists whole or only
// appends to them, so a copy of a ledger is safe to change.
type Ledger struct {
	Work        Work        `json:"work,omitzero"`
	Loop        Loop        `json:"loop,omitzero"`
	Phases      Phases      `json:"phases,omitzero"`
	Summarising Summarising `json:"summarising,omitzero"`
}

// Phases is what the phase guard needs beside the name of the run's phase.
type Phases struct {
	// Entering is the phase that waits for approval, and Entrance the user turn with
	// which it will begin.
	Entering string `json:"entering,omitempty"`
	Entrance string `json:"entrance,omitempty"`
	// Entered counts the phases entered since the latest prompt, and Steps the replies
	// since the latest phase or prompt.
	Entered int `json:"entered,omitempty"`
	Steps   int `json:"steps,omitempty"`
}

// Loop is what the loop guard needs beside the recent calls and the streaks.
type Loop struct {
	// Stubbed holds a digest of each of the last 256 calls that compaction has
	// dropped from the recent ones, with its result.
	Stubbed []uint64 `json:"stubbed,omitempty"`
	// LookUps says that each call of the failing streak was valid and a new one.
	LookUps bool `json:"look_ups,omitempty"`
	// Warned says that the latest reply with calls before this one got a warning,
	// which the model has therefore read.
	Warned bool `json:"warned,omitempty"`
}

// Traces is what the loop guard keeps of one call, beside its digests.
type Traces struct {
	// Repeats says that the call was a recent one, or nearly, and got nothing new.
	Repeats bool `json:"repeats,omitempty"`
	// Loose is equal for calls that are nearly the same, and Subject for any two
	// parts of one file.
	Loose   uint64 `json:"loose,omitempty"`
	Subject uint64 `json:"subject,omitempty"`
	// Complaint is equal for errors that differ only in what they quote of their calls.
	Complaint uint64 `json:"complaint,omitempty"`
	// Lines are the lines of the result as sorted digests. If its subject is a recent
	// one, they leave out those that any recent call showed.
	Lines []uint32 `json:"lines,omitempty"`
	// Left holds the amounts of work that the result says are left, if it resembles
	// an earlier one.
	Left []float64 `json:"left,omitempty"`
}

// Summarising says where a summary of the oldest turns stands.
type Summarising struct {
	// Offered says that the host can have one made now. It offers that when the context
	// is full, or past compaction.tokens.
	Offered bool `json:"offered,omitempty"`
	// Due says that the next request is for the summary, or that the failed one was.
	Due bool `json:"due,omitempty"`
	// Halvings counts how often the turns for one summary were too many for a request.
	Halvings int `json:"halvings,omitempty"`
}

// NoticeMark starts every notice of a built-in guard, in every language.
const NoticeMark = "[SYSTEM NOTICE] "

// IsWarning reports whether a notice tells the model that it is repeating itself.
// Such a notice has a level, and comes in the system's name.
func IsWarning(level int, text string) bool { return level > 0 && strings.HasPrefix(text, NoticeMark) }
