package devserver

import (
	"os"
	"os/exec"
	"syscall"
)

// Command returns a command that dies with the tests, also if they panic.
func Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// dropRoot gives dir and the commands to nobody, since PostgreSQL refuses root.
func dropRoot(dir string, commands ...*exec.Cmd) error {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return nil
	}
	for _, cmd := range commands {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return os.Chown(dir, nobody, nobody)
}
