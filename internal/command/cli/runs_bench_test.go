package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/spf13/cobra"
)

// BenchmarkRuns10000 lists a state folder of 10,000 journals, and reports that
// time as a share of the time of replaying them.
func BenchmarkRuns10000(b *testing.B) {
	state := b.TempDir()
	b.Setenv("XDG_STATE_HOME", state)
	journal, err := os.ReadFile("../../../fixtures/v1/command.jsonl")
	if err == nil {
		err = os.Mkdir(filepath.Join(state, "agentfsm"), 0o700)
	}
	for i := 0; i < 10_000 && err == nil; i++ {
		id := fmt.Sprintf("%016x", i)
		err = os.WriteFile(filepath.Join(state, "agentfsm", id+".jsonl"), bytes.ReplaceAll(journal, []byte("2d2732484e0d7bb6"), []byte(id)), 0o600)
	}
	if err != nil {
		b.Fatal(err)
	}
	timed := func(cmd *cobra.Command) time.Duration {
		cmd.SetArgs([]string{})
		cmd.SetOut(io.Discard)
		start := time.Now()
		if err := cmd.ExecuteContext(b.Context()); err != nil {
			b.Fatal(err)
		}
		return time.Since(start)
	}
	var listing, replaying time.Duration
	for b.Loop() {
		listing += timed(runsCommand())
		replaying += timed(replayCommand())
	}
	b.ReportMetric(listing.Seconds()/float64(b.N), "s/list")
	b.ReportMetric(listing.Seconds()/replaying.Seconds(), "list/replay")
}
