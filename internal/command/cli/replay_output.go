package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/internal/command/summary"
)

// bufferedOutput holds back a command's standard output, and shows a line of progress on a
// terminal. It stands in for standard error, so that the two stay in order and clear of that line.
type bufferedOutput struct {
	stdout *bufio.Writer // keeps its first error for flush
	stderr io.Writer

	onTerminal bool // standard error is a terminal
	drawn      bool // it shows the line of progress
	flushed    time.Time
}

func bufferOutput(cmd *cobra.Command) *bufferedOutput {
	o := &bufferedOutput{
		stdout: bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10), stderr: cmd.ErrOrStderr(), flushed: time.Now(),
		onTerminal: isTerminal(cmd.ErrOrStderr()) && os.Getenv("TERM") != "dumb",
	}
	cmd.SetErr(o)
	return o
}

// Write writes to standard error.
func (o *bufferedOutput) Write(message []byte) (int, error) {
	_ = o.flush() // The last flush fails with the same error.
	return o.stderr.Write(message)
}

// print writes the output for the latest of so many runs.
func (o *bufferedOutput) print(output []byte, runs int) {
	if len(output) > o.stdout.Available() {
		_ = o.flush()
	}
	_, _ = o.stdout.Write(output)
	if time.Since(o.flushed) > 100*time.Millisecond && o.flush() == nil && o.onTerminal {
		o.drawn = true
		fmt.Fprintf(o.stderr, "%s so far", summary.Count(runs, "run"))
	}
}

func (o *bufferedOutput) flush() error {
	if o.drawn {
		o.drawn = false
		fmt.Fprint(o.stderr, "\r\x1b[K")
	}
	o.flushed = time.Now()
	return o.stdout.Flush()
}
