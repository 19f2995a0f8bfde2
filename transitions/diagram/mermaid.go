package diagram

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/agentfsm/agentfsm/states"
)

// Mermaid returns a Mermaid state diagram or, with counts or verdicts, a
// flowchart: only there can an edge have a width and a colour. Mermaid draws one
// loop to a state, so the edges from a state to itself share an arrow.
func (d Diagram) Mermaid() string {
	arrows := joinLoops(d.arrows())
	var b strings.Builder
	if d.Counts == nil && len(d.Verdicts) == 0 {
		fmt.Fprintf(&b, "stateDiagram-v2\n    [*] --> %s\n", states.Wait)
		for _, a := range arrows {
			fmt.Fprintf(&b, "    %s --> %s: %s\n", a.From, a.To, mermaidLabel(a))
		}
		return b.String()
	}
	b.WriteString("flowchart LR\n")
	for _, s := range states.All() {
		fmt.Fprintf(&b, "    %s(%[1]s)\n", s)
	}
	for _, a := range arrows {
		fmt.Fprintf(&b, "    %s -->|\"%s\"| %s\n", a.From, mermaidLabel(a), a.To)
	}
	fmt.Fprintf(&b, "    start((\" \")) --> %s\n", states.Wait)
	for i, a := range arrows {
		b.WriteString(a.linkStyle(i))
	}
	return b.String()
}

// linkStyle returns the line that styles a flowchart's arrow with that number.
func (a arrow) linkStyle(number int) string {
	style := fmt.Sprintf("    linkStyle %d stroke:%s,stroke-width:%gpx", number, a.colour(), a.width)
	if a.unused {
		style += ",stroke-dasharray:4"
	}
	return style + "\n"
}

func mermaidLabel(a arrow) string {
	lines := make([]string, len(a.label))
	for i, l := range a.label {
		lines[i] = l.text(mermaidEscape)
	}
	return strings.Join(lines, "<br>")
}

// mermaidEscape spells all but letters and digits as entities. Even a space is
// unsafe: Mermaid obeys "direction LR" anywhere in a line. An underscore or a
// hyphen between two words is no Markdown, and stays.
func mermaidEscape(name string) string {
	runes := []rune(name)
	word := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var b strings.Builder
	for i, r := range runes {
		if word(i) || (r == '_' || r == '-') && word(i-1) && word(i+1) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
