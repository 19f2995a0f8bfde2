// Package condition compiles and evaluates the conditions of rules and branches. It
// does not know their language, which is large: package guards/when registers that,
// so a program without conditions does not link it.
package condition

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/history"
)

// Scope says where a condition stands, and so what it sees beside the prompt, the
// phase, the metadata and the history.
type Scope int

// The scopes.
const (
	OnCall   Scope = iota // tool and args
	OnResult              // tool, args and result
	OnAnswer              // answer
)

// Facts are what a condition is evaluated on.
type Facts struct {
	Tool string
	// Args come from [history.Arguments], and are nil if they cannot be read.
	Args                          map[string]any
	Result, Answer, Prompt, Phase string
	Meta                          map[string]string
	History                       history.History
}

// Value is one of the values that decided a condition.
type Value struct {
	Expr  string `json:"expr"`
	Value string `json:"value"` // as JSON, and cut if it is long
	// Calls are the newest of the calls that it came from, oldest first.
	Calls []Place `json:"calls,omitempty"`
}

// Describe puts values, which may be nil, into words.
func Describe(values *[]Value) string {
	var parts []string
	for _, v := range *cmp.Or(values, new([]Value)) {
		var places []string
		for _, p := range v.Calls {
			places = append(places, fmt.Sprintf("%d.%d", p.Step, p.Index))
		}
		part := v.Expr + " is " + v.Value
		if len(places) > 0 {
			part += " (from call " + strings.Join(places, ", ") + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

// Place names a call. Both numbers count from 1.
type Place struct {
	Step  int `json:"step"`
	Index int `json:"index"`
}

// Condition is a compiled condition, and is safe for concurrent use.
type Condition interface {
	// Needs says what a history must keep for it.
	Needs() history.Needs
	// Arguments returns the names that it looks up in args, and in the arguments of earlier calls.
	Arguments() (own, earlier []string)
	Eval(f *Facts) Outcome
}

// Outcome is what a condition comes to, with the calls in doubt and without them.
type Outcome struct {
	// May says that it holds one way or the other, or has failed. That is enough for a restriction.
	May bool
	// Must says that it holds both ways. An allow or a branch needs that.
	Must bool
	// Err says why it failed.
	Err error
	// Values returns what decided it. If it May hold, they show why.
	Values func() []Value
}

// Language is set by package guards/when, as the program starts. Its errors name the column.
var Language = func(string, Scope) (Condition, error) {
	return nil, errors.New(`a condition needs import _ "github.com/agentfsm/agentfsm/guards/when"`)
}

// Compile takes an empty source for a condition that always holds.
func Compile(source string, scope Scope) (Condition, error) {
	if source == "" {
		return always{}, nil
	}
	return Language(source, scope)
}

type always struct{}

func (always) Needs() history.Needs { return history.Needs{} }

func (always) Arguments() (own, earlier []string) { return nil, nil }

func (always) Eval(*Facts) Outcome {
	return Outcome{May: true, Must: true, Values: func() []Value { return nil }}
}
