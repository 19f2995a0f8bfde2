package drawing

import (
	"encoding/xml"
	"errors"
	"fmt"
	"image"
	"io"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func randomGraph(random *rand.Rand) Graph {
	names := []string{"plan", `<b>"&'\`, "計画を立てる", strings.Repeat("long ", 30), "a\n-->|x|"}
	line := func() Line { return Text(EdgeLine, names[random.IntN(5)]) }
	g := Graph{Counted: true, Caption: Label{line()}}
	n := 1 + random.IntN(15)
	for i := range n {
		g.Nodes = append(g.Nodes, Node{ID: fmt.Sprint("p", i), Label: Label{line(), line()}[random.IntN(2):]})
	}
	for range random.IntN(4 * n) {
		link := Link{From: random.IntN(n), To: random.IntN(n), Label: Label{line()}, Count: random.IntN(3) * 50}
		g.Links = append(g.Links, link)
	}
	return g
}

// stretches returns a rectangle around each part of the lines between two nodes.
func stretches(svg string) (parts []image.Rectangle) {
	for _, path := range regexp.MustCompile(` d="(M[CV\d ]+)"`).FindAllStringSubmatch(svg, -1) {
		var at image.Point
		for _, step := range regexp.MustCompile(`[MCV][\d ]+`).FindAllString(path[1], -1) {
			numbers, to := strings.Fields(step[1:]), at
			to.Y, _ = strconv.Atoi(numbers[len(numbers)-1])
			if step[0] != 'V' {
				to.X, _ = strconv.Atoi(numbers[len(numbers)-2])
			}
			if part := (image.Rectangle{at, to}).Canon(); step[0] != 'M' {
				parts = append(parts, image.Rect(part.Min.X-2, part.Min.Y, part.Max.X+2, part.Max.Y))
			}
			at = to
		}
	}
	return parts
}

func TestNoLabelOfAGraphMeetsAnotherOrALine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		p := randomGraph(random)
		svg := p.SVG()
		var size image.Point
		_, _ = fmt.Sscanf(svg[strings.Index(svg, "viewBox"):], `viewBox="0 0 %d %d"`, &size.X, &size.Y)
		taken, labels := stretches(svg), 0
		for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
			start, ok := token.(xml.StartElement)
			if !ok || start.Name.Local != "text" {
				continue
			}
			var label struct {
				X    int    `xml:"x,attr"`
				Y    int    `xml:"y,attr"`
				Text string `xml:",chardata"`
			}
			if err := decoder.DecodeElement(&label, &start); err != nil {
				t.Fatal(err)
			}
			area := image.Rect(label.X, label.Y-11, label.X+Label{{Text: label.Text}}.size().X, label.Y+3)
			for _, other := range taken {
				if area.Overlaps(other) || !area.In(image.Rect(0, 0, size.X, size.Y)) {
					t.Fatalf("%q at %v meets %v, or leaves the picture", label.Text, area, other)
				}
			}
			taken, labels = append(taken, area), labels+1
		}
		if labels < len(p.Nodes)+len(p.Links) {
			t.Fatalf("%d labels for %d nodes and %d links", labels, len(p.Nodes), len(p.Links))
		}
		if mermaid := p.Mermaid(); strings.Contains(mermaid, "<b>") || strings.Count(mermaid, "-->") != len(p.joinLoops())+1 {
			t.Fatalf("a name is not text in\n%s", mermaid)
		}
	}
}

func TestMermaidKeepsPlainWordsReadable(t *testing.T) {
	for name, want := range map[string]string{"after read_file, grep": "after read_file, grep", "Direction LR": "Direction#32;LR", "a: b": "a#58; b"} {
		if got := mermaidEscape(name); got != want {
			t.Errorf("%q became %q, want %q", name, got, want)
		}
	}
}

func TestLongLinesWrapBetweenWordsAndLoseNothing(t *testing.T) {
	for line, want := range map[string]string{
		"after read_file, grep, list_files": "after read_file,|grep, list_files",
		"calendar.search_events":            "calendar.search_|events",
		strings.Repeat("計", 10):             "計計計計計計計計計|計",
	} {
		var got []string
		for _, l := range (Label{Text(EdgeLine, line)}).Wrap(18) {
			got = append(got, l.Text)
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%q became %q, want %q", line, got, want)
		}
	}
}
