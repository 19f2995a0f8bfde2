package transcript_test

import (
	"strings"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/internal/transcript"
)

func TestARunHasItsLatestTime(t *testing.T) {
	const chat = `"messages":[{"role":"user","content":"Hi."},{"role":"assistant","content":"Hello."}]}`
	day := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for input, want := range map[string]time.Time{
		`{"time":12.5,` + chat: {},
		`{"start_time":"2025-01-01 10:00:00","info":{"end_time":"2026-03-01T13:00:00.000+01:00"},` + chat: day,
		`{"created":1772366400,` + chat: day,
		`{"messages":[{"role":"user","content":"Hi."},{"role":"assistant","content":"Hello.","timestamp":1772366400000}]}`: day,
		`{"type":"user","uuid":"a","sessionId":"s","timestamp":"2026-01-01T00:00:00Z","message":{"role":"user","content":"Hi."}}
{"type":"assistant","uuid":"b","sessionId":"s","timestamp":"2026-03-01T12:00:00Z","message":{"role":"assistant","content":"Hello."}}
{"type":"summary"}`: day,
		`{"trace_id":"t","span_id":"s","timestamp":1772366400,"attributes":{"gen_ai.operation.name":"chat","gen_ai.output.messages":[{"role":"assistant","content":"Hello."}]}}`: day,
	} {
		for run, err := range transcript.Read(strings.NewReader(input), "in", "") {
			if err != nil || !run.Time().Equal(want) {
				t.Errorf("got %v, %v, want %v, from %s", run.Time(), err, want, input)
			}
		}
	}
}
