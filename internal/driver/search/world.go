// Package search plays every run that a world allows on the real machine, to find one
// that breaks a property. The command explore and the test kit fsm/explore share it.
package search

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
)

// World is what can happen around a machine.
type World struct {
	Tools map[string]Tool
	// Prompts are what the user may say, and Answers what the model may say in place of a call.
	Prompts, Answers []string
}

// Tool says how a tool may be called, and what it may give for any of those calls.
type Tool struct {
	Args    []string // JSON objects; the default is {}
	Results []string // the default is "ok", unless there are errors
	Errors  []string
}

// completed returns w with its defaults, or says what is wrong with it.
func (w World) completed(conditions []string) (World, error) {
	if len(w.Tools) == 0 {
		return w, errors.New("tools: want at least one tool")
	}
	if slices.ContainsFunc(w.Prompts, func(prompt string) bool { return strings.TrimSpace(prompt) == "" }) {
		return w, errors.New("prompts: a prompt cannot be empty")
	}
	w.Prompts = orElse(w.Prompts, wordsFor("prompt", conditions, "Help me.")...)
	w.Answers = orElse(w.Answers, wordsFor("answer", conditions, "That is all.")...)
	w.Tools = maps.Clone(w.Tools)
	for _, name := range slices.Sorted(maps.Keys(w.Tools)) {
		tool := w.Tools[name]
		tool.Args = orElse(tool.Args, "{}")
		if len(tool.Errors) == 0 {
			tool.Results = orElse(tool.Results, "ok")
		}
		for i, args := range tool.Args {
			if history.Arguments(args) == nil {
				return w, fmt.Errorf("tools.%s.args.%d: want an object of arguments, found %s", text.Name(name), i, text.Brief(args, 60))
			}
		}
		w.Tools[name] = tool
	}
	return w, nil
}

func orElse(list []string, fallback ...string) []string {
	if len(list) == 0 {
		return fallback
	}
	return list
}

// calls returns every call that the model may make.
func (w World) calls() (calls []llm.Call) {
	for _, name := range slices.Sorted(maps.Keys(w.Tools)) {
		for _, args := range w.Tools[name].Args {
			calls = append(calls, llm.Call{Name: name, Args: args})
		}
	}
	return calls
}

// argumentNames returns the names that each tool's calls have among their arguments.
func (w World) argumentNames() map[string][]string {
	names := map[string][]string{}
	for _, call := range w.calls() {
		// Without a name, a tool would count as taking any argument.
		names[call.Name] = slices.AppendSeq(append(names[call.Name], ""), maps.Keys(history.Arguments(call.Args)))
	}
	return names
}

// result returns the result with that place among a tool's results and errors.
func (t Tool) result(place int) *llm.Result {
	if place < len(t.Results) {
		return &llm.Result{Text: t.Results[place]}
	}
	return &llm.Result{Text: t.Errors[place-len(t.Results)], IsError: true}
}
