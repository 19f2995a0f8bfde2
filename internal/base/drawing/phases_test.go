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

func randomPhases(random *rand.Rand) Phases {
	names := []string{"plan", `<b>"&'\`, "計画を立てる", strings.Repeat("long ", 30), "a\n-->|x|"}
	p := Phases{Counted: random.IntN(2) == 0}
	n := 1 + random.IntN(15)
	for range n {
		p.Phases = append(p.Phases, Phase{Name: names[random.IntN(5)], Notes: names[:random.IntN(5)], Denied: random.IntN(2)})
	}
	for range random.IntN(4 * n) {
		p.Moves = append(p.Moves, Move{From: random.IntN(n), To: random.IntN(n), Label: names[random.IntN(5)], Count: random.IntN(3) * 50})
	}
	return p
}

// stretches returns the straight parts of each path in a picture, as thin rectangles.
func stretches(svg string) (parts []image.Rectangle) {
	for _, path := range regexp.MustCompile(` d="M(\d+) (\d+)([HV\d]+)"`).FindAllStringSubmatch(svg, -1) {
		var at image.Point
		_, _ = fmt.Sscan(path[1]+" "+path[2], &at.X, &at.Y)
		for _, step := range regexp.MustCompile(`[HV]\d+`).FindAllString(path[3], -1) {
			to := at
			if n, _ := strconv.Atoi(step[1:]); step[0] == 'H' {
				to.X = n
			} else {
				to.Y = n
			}
			parts, at = append(parts, image.Rectangle{at, to}.Canon().Inset(-2)), to
		}
	}
	return parts
}

func TestNoLabelOfAWorkflowMeetsAnotherOrALine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		p := randomPhases(random)
		svg, size := p.SVG(), p.arrange().size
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
			area := image.Rect(label.X, label.Y-11, label.X+Label{{Format: label.Text}}.Size().X, label.Y+3)
			for _, other := range taken {
				if area.Overlaps(other) || !area.In(image.Rect(0, 0, size.X, size.Y)) {
					t.Fatalf("%q at %v meets %v, or leaves the picture", label.Text, area, other)
				}
			}
			taken, labels = append(taken, area), labels+1
		}
		if labels < len(p.Phases)+len(p.Moves) {
			t.Fatalf("%d labels for %d phases and %d moves", labels, len(p.Phases), len(p.Moves))
		}
		if mermaid := p.Mermaid(); strings.Contains(mermaid, "<b>") || strings.Count(mermaid, "-->") != len(p.joined())+1 {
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
