package provider_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/llm"
)

// BenchmarkRequest plays steps 1,000 to 1,049 of a run with results of 2 kB, again
// and again. It times each from the call of Complete until the transport has the
// request, and beside it a copy of the request's bytes into a buffer that exists.
// It reports the medians, and their ratio as x-copy.
func BenchmarkRequest(b *testing.B) {
	const first, steps = 1000, 50
	req := ask()
	req.System = strings.Repeat("Be careful. ", 200)
	for i := range 10 {
		req.Tools = append(req.Tools, llm.ToolSpec{Name: fmt.Sprint("tool", i), Schema: []byte(`{"properties":{"path":{"type":"string"}}}`)})
	}
	history := req.Messages
	for i := range first + steps {
		call := llm.Call{ID: fmt.Sprint("call_", i), Name: "tool0", Args: fmt.Sprintf(`{"path":"file%d.go"}`, i)}
		history = append(history, step(llm.Result{Text: strings.Repeat(fmt.Sprintf("%4d\tif name == \"x\" { return }\n", i), 66)}, call)...)
	}
	for _, api := range []string{"openai", "responses", "anthropic"} {
		b.Run(api, func(b *testing.B) {
			var building, copying []time.Duration
			var start time.Time
			from, to := make([]byte, 4<<20), make([]byte, 4<<20)
			timed := through(func(r *http.Request) (*http.Response, error) {
				building = append(building, time.Since(start))
				size, _ := io.ReadFull(r.Body, from)
				start = time.Now()
				copy(to, from[:size])
				copying = append(copying, time.Since(start))
				return nil, io.EOF
			})
			for b.Loop() {
				c := client(api, nowhere, timed)
				for i := first - 1; i < first+steps; i++ {
					req.Messages = history[:1+2*i]
					start = time.Now()
					_, _ = c.Complete(context.Background(), req)
				}
				// The first request stood for the 999 steps before.
				building = slices.Delete(building, len(building)-steps-1, len(building)-steps)
			}
			b.ReportMetric(median(building), "ns/op")
			b.ReportMetric(median(copying), "copy-ns")
			b.ReportMetric(median(building)/median(copying), "x-copy")
		})
	}
}

func median(times []time.Duration) float64 {
	return float64(slices.Sorted(slices.Values(times))[len(times)/2])
}
