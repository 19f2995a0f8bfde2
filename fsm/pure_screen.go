package fsm

import (
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/transitions"
)

// A user's result guard may be there to redact secrets. This file shows such a
// guard the texts that reach the model by other ways than a finished step, and cuts
// long texts only afterwards, since half a secret would match no pattern.

// maxCheckOutput is the most characters of a check's output that the model is shown.
const maxCheckOutput = 10_000

// askAboutSupplied covers the results that guards supplied for a step that halts
// before any call runs.
func (mv *move) askAboutSupplied() {
	for i, status := range mv.Status {
		call := &mv.View.Step.Calls[i]
		if status != answered || call.Result.IsError {
			continue
		}
		for _, g := range mv.setup.screens {
			mv.give(mv.ask(g, transitions.ResultHook, call))
		}
	}
}

// screenChecks covers the outputs of failed checks. It changes them in the record
// itself, so that no later nudge can quote what was taken out.
func (mv *move) screenChecks() {
	checks := slices.Clone(mv.rec.Checks)
	for i, check := range checks {
		if check.Passed || check.Edited {
			continue
		}
		output := mv.screenCheck(check)
		if mv.halting() {
			return
		}
		if mv.setup.MaxResult > 0 {
			output = text.Clip(output, maxCheckOutput)
		}
		checks[i].Output = output
		checks[i].Edited = output != check.Output
	}
	mv.rec.Checks = checks
	mv.View.Step.Checks = checks
}

// screenCheck shows the guards a check's output as the result of a step's one
// call, and returns what they make of it.
func (mv *move) screenCheck(check guards.Check) string {
	mv.View.Step.Calls = []guards.Call{{Index: 1, Name: check.Name, Args: "{}", Check: true, Result: llm.Result{Text: check.Output}}}
	call := &mv.View.Step.Calls[0]
	var halt *guards.Ruling
	for _, g := range mv.setup.screens {
		r := mv.ask(g, transitions.ResultHook, call)
		if r != nil && r.Action == guards.Replace {
			call.Result.Text = r.Text
		}
		if r != nil && r.Action == guards.Halt {
			halt = r
			break
		}
	}
	mv.View.Step.Calls = nil
	if halt != nil {
		mv.rule(halt.Guard, transitions.StopHook, 0, halt.Verdict)
	}
	return call.Result.Text
}

// cutResults shortens the step's long results, as the guards have left them.
func (mv *move) cutResults() {
	for i := range mv.View.Step.Calls {
		cut(&mv.View.Step.Calls[i].Result, mv.setup.MaxResult)
	}
}

// cut takes the middle out of a result that has more than limit characters. A
// limit of 0 is none.
func cut(r *llm.Result, limit int) {
	if limit > 0 {
		r.Text = text.Clip(r.Text, limit)
	}
}
