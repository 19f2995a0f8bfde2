// Package proc starts child processes that get no model key and can be ended
// together with their own children.
package proc

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/excerpt"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// maxOutput is a little more than the guards are shown, so that the cut to that
// size takes in the whole line which says how much is missing here.
const maxOutput = text.MaxRaw + 1000

// linger is how long output is awaited after a process has ended. Only a
// background child that holds the pipe makes anyone wait that long.
const linger = time.Second

// Command is [exec.CommandContext] without the models' keys, in a process group of its own
// that is killed as a whole when ctx ends.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = environ.WithoutKeys()
	cmd.SysProcAttr = ownGroup()
	cmd.Cancel = func() error { return killGroup(cmd.Process) }
	cmd.WaitDelay = linger
	return cmd
}

// SetDir makes cmd start in dir. If that is missing, the error names it, where the
// system's would blame the program.
func SetDir(cmd *exec.Cmd, dir string) {
	cmd.Dir = dir
	if _, err := os.Stat(dir); dir != "" && err != nil {
		cmd.Err = fmt.Errorf("cwd: %w", err)
	}
}

// Shell runs command through the system shell in dir, with no input. It returns
// standard output and error as they were interleaved, cut only if they are
// longer than [text.MaxRaw].
//
// A command that ran to its end gives a nil error whatever its exit code, which
// is 128+n after signal n. If it could not start, or ctx ended first, the code
// is -1; the error then wraps the cause, and the output so far is returned.
// Children that a finished command left in the background keep running, also
// after this process has ended.
func Shell(ctx context.Context, dir, command string) (output string, exitCode int, err error) {
	r, w, err := os.Pipe()
	if err != nil {
		return "", -1, fmt.Errorf("cannot start the command: %w", err)
	}
	release := keepOpen(r)
	out, drained := excerpt.New(maxOutput), make(chan struct{})
	go func() {
		// This outlasts Shell if need be: closing the pipe early would kill a
		// server in the background at its next line of log.
		_, _ = io.Copy(out, r)
		_ = r.Close()
		release()
		close(drained)
	}()

	cmd := ShellCommand(ctx, command)
	SetDir(cmd, dir)
	cmd.Stdout = w
	cmd.Stderr = w
	err = cmd.Start()
	_ = w.Close()
	if err != nil {
		return "", -1, fmt.Errorf("cannot start the command: %w", err)
	}
	err = cmd.Wait()
	stopped := err != nil && ctx.Err() != nil
	select {
	case <-drained:
	case <-time.After(linger):
	}
	switch {
	case stopped:
		return out.String(), -1, fmt.Errorf("the command was killed: %w", ctx.Err())
	case cmd.ProcessState == nil:
		return out.String(), -1, fmt.Errorf("cannot wait for the command: %w", err)
	}
	return out.String(), codeOf(cmd.ProcessState), nil
}
