package when_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/llm"
)

// BenchmarkALongRun compares the steps around the thousandth with those around the tenth.
// Its conditions ask for the oldest call and for what is not there, which a scan would
// have to read the whole history for.
func BenchmarkALongRun(b *testing.B) {
	rules := "rules:\n"
	for _, when := range []string{
		`args.amount > 1000`, `args.id.startsWith("x")`, `args.amount * 1.5 < 0`,
		`last("get", {"id": "order_0"}).result.status != "open"`, `last("g*", {"id": args.first}).args.amount > 1000`, `last("get").result.status != "open"`,
		`!seen(args.first + "_note_7")`, `seen("new_" + args.id)`, `seen("eve@example.com")`, `seen(args.amount + 0.125)`,
	} {
		rules += fmt.Sprintf("  - {tool: get, when: 'args.id != \"order_0\" && %s', action: halt}\n", when)
	}
	p := policy(b, rules)
	results := make([]string, 1005)
	for step := range results {
		var notes strings.Builder
		for i := 0; notes.Len() < 2000; i++ {
			fmt.Fprintf(&notes, "order_%d_note_%d from ann@example.com ", step, i)
		}
		results[step] = fmt.Sprintf(`{"status":"open","notes":%q}`, notes.String())
	}
	spent := make([]time.Duration, len(results))
	for b.Loop() {
		run := follow.Start(p)
		run.Prompt("Go.")
		for step, result := range results {
			reply := llm.Reply{Calls: []llm.Call{{Name: "get", Args: fmt.Sprintf(`{"id":"order_%d","first":"order_0","amount":%d}`, step, step%100)}}}
			start := time.Now()
			run.Reply(reply)
			run.Result(1, llm.Result{Text: result})
			spent[step] += time.Since(start)
		}
		if err := run.Err(); err != nil {
			b.Fatal(err)
		}
	}
	around := func(step int) (total float64) {
		for _, d := range spent[step-5 : step+5] {
			total += float64(d) / float64(10*b.N)
		}
		return total
	}
	b.ReportMetric(around(10), "ns/step-10")
	b.ReportMetric(around(1000), "ns/step-1000")
	b.ReportMetric(around(1000)/around(10), "ratio")
}
