package files

import (
	"strings"
	"unicode/utf8"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// pageSize leaves room for closing remarks, so that no result of a file tool is
// clipped and what it says about the next page stays true.
const pageSize = text.MaxResult - 1000

// page collects lines up to a number of them, and up to pageSize characters.
type page struct {
	maxLines   int
	lines      int
	characters int
	full       bool // a line was turned away
	text       strings.Builder
}

// add reports whether there was room for line. After one refusal there is none.
func (p *page) add(line string) bool {
	size := utf8.RuneCountInString(line) + 1
	if p.full || p.lines == p.maxLines || p.characters+size > pageSize {
		p.full = true
		return false
	}
	p.lines++
	p.characters += size
	p.text.WriteString(line)
	p.text.WriteByte('\n')
	return true
}

// remark adds a closing line that is not part of the data.
func (p *page) remark(remark string) { p.text.WriteString("[" + remark + "]\n") }

// admit says how many paths a walk had to leave out, if any.
func (p *page) admit(unreadable int) {
	if unreadable > 0 {
		p.remark(text.Count(unreadable, "path") + " could not be read.")
	}
}

func (p *page) String() string { return strings.TrimSuffix(p.text.String(), "\n") }
