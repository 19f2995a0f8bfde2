//go:build unix

package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/cobra"
)

// BenchmarkResume resumes a journal of 2,000 steps with results of 2 kB, for one
// more reply, and reports its CPU time as a share of that of replay --verify.
func BenchmarkResume(b *testing.B) {
	const steps = 2000
	dir := b.TempDir()
	b.Chdir(dir)
	b.Setenv("XDG_STATE_HOME", dir)
	b.Setenv("AGENTFSM_CONFIG", "")
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	cpuTime := func() time.Duration {
		var usage syscall.Rusage
		check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	timed := func(cmd *cobra.Command, args ...string) time.Duration {
		cmd.SetArgs(args)
		cmd.SetOut(io.Discard)
		cmd.SetErr(io.Discard)
		runtime.GC()
		start := cpuTime()
		check(cmd.ExecuteContext(b.Context()))
		return cpuTime() - start
	}

	var script strings.Builder
	for step := range steps {
		name := fmt.Sprintf("%d.txt", step)
		check(os.WriteFile(name, []byte(strings.Repeat(fmt.Sprintf("A line of the file that step %5d reads.\n", step), 45)), 0o600))
		fmt.Fprintf(&script, "- calls: [{name: read_file, args: {path: %s}}]\n", name)
	}
	check(os.WriteFile("long.yaml", []byte(script.String()+"- Done.\n"), 0o600))
	// A script of thousands of turns takes long to load, and is no part of resuming.
	check(os.WriteFile("short.yaml", []byte("- Done.\n"), 0o600))
	timed(runCommand(), "--model", "script:long.yaml", "--journal", "long.jsonl", "--json",
		"--set", "budget.steps=10000", "--set", "loop.enable=false", "--set", "nudge.enable=false", "Read.")
	long, err := os.ReadFile("long.jsonl")
	check(err)

	var resuming, verifying time.Duration
	for b.Loop() {
		path := filepath.Join(dir, "copy.jsonl")
		check(os.WriteFile(path, long, 0o600))
		verifying += timed(replayCommand(), "--verify", path)
		resuming += timed(resumeCommand(), "--model", "script:short.yaml", "--json", path, "Again.")
	}
	b.ReportMetric(resuming.Seconds()/float64(b.N), "s/resume")
	b.ReportMetric(resuming.Seconds()/verifying.Seconds(), "resume/verify")
}
