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

// Program is a condition in the form that its language gives it.
type Program interface {
	Needs() history.Needs
	// Run evaluates it once, with the calls in doubt or without them.
	Run(f *Facts, withDoubts bool) Run
}

// Run is the outcome of one evaluation.
type Run struct {
	Holds bool
	Err   error
	// MetDoubt says that a call in doubt was among those that it asked for.
	MetDoubt bool
	Values   func() []Value
}

// Language is set by package guards/when, as the program starts. Its errors name the column.
var Language func(source string, scope Scope) (Program, error)

// Condition is a compiled condition, and is safe for concurrent use. The zero
// Condition always holds.
type Condition struct{ program Program }

// Compile returns the zero Condition for an empty source.
func Compile(source string, scope Scope) (Condition, error) {
	if source == "" {
		return Condition{}, nil
	}
	if Language == nil {
		return Condition{}, errors.New(`a condition needs import _ "github.com/agentfsm/agentfsm/guards/when"`)
	}
	program, err := Language(source, scope)
	return Condition{program}, err
}

// Needs says what a history must keep for c.
func (c Condition) Needs() history.Needs {
	if c.program == nil {
		return history.Needs{}
	}
	return c.program.Needs()
}

// Outcome is what a condition comes to, with the calls in doubt and without them.
type Outcome struct {
	// May says that it holds one way or the other, or has failed. That is enough for a restriction.
	May bool
	// Must says that it holds both ways. An allow or a branch needs that.
	Must bool
	// Err says why it failed. It quotes no argument or result.
	Err error
	// Values returns what decided it. If it May hold, they show why.
	Values func() []Value
}

// Eval evaluates c.
func (c Condition) Eval(f *Facts) Outcome {
	if c.program == nil {
		return Outcome{May: true, Must: true, Values: func() []Value { return nil }}
	}
	with := c.program.Run(f, true)
	without := with
	if with.MetDoubt {
		without = c.program.Run(f, false)
	}
	o := Outcome{Must: with.Holds && without.Holds, Err: cmp.Or(with.Err, without.Err), Values: without.Values}
	o.May = with.Holds || without.Holds || o.Err != nil
	if with.Holds || with.Err != nil && !without.Holds {
		o.Values = with.Values
	}
	return o
}
