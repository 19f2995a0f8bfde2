package drawing

import (
	"fmt"
	"strings"
	"unicode"
)

// LinkStyle returns the line that styles a flowchart's arrow with that number.
func (a Arrow) LinkStyle(number int) string {
	style := fmt.Sprintf("    linkStyle %d stroke:%s,stroke-width:%gpx", number, a.Colour(), a.Width)
	if a.Unused {
		style += ",stroke-dasharray:4"
	}
	return style + "\n"
}

// Mermaid returns the label with its names escaped.
func (label Label) Mermaid() string {
	lines := make([]string, len(label))
	for i, l := range label {
		lines[i] = l.text(mermaidEscape)
	}
	return strings.Join(lines, "<br>")
}

// mermaidEscape spells as entities all that could mean something to Mermaid. An
// underscore or a hyphen between two words is no Markdown, and stays. So do commas
// and spaces, except that Mermaid obeys "direction LR" anywhere in a line.
func mermaidEscape(name string) string {
	runes := []rune(name)
	word := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	spaces := !strings.Contains(strings.ToLower(name), "direction")
	var b strings.Builder
	for i, r := range runes {
		inWord := (r == '_' || r == '-') && word(i-1) && word(i+1)
		if word(i) || inWord || r == ',' || r == ' ' && spaces && i > 0 && word(i+1) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
