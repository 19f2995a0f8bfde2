package flow

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/internal/command/summary"
)

func pathOf(tools ...string) Path {
	path := Path{prompt}
	for _, name := range tools {
		path = append(path, state{name, kindTool})
	}
	return append(path, state{"DONE", kindEnd})
}

func TestOnlyTheEdgeWhereFailedRunsPartIsMarked(t *testing.T) {
	var f Flow
	for i := range 10 {
		f.Add(pathOf("find", "find", "send"), []summary.Outcome{summary.Good, summary.Failed}[i/9])
		f.Add(pathOf("send"), summary.Failed)
	}
	f.Add(pathOf("find"), summary.Unknown)
	g, edges := f.Graph()
	var got []string
	for i, l := range g.Links {
		got = append(got, fmt.Sprint(edges[i].Name, " ", l.Count, " ", l.Label[1:], " ", len(edges[i].Runs)))
	}
	want := []string{
		"send → DONE 20 [{guards 55% failed}] 20", "prompt → find 11 [{guards 10% failed}] 11", "prompt → send 10 [{verdict ▲ 100% failed}] 10",
		"find → find 10 [{guards 10% failed}] 10", "find → send 10 [{guards 10% failed}] 10", "find → DONE 1 [] 1",
	}
	if !slices.Equal(got, want) || !slices.Equal(edges[5].Runs, []int{20}) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestFortyToolsStayLegibleAndConnected(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var f Flow
	for range 500 {
		var tools []string
		for range 12 {
			tools = append(tools, fmt.Sprint("tool", random.IntN(1+random.IntN(40))))
		}
		f.Add(pathOf(tools...), summary.Unknown)
	}
	g, _ := f.Graph()
	if len(g.Nodes) > mostTools+3 || len(g.Links) > 3*len(g.Nodes) {
		t.Errorf("%d states and %d edges", len(g.Nodes), len(g.Links))
	}
	for i, n := range g.Nodes {
		entered, left := i == 0, n.End
		for _, l := range g.Links {
			entered = entered || l.To == i && l.From < i
			left = left || l.From == i && l.To != i
		}
		if !entered || !left {
			t.Errorf("%v: entered %t, left %t", n.Label, entered, left)
		}
	}
	if text := g.Mermaid(); !strings.Contains(text, "other tools") || !strings.Contains(text, "of the 6,500 moves") {
		t.Errorf("what is folded is not named:\n%s", text)
	}
}
