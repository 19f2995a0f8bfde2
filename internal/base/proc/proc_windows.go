package proc

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/agentfsm/agentfsm/internal/base/environ"
)

// ShellName is the shell that [Shell] uses.
const ShellName = "cmd.exe"

// ShellCommand is [Command] for a line of the system shell.
func ShellCommand(ctx context.Context, command string) *exec.Cmd {
	shell := cmp.Or(os.Getenv("ComSpec"), ShellName)
	cmd := Command(ctx, shell)
	// cmd.exe does not understand the quoting that Go applies to arguments.
	cmd.SysProcAttr.CmdLine = `"` + shell + `" /d /s /c "` + command + `"`
	return cmd
}

func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killGroup(p *os.Process) error {
	// Once the process has been waited for, its id may be another's.
	if p.WithHandle(func(uintptr) {}) != nil {
		return os.ErrProcessDone
	}
	kill := exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Pid))
	kill.Env = environ.WithoutKeys()
	if kill.Run() != nil {
		return p.Kill()
	}
	return nil
}

func codeOf(state *os.ProcessState) int { return state.ExitCode() }

// keepOpen does nothing here: a write to a pipe without a reader fails, but no
// signal ends the writer.
func keepOpen(*os.File) (release func()) { return func() {} }
