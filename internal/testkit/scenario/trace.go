package scenario

import (
	"fmt"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
)

// Trace shows a run's edges and verdicts, a line for each request. Like lines in a
// row are folded into one.
func Trace(records []fsm.Record) string {
	type line struct {
		first, last int
		text        string
	}
	var lines []line
	for _, rec := range records {
		if rec.Kind == fsm.EventPrompt || rec.Kind == fsm.EventReply || rec.Kind == fsm.EventError {
			lines = append(lines, line{first: rec.Step, last: rec.Step})
		}
		if n := len(lines); n > 0 {
			lines[n-1].text += describe(rec)
		}
	}
	var out strings.Builder
	for i := 0; i < len(lines); i++ {
		l := lines[i]
		for i+1 < len(lines) && lines[i+1].text == l.text && lines[i+1].first == l.last+1 {
			i, l.last = i+1, l.last+1
		}
		steps := fmt.Sprint(l.first)
		if l.last > l.first {
			steps += fmt.Sprintf("-%d", l.last)
		}
		fmt.Fprintf(&out, "%-6s%s\n", steps, l.text)
	}
	return out.String()
}

func describe(rec fsm.Record) (s string) {
	for _, t := range rec.Edges {
		s += " " + string(t.Edge)
	}
	for _, v := range rec.Verdicts {
		s += fmt.Sprintf(" [%s: %s%s]", v.Guard, v.Action, details(v))
	}
	if rec.Reason != "" {
		s += fmt.Sprintf("\n       %s %s", rec.Edges[len(rec.Edges)-1].To, rec.Reason)
	}
	if rec.Cause != "" {
		s += ": " + rec.Cause
	}
	return s
}

func details(v guards.Ruling) (s string) {
	if v.Guard == "repeat" {
		s += fmt.Sprintf(" %d", v.Level)
	}
	if v.Index > 1 {
		s += fmt.Sprintf(", call %d", v.Index)
	}
	if v.Fallback {
		s += ", next model"
	}
	if v.Shorten != "" {
		s += ", by " + string(v.Shorten)
	}
	if v.Keep > 0 {
		s += fmt.Sprintf(", keep from step %d", v.Keep)
	}
	return s
}
