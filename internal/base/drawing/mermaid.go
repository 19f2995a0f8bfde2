package drawing

import (
	"fmt"
	"strings"
	"unicode"
)

// Mermaid returns a Mermaid flowchart.
func (g Graph) Mermaid() string {
	var b, styles strings.Builder
	b.WriteString("flowchart TD\n")
	for _, n := range g.Nodes {
		shape := `    %s("%s")`
		if n.End {
			shape = `    %s((("%s")))`
		}
		fmt.Fprintf(&b, shape+"\n", n.ID, n.Label.mermaid())
	}
	for i, l := range g.joinLoops() {
		fmt.Fprintf(&b, "    %s -->|\"%s\"| %s\n", g.Nodes[l.From].ID, l.Label.mermaid(), g.Nodes[l.To].ID)
		fmt.Fprintf(&styles, "    linkStyle %d stroke:%s,stroke-width:%gpx", i, l.colour(), l.width)
		if l.unused {
			styles.WriteString(",stroke-dasharray:4")
		}
		styles.WriteString("\n")
	}
	fmt.Fprintf(&b, "    start((\" \")) --> %s\n", g.Nodes[0].ID)
	if len(g.Caption) > 0 {
		fmt.Fprintf(&b, "    caption[\"%s\"]\n    style caption fill:none,stroke:none\n", g.Caption.mermaid())
	}
	return b.String() + styles.String()
}

// MermaidStates returns a Mermaid state diagram, whose states are the nodes' ids. An
// arrow has no width or colour there.
func (g Graph) MermaidStates() string {
	var b strings.Builder
	fmt.Fprintf(&b, "stateDiagram-v2\n    [*] --> %s\n", g.Nodes[0].ID)
	for _, l := range g.joinLoops() {
		fmt.Fprintf(&b, "    %s --> %s: %s\n", g.Nodes[l.From].ID, g.Nodes[l.To].ID, l.Label.mermaid())
	}
	return b.String()
}

func (label Label) mermaid() string {
	lines := make([]string, len(label))
	for i, l := range label {
		lines[i] = mermaidEscape(l.Text)
	}
	return strings.Join(lines, "<br>")
}

// mermaidEscape spells as entities all that could mean something to Mermaid. An
// underscore or a hyphen between two words is no Markdown, and stays, as do brackets
// around the line and a percentage. So do spaces, except that Mermaid obeys "direction LR" anywhere.
func mermaidEscape(line string) string {
	runes := []rune(line)
	word := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]) || strings.ContainsRune(",×▲", runes[i]))
	}
	spaces := !strings.Contains(strings.ToLower(line), "direction")
	var b strings.Builder
	for i, r := range runes {
		inWord := (r == '_' || r == '-') && word(i-1) && word(i+1)
		bracket := r == '[' && i == 0 || r == ']' && i == len(runes)-1
		percent := r == '%' && i > 0 && unicode.IsDigit(runes[i-1])
		if word(i) || inWord || bracket || percent || r == ' ' && spaces && i > 0 && word(i+1) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
