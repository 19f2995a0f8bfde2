package part_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire/part"
)

func TestTextOf(t *testing.T) {
	for data, want := range map[string]string{
		`null`: "", `[]`: "", `"a"`: "a", `7`: "7", `"\ud800 ` + "\xff" + `"`: "\ufffd \ufffd",
		`{"type":"text","text":"a","text":"b"}`:                                      "b",
		`[{"type":"thinking","thinking":"x"},{"type":"output_text","text":"a"},"b"]`: "a\nb",
		`{"type":"order","id": 1}`:                                                   `{"type":"order","id": 1}`,
		`[1, {"text":"a","id":2}]`:                                                   `[1, {"text":"a","id":2}]`,
	} {
		if got := part.TextOf(scan.Of([]byte(data))); got != want {
			t.Errorf("%s: got %q, want %q", data, got, want)
		}
	}
	image := func(data string) string {
		return part.TextOf(scan.Of([]byte(`[{"type":"image","source":{"data":"` + strings.Repeat(data, 999) + `"}}]`)))
	}
	if a := image("A"); len(a) > 40 || a != image("A") || a == image("B") {
		t.Errorf("the placeholders are %q and %q", a, image("B"))
	}
}

func TestCallsAndResultsOfEveryAPI(t *testing.T) {
	var reader part.Reader
	for _, c := range [][2]string{
		{`{"role":"assistant","tool_calls":[{"id":1,"function":{"name":"t","arguments":"{\"a\": 1}"},"custom":{"name":""}}]}`, `1 t {"a": 1}`},
		{`{"role":"assistant","tool_calls":[{"name":"t","arguments":{"z": 1,"a":2}}]}`, ` t {"z": 1,"a":2}`},
		{`{"role":"assistant","tool_calls":null,"function_call":{"name":"t","arguments":null}}`, ` t `},
		{`{"role":"assistant","function_call":{"name":"","arguments":""}}`, ``},
		{`{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"t"}],"tool_calls":[{"id":"a","name":"t"}]}`, `a t `},
		{`{"role":"assistant","content":[{"type":"server_tool_use","name":"s"},{"type":"tool_use","id":"c","name":"t","input":{"a":1}}]}`, `c t {"a":1}`},
		{`{"role":"user","content":{"type":"tool_result","tool_use_id":"c","is_error":true,"content":[{"type":"text","text":"no"}]}}`, `c  no!`},
		{`{"type":"custom_tool_call","call_id":"a","name":"patch","input":"free text"}`, `a patch free text`},
		{`{"type":"function_call_output","output":{"exit":0}}`, `  {"exit":0}`},
		{`{"type":"web_search_call","id":"w"}`, ``},
		{`{"type":"shell_call","call_id":"s","action":{},"environment":{"type":"container_reference"}}`, ``},
		{`{"type":"shell_call_output","call_id":"s","output":[]}`, ``},
		{`{"type":"shell_call","call_id":"s","action":{}}`, `s shell {}`},
		{`{"parts":[{"function_response":{"name":"t","response":{"error":"no"}}}]}`, ` t no!`},
		{`{"role":"user","content":[{"toolResult":{"toolUseId":"b","content":[{"json":{"n":1}}]}}]}`, `b  {"n":1}`},
	} {
		var got string
		for _, p := range reader.Read(scan.Of([]byte(c[0]))).Parts {
			if p.Kind == part.Call || p.Kind == part.Result {
				got += fmt.Sprint(p.ID, " ", p.Name, " ", p.String(), map[bool]string{true: "!"}[p.Failed])
			}
		}
		if got != c[1] {
			t.Errorf("%s: got %q, want %q", c[0], got, c[1])
		}
	}
}

func TestPairGoesByIDThenNameThenOrder(t *testing.T) {
	calls := []part.Key{{ID: "a", Name: "t"}, {ID: "a", Name: "t"}, {Name: "u"}, {ID: "d", Name: "u"}, {Name: "v"}}
	results := []part.Key{{}, {ID: "made up", Name: "u"}, {ID: "d"}, {ID: "a"}, {ID: "a"}, {ID: "a"}}
	if got, want := part.Pair(calls, results), []int{4, 2, 3, 0, 1, part.Unpaired}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
