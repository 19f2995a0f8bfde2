package diagram

import (
	"encoding/xml"
	"flag"
	"fmt"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/drawing"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/viewer/browsertest"
	"github.com/agentfsm/agentfsm/transitions"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var usual = map[transitions.Hook][]string{
	"stop": {"retry", "nudge"}, "call": {"repeat", "budget", "approval"}, "result": {"loop"}, "request": {"budget"},
}

var hostileNames = []string{
	`</text><script>x()</script>`, `a"b'c\`, `\N \l &lt; #35;`, "direction LR", `%%{init: {}}%%`, "a --> b: c; d|e",
	"`**b**` _i_ $$x$$", "fa:fa-car {} %s", "读取文件读取文件读取文件", `<img src=x onerror=x()>`, "style a:#b;", "[x](y) ]] end",
}

func samples() map[string]Diagram {
	hostile := Diagram{Guards: map[transitions.Hook][]string{}}
	for hook := range usual {
		hostile.Guards[hook] = append(slices.Clone(hostileNames), "a\nb\x00\x1b\xff\uffff\u202e", "", strings.Repeat("W", 500))
	}
	counted := hostile
	counted.Counts, counted.Verdicts = map[transitions.Transition]int{}, map[Verdict]int{}
	for hook := range usual {
		for i, name := range hostileNames {
			counted.Verdicts[Verdict{Hook: hook, Guard: name, Action: []string{"halt", "nudge", "retry", name}[i%4]}] = 1e9
		}
	}
	return map[string]Diagram{
		"bare": {}, "guards": {Guards: usual}, "hostile": hostile, "hostile-counts": counted,
		"counts": {
			Guards: usual,
			Counts: map[transitions.Transition]int{
				{Edge: "prompt", From: "WAIT", To: "WAIT"}: 40, {Edge: "call", From: "WAIT", To: "TPRE"}: 400,
				{Edge: "run", From: "TPRE", To: "TOOL"}: 400, {Edge: "return", From: "TOOL", To: "WAIT"}: 398,
				{Edge: "finish", From: "WAIT", To: "DONE"}: 38, {Edge: "halt", From: "TOOL", To: "ERRS"}: 2,
			},
			Verdicts: map[Verdict]int{{Hook: "call", Guard: "repeat", Action: "notice"}: 17, {Hook: "result", Guard: "loop", Action: "halt"}: 2, {Hook: "stop", Guard: "nudge", Action: "nudge"}: 5},
		},
	}
}

func TestGolden(t *testing.T) {
	for _, name := range []string{"guards", "counts"} {
		d := samples()[name]
		for ext, got := range map[string]string{".mmd": d.Mermaid(), ".dot": d.DOT(), ".svg": d.SVG()} {
			path := filepath.Join("testdata", name+ext)
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
				t.Errorf("%s: %v (rewrite it with -update)\n%s", path, err, diff)
			}
		}
	}
}

func TestVerdictsStandOnTheirEdges(t *testing.T) {
	for v, want := range map[Verdict]string{
		{Hook: "call", Guard: "g", Action: "notice"}: "run TPRE", {Hook: "call", Guard: "g", Action: "halt"}: "halt TPRE", {Hook: "result", Guard: "g", Action: "replace"}: "return TOOL",
		{Hook: "result", Guard: "g", Action: "halt"}: "halt TOOL", {Hook: "stop", Guard: "g", Action: "nudge"}: "nudge WAIT", {Hook: "stop", Guard: "g", Action: "retry"}: "retry WAIT",
		{Hook: "stop", Guard: "g", Action: "halt"}: "halt WAIT", {Hook: "request", Guard: "g", Action: "halt"}: "halt WAIT", {Hook: "", Guard: "g", Action: "halt"}: "",
		{Hook: "stop", Guard: "g", Action: "enter", On: transitions.Transition{Edge: "nudge", From: "WAIT", To: "WAIT"}}: "nudge WAIT",
	} {
		got := ""
		g := Diagram{Verdicts: map[Verdict]int{v: 1}}.graph()
		for _, l := range g.Links {
			if len(l.Label) > 1 {
				got += l.ID + " " + g.Nodes[l.From].ID
			}
		}
		if got != want {
			t.Errorf("%v is on %q, want %q", v, got, want)
		}
	}
}

func TestEveryArrowJoinsItsStatesAndNothingOverlaps(t *testing.T) {
	for name, d := range samples() {
		var svg struct {
			Width  int `xml:"width,attr"`
			Height int `xml:"height,attr"`
			Groups []struct {
				State string `xml:"data-state,attr"`
				Edge  string `xml:"data-edge,attr"`
				From  string `xml:"data-from,attr"`
				Rects []struct {
					X int `xml:"x,attr"`
					Y int `xml:"y,attr"`
					W int `xml:"width,attr"`
					H int `xml:"height,attr"`
				} `xml:"rect"`
				Path struct {
					D string `xml:"d,attr"`
				} `xml:"path"`
				Head struct {
					Points string `xml:"points,attr"`
				} `xml:"polygon"`
				Texts []struct {
					X    int    `xml:"x,attr"`
					Y    int    `xml:"y,attr"`
					Text string `xml:",chardata"`
				} `xml:"text"`
			} `xml:"g"`
		}
		if err := xml.Unmarshal([]byte(d.SVG()), &svg); err != nil {
			t.Fatal(err)
		}
		parts, graph := map[string]image.Rectangle{}, d.graph()
		for _, g := range svg.Groups[:len(graph.Nodes)] {
			parts[g.State] = image.Rect(0, 0, g.Rects[0].W, g.Rects[0].H).Add(image.Pt(g.Rects[0].X, g.Rects[0].Y))
		}
		for i, link := range graph.Links {
			g := svg.Groups[len(graph.Nodes)+i]
			var from, to image.Point
			_, _ = fmt.Sscanf(g.Path.D, "M%d %d", &from.X, &from.Y)
			_, _ = fmt.Sscanf(g.Head.Points, "%d,%d", &to.X, &to.Y)
			if !from.In(parts[g.From].Inset(-1)) || !to.In(parts[graph.Nodes[link.To].ID].Inset(-1)) {
				t.Errorf("%s: %s from %s does not join its states", name, g.Edge, g.From)
			}
			stroke := image.Rectangle{from, to}.Canon()
			stroke.Max = stroke.Max.Add(image.Pt(max(1-stroke.Dx(), 0), max(1-stroke.Dy(), 0)))
			parts["line "+g.Edge+g.From] = stroke
			for j, l := range g.Texts {
				parts[fmt.Sprint("label ", g.Edge, g.From, j)] = image.Rect(l.X, l.Y-11, l.X+text.Columns(l.Text)*73/10, l.Y+3)
			}
		}
		for a, first := range parts {
			if !first.In(image.Rect(0, 0, svg.Width, svg.Height)) {
				t.Errorf("%s: %s is outside the picture", name, a)
			}
			for b, second := range parts {
				if a < b && first.Overlaps(second) {
					t.Errorf("%s: %s overlaps %s", name, a, b)
				}
			}
		}
	}
}

// svgText returns what a picture says, and fails on a part that could act.
func svgText(t *testing.T, svg string) string {
	t.Helper()
	type node struct {
		XMLName  xml.Name
		Text     string `xml:",chardata"`
		Children []node `xml:",any"`
	}
	var root node
	if err := xml.Unmarshal([]byte(svg), &root); err != nil {
		t.Fatal(err)
	}
	said := ""
	for queue := []node{root}; len(queue) > 0; queue = append(queue[1:], queue[0].Children...) {
		if tag := queue[0].XMLName.Local; tag == "script" || tag == "img" {
			t.Errorf("the picture has a <%s>", tag)
		}
		said += queue[0].Text
	}
	return said
}

// A picture is a drawing, with the texts that it must show.
type picture struct {
	drawn interface {
		Mermaid() string
		DOT() string
		SVG() string
	}
	texts []string
}

// pictures has a workflow beside the samples, so that one start of each renderer serves both.
func pictures() map[string]picture {
	workflow := drawing.Graph{Counted: true, Caption: drawing.Label{drawing.Text(drawing.GuardLine, hostileNames[0]+" below")}}
	texts := []string{hostileNames[0] + " below"}
	for i, name := range hostileNames {
		label := drawing.Label{drawing.Text(drawing.EdgeLine, name), drawing.Text(drawing.GuardLine, "tools: "+name)}
		workflow.Nodes = append(workflow.Nodes, drawing.Node{ID: fmt.Sprint("p", i), Label: label, End: i == 3})
		link := drawing.Link{From: i / 2, To: i, Count: 7, Label: drawing.Label{drawing.Text(drawing.EdgeLine, "after "+name)}}
		workflow.Links = append(workflow.Links, link)
		texts = append(texts, name+"tools: "+name, "after "+name+" ×7")
	}
	all := map[string]picture{"workflow": {workflow, texts}}
	for name, d := range samples() {
		p := picture{drawn: d}
		for _, a := range d.graph().Links {
			for _, l := range a.Label {
				p.texts = append(p.texts, l.Text)
			}
		}
		if strings.HasPrefix(name, "hostile") {
			p.texts = append(p.texts, hostileNames...)
		}
		all[name] = p
	}
	return all
}

func (p picture) check(t *testing.T, name, rendered string) {
	t.Helper()
	// Renderers wrap lines at spaces.
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	rendered = squeeze(rendered)
	for _, text := range p.texts {
		if !strings.Contains(rendered, squeeze(text)) {
			t.Errorf("%s: %q is not shown", name, text)
		}
	}
}

func TestSVGShowsNamesAsText(t *testing.T) {
	for name, p := range pictures() {
		p.check(t, name, svgText(t, p.drawn.SVG()))
	}
}

func TestGraphvizShowsNamesAsText(t *testing.T) {
	if _, err := exec.LookPath("dot"); err != nil {
		t.Skip("Graphviz's dot is not installed")
	}
	for name, p := range pictures() {
		var complaints strings.Builder
		dot := exec.CommandContext(t.Context(), "dot", "-Tsvg")
		dot.Stdin, dot.Stderr = strings.NewReader(p.drawn.DOT()), &complaints
		svg, err := dot.Output()
		if err != nil {
			t.Fatalf("%s: %v: %s", name, err, &complaints)
		}
		p.check(t, name, svgText(t, string(svg)))
	}
}

func TestMermaidShowsNamesAsText(t *testing.T) {
	dir := t.TempDir()
	for name, p := range pictures() {
		if err := os.WriteFile(filepath.Join(dir, name+".mmd"), []byte(p.drawn.Mermaid()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	browsertest.Run(t, "testdata/mermaid.mjs", dir)
	for name, p := range pictures() {
		rendered, err := os.ReadFile(filepath.Join(dir, name+".mmd.txt"))
		if err != nil {
			t.Fatal(err)
		}
		p.check(t, name, string(rendered))
	}
}

func TestAWorkflowIsDrawnWithTheMovesOfItsRuns(t *testing.T) {
	d := Diagram{Workflow: guards.Workflow{Start: "plan", Phases: map[string]guards.Phase{"plan": {Next: "edit"}, "edit": {}}}}
	policy, _, err := guards.Resolve(guards.Policy{Workflow: d.Workflow})
	if err != nil {
		t.Fatal(err)
	}
	enter := func(phase string) []guards.Ruling {
		return []guards.Ruling{{Guard: "phase", Hook: transitions.StopHook, Verdict: guards.Verdict{Action: guards.Enter, Phase: phase}}}
	}
	for range 2 {
		d.AddRun([]fsm.Record{{Event: fsm.Event{Kind: fsm.EventConfigure, Config: &fsm.Config{Policy: policy}}}, {Verdicts: enter("plan")}, {Verdicts: enter("edit")}})
	}
	if got := d.Mermaid(); !strings.Contains(got, `p0 -->|"answer ×2"| p1`) || !strings.Contains(got, `p1 -->|"answer ×0"| DONE`) {
		t.Errorf("got\n%s", got)
	}
	if said := svgText(t, d.SVG()); !strings.Contains(said, "plan") || strings.Contains(said, "TPRE") {
		t.Errorf("the picture says %q", said)
	}
}
