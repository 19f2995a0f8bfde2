package transcript

import (
	"fmt"
	"strings"
	"testing"
)

func TestRunsThatOnlyBeginAlikeStayApart(t *testing.T) {
	record := func(results ...string) string {
		line := `{"messages":[{"role":"user","content":"Go."}`
		for i, result := range results {
			line += fmt.Sprintf(`,{"role":"assistant","tool_calls":[{"id":"c%d","function":{"name":"read","arguments":"{}"}}]},`+
				`{"role":"tool","tool_call_id":"c%[1]d","content":%[2]q}`, i, result)
		}
		return line + "]}\n"
	}
	for second, want := range map[string]int{"it is raining": 1, "[cut]": 1, "it is snowing": 2} {
		runs := 0
		for _, err := range Read(strings.NewReader(record("it is raining")+record(second, "more")), "log.jsonl", "") {
			if runs++; err != nil {
				t.Fatal(err)
			}
		}
		if runs != want {
			t.Errorf("with %q: %d runs, want %d", second, runs, want)
		}
	}
}
