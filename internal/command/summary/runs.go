package summary

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/runs"
	"github.com/agentfsm/agentfsm/states"
)

// The room of a prompt in a list of runs: at least, and when there is no terminal.
const (
	narrowestPrompt = 20
	usualPrompt     = 80
)

// Runs lists stored runs, one to a line. Prompts are cut to fit a terminal of that
// width, unless it is 0.
func Runs(all []*runs.Run, now time.Time, home string, width int) string {
	t := table{labels: 3, notes: 2}
	priced := slices.ContainsFunc(all, func(r *runs.Run) bool { return r.Cost > 0 })
	t.add("id", "age", "state", "steps", "tokens", shownIf(priced, "cost"), "findings", "folder", "prompt")
	for _, r := range all {
		tokens, cost := "-", "-"
		if r.Tokens > 0 {
			tokens = Number(r.Tokens)
		}
		if r.Cost > 0 {
			cost = money(r.Cost)
		}
		t.add(r.ID, age(now.Sub(r.Updated)), standing(r), Number(r.Steps), tokens, cost, Number(r.Findings), shortFolder(r.Folder, home), "")
	}
	room := usualPrompt
	if headings, _, _ := strings.Cut(t.String(), "prompt"); width > 0 {
		room = max(width-len(headings), narrowestPrompt)
	}
	for i, row := range t.rows[1:] {
		row[len(row)-1] = fitted(all[i].Prompt, room)
	}
	return t.String()
}

func age(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}

func standing(r *runs.Run) string {
	switch r.State {
	case states.Done:
		return string(r.State)
	case states.Errs:
		return string(r.State) + " " + string(r.Reason)
	}
	return string(r.State) + " " + string(r.Status)
}

// shortFolder keeps the end of a long path, which is where projects differ.
func shortFolder(folder, home string) string {
	const longest = 32
	if folder == "" {
		return "-"
	}
	if rest, ok := strings.CutPrefix(folder, home); ok && home != "" && (rest == "" || rest[0] == filepath.Separator) {
		folder = "~" + rest
	}
	folder = text.Line(folder)
	if text.Tail(folder, longest) != folder {
		return "…" + text.Tail(folder, longest-1)
	}
	return folder
}

// fitted returns s on one line that takes at most room columns.
func fitted(s string, room int) string {
	brief := text.Brief(s, room)
	for n := room - 1; text.Columns(brief) > room; n-- {
		brief = text.Brief(s, n)
	}
	return brief
}
