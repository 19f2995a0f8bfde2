//go:build unix

package proc

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"

	"github.com/agentfsm/agentfsm/internal/base/environ"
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

// keepOpen starts a process that holds the read end of a command's pipe, and
// drains it if this process ends first. Without a reader, whatever the command
// left running would die of SIGPIPE at its next line of output.
//
// The caller calls release once the pipe has no writer left. If the keeper
// cannot be started, the command runs without one.
func keepOpen(pipe *os.File) (release func()) {
	// The read fails only if our end is closed with no line written.
	keeper := exec.Command("/bin/sh", "-c", "read -r line || exec cat <&3")
	keeper.Dir = "/"
	keeper.Env = environ.WithoutKeys()
	keeper.ExtraFiles = []*os.File{pipe}
	keeper.SysProcAttr = ownGroup()
	lifeline, err := keeper.StdinPipe()
	if err != nil || keeper.Start() != nil {
		return func() {}
	}
	return func() {
		_, _ = lifeline.Write([]byte("\n"))
		_ = keeper.Wait()
	}
}
