package fsm

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/states"
)

// A sub-agent is there to keep bulk out of its parent's context, so it hands over
// only a few results, of this many characters each.
const (
	handedResults = 5
	handedLength  = 1000
)

// handOver is the result of a sub-agent that ended in ERRS. One that was stopped in
// the middle of its work has no answer, so the parent gets what it said on the way,
// and its last results, since many models say nothing between their calls.
func handOver(end *Result) string {
	cause := end.Cause
	if end.Reason == states.ModelError {
		cause = "its model failed" // That error is for people, and may hold a key.
	}
	report := fmt.Sprintf("The sub-agent stopped before it finished (%s: %s).\n%s", end.Reason, cause, end.Answer)
	if end.Reason != states.Budget && end.Reason != states.Loop {
		return report
	}
	var notes, results []string
	for i, msg := range end.Messages {
		if len(msg.Calls) > 0 && strings.TrimSpace(msg.Text) != "" {
			notes = append(notes, msg.Text)
		}
		for j, result := range msg.Results {
			call := end.Messages[i-1].Calls[j]
			results = append(results, fmt.Sprintf("%s %s\n%s", call.Name, text.Brief(call.Args, 200), firstLines(result.Text)))
		}
	}
	parts := []string{strings.TrimSpace(report)}
	if len(notes) > 0 {
		parts = append(parts, "What it said as it worked:\n"+strings.Join(notes, "\n"))
	}
	if len(results) > 0 {
		parts = append(parts, "Its last calls, with their results:\n"+strings.Join(results[max(len(results)-handedResults, 0):], "\n\n"))
	}
	return strings.Join(parts, "\n\n")
}

// firstLines cuts a long result between two lines. The parent's guards have yet to see
// it, and one that redacts would not recognise half of a secret.
func firstLines(result string) string {
	head := text.Head(result, handedLength)
	if head == result {
		return result
	}
	head = head[:max(strings.LastIndexByte(head, '\n'), 0)]
	return strings.TrimSpace(head + text.Gap(utf8.RuneCountInString(result[len(head):])))
}
