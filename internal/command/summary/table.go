package summary

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// table aligns its first columns, the labels, and its last ones, the notes, to the left,
// and the rest to the right. A column without a heading is left out.
type table struct {
	labels, notes int
	rows          [][]string
}

const maxCell = 60

func (t *table) add(cells ...string) {
	for i := range cells {
		cells[i] = text.Line(cells[i])
		if len([]rune(cells[i])) > maxCell {
			// Paths and tool names that are this long differ at their ends.
			cells[i] = text.Head(cells[i], maxCell/4) + "…" + text.Tail(cells[i], maxCell*3/4-1)
		}
	}
	t.rows = append(t.rows, cells)
}

// shownIf returns the heading of a column that is not always shown.
func shownIf(shown bool, heading string) string {
	if shown {
		return heading
	}
	return ""
}

func (t *table) String() string {
	widths := make([]int, len(t.rows[0]))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], text.Columns(cell))
		}
	}
	var b strings.Builder
	for _, row := range t.rows {
		var cells []string
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-text.Columns(cell))
			switch {
			case t.rows[0][i] == "":
			case i < t.labels || i >= len(row)-t.notes:
				cells = append(cells, cell+padding)
			default:
				cells = append(cells, padding+cell)
			}
		}
		b.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
	return b.String()
}

// Number groups thousands.
func Number(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Count is [text.Count] with thousands grouped.
func Count(n int, noun string) string {
	return Number(n) + strings.TrimLeft(text.Count(n, noun), "0123456789")
}

func percent(part, whole int) string {
	if part == 0 || whole == 0 {
		return ""
	}
	return fmt.Sprintf(" (%.1f%%)", 100*float64(part)/float64(whole))
}

// share is a cell whose numbers line up with those above it, with a percentage or without.
func share(part, whole int) string { return fmt.Sprintf("%s%9s", Number(part), percent(part, whole)) }

const unknown = "unknown"

func money(amount float64) string { return fmt.Sprintf("%.4f", amount) }

// known writes a sum that is nil if nothing was recorded for it.
func known[T int | float64](sum *T, write func(T) string) string {
	if sum == nil {
		return unknown
	}
	return write(*sum)
}
