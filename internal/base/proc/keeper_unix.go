//go:build unix

package proc

import (
	"os"
	"os/exec"

	"github.com/agentfsm/agentfsm/internal/base/environ"
)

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
