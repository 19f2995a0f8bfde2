package hook_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func buildProgram(t testing.TB) string {
	program := filepath.Join(t.TempDir(), "agentfsm")
	if out, err := exec.Command("go", "build", "-o", program, "../../../cmd/agentfsm").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return program
}

// BenchmarkProcess compares whole processes: --version, and an event of a
// session's first call and of its 5,000th. Each call reads another file, so the
// registry grows too. The figures are medians of the mean event of a call.
func BenchmarkProcess(b *testing.B) {
	program := buildProgram(b)
	for name, rules := range map[string]string{
		"plain": "[]",
		"calls": `[{tool: Read, when: 'calls("Read", {"file_path": args.file_path}).size() > 9', action: deny}]`,
	} {
		b.Run(name, func(b *testing.B) { benchmarkProcess(b, program, "rules="+rules) })
	}
}

func benchmarkProcess(b *testing.B, program, set string) {
	var wall, cpu [3][]time.Duration
	measure := func(slot int, inputs [][]byte, args ...string) {
		var took, used time.Duration
		for _, input := range inputs {
			cmd := exec.Command(program, args...)
			cmd.Stdin = bytes.NewReader(input)
			start := time.Now()
			out, err := cmd.CombinedOutput()
			took += time.Since(start)
			if err != nil || slot > 0 && len(out) > 0 {
				b.Fatalf("%v: %s", err, out)
			}
			used += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
		wall[slot] = append(wall[slot], took/time.Duration(len(inputs)))
		cpu[slot] = append(cpu[slot], used/time.Duration(len(inputs)))
	}
	read := func(a *agent) use {
		path := filepath.Join(a.cwd, fmt.Sprint(a.calls))
		content := fmt.Sprintf("%02000d", a.calls)
		writeFile(b, path, content)
		return use{tool: "Read", args: fields{"file_path": path}, result: content}
	}
	call := func(slot int, a *agent) {
		u := a.named(read(a))
		ended := u.fields()
		ended["tool_response"] = u.result
		measure(slot, [][]byte{
			a.event("PreToolUse", u.fields()), a.event("PostToolUse", ended), a.event("PostToolBatch", fields{"tool_calls": []fields{ended}}),
		}, "hook", claude, "--journals", a.hook.Journals, "--set", set)
	}

	old := newAgent(b, claude, set)
	for range 4999 {
		old.reply(read(old))
	}
	for b.Loop() {
		measure(0, make([][]byte, 3), "--version")
		call(1, newAgent(b, claude, set))
		call(2, old)
	}
	if len(old.journals()) != 1 {
		b.Fatal("the processes did not go on with the long session")
	}
	median := func(times []time.Duration) float64 { return float64(slices.Sorted(slices.Values(times))[len(times)/2]) }
	b.ReportMetric(median(wall[0])/1e6, "version-ms")
	for unit, times := range map[string][3][]time.Duration{"wall": wall, "cpu": cpu} {
		b.ReportMetric(median(times[1])/median(times[0]), "first/version-"+unit)
		b.ReportMetric(median(times[2])/median(times[1]), "5000th/first-"+unit)
	}
}
