//go:build unix

package proc

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// ShellName is the shell that [Shell] uses.
const ShellName = "sh"

// ShellCommand is [Command] for a line of the system shell.
func ShellCommand(ctx context.Context, command string) *exec.Cmd {
	return Command(ctx, "/bin/sh", "-c", command)
}

// ownGroup asks for a whole session, which has no terminal: a program that
// wants a password from /dev/tty fails at once instead of hanging.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func killGroup(p *os.Process) error {
	err := syscall.Kill(-p.Pid, syscall.SIGKILL)
	if errors.Is(err, syscall.ESRCH) {
		return os.ErrProcessDone
	}
	return err
}

func codeOf(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
