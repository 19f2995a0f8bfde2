//go:build unix

package cli_test

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/internal/testkit/shareddata"
)

// builtCommand builds the real program, whose start-up is not a test binary's.
func builtCommand(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "agentfsm")
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-o", path, "../../../cmd/agentfsm").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return path
}

type timings struct{ wall, cpu []time.Duration }

func (t *timings) run(b *testing.B, program string, args ...string) {
	cmd, start := exec.CommandContext(b.Context(), program, args...), time.Now()
	if err := cmd.Run(); err != nil {
		b.Fatal(program, ": ", err)
	}
	t.wall, t.cpu = append(t.wall, time.Since(start)), append(t.cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
}

func medianMillis(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}

// BenchmarkReplayAgainstJq runs "replay --json" and "jq empty" by turns on the
// public chat transcripts, and reports medians.
func BenchmarkReplayAgainstJq(b *testing.B) {
	files, _ := filepath.Glob(filepath.Join(shareddata.Path(b, "transcripts", "openai-chat"), "*", "*"))
	if _, err := exec.LookPath("jq"); err != nil {
		b.Skip("needs jq")
	}
	program := builtCommand(b)
	var ours, jq timings
	for b.Loop() {
		ours.run(b, program, append([]string{"replay", "--json"}, files...)...)
		jq.run(b, "jq", append([]string{"empty"}, files...)...)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMillis(ours.wall), "replay-ms")
	b.ReportMetric(medianMillis(ours.cpu), "replay-cpu-ms")
	b.ReportMetric(medianMillis(jq.wall), "jq-ms")
	b.ReportMetric(medianMillis(jq.cpu), "jq-cpu-ms")
	b.ReportMetric(medianMillis(jq.wall)/medianMillis(ours.wall), "times-as-fast")
}

// BenchmarkReplayMemory replays a generated file of 1 GB, and reports the
// process's peak resident memory.
func BenchmarkReplayMemory(b *testing.B) {
	const size = 1e9
	program, path := builtCommand(b), filepath.Join(b.TempDir(), "runs.jsonl")
	runs, peak := generateRuns(b, path, size), 0.0
	b.SetBytes(size)
	for b.Loop() {
		var lines lineCounter
		cmd := exec.CommandContext(b.Context(), program, "replay", "--json", path)
		cmd.Stdout = &lines
		if err := cmd.Run(); err != nil || int(lines) != runs {
			b.Fatalf("%d of %d runs were replayed: %v", lines, runs, err)
		}
		peak = max(peak, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss))
	}
	if runtime.GOOS != "darwin" { // which alone counts in bytes
		peak *= 1024
	}
	b.ReportMetric(peak/1e6, "peak-MB")
}

type lineCounter int

func (n *lineCounter) Write(p []byte) (int, error) {
	*n += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// generateRuns writes runs of 1 to 60 calls with results of up to 4 KB. One in ten loops.
func generateRuns(b *testing.B, path string, size int) (runs int) {
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	w := bufio.NewWriter(file)
	filler := strings.Repeat("a line of a file that was read. ", 128)
	for ; size > 0; runs++ {
		run := fmt.Appendf(nil, `{"task":%d,"messages":[{"role":"user","content":"Go."}`, runs)
		for i := range 1 + runs%60 {
			page := i * min(runs%10, 1)
			run = fmt.Appendf(run, `,{"role":"assistant","tool_calls":[{"id":"c%d","function":{"name":"read","arguments":"{\"page\":%d}"}}]}`+
				`,{"role":"tool","tool_call_id":"c%[1]d","content":"%[3]s"}`, i, page, filler[:(runs+page*997)%len(filler)])
		}
		_, _ = w.Write(append(run, "]}\n"...)) // Flush returns the error
		size -= len(run)
	}
	if err := w.Flush(); err != nil || file.Close() != nil {
		b.Fatal("writing the runs: ", err)
	}
	return runs
}
