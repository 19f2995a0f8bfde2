package cli_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// startOnTerminal starts the command on a pseudo-terminal, and returns its other end.
func (f folder) startOnTerminal(args ...string) (*exec.Cmd, *os.File) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		f.Skipf("there is no pseudo-terminal: %v", err)
	}
	f.Cleanup(func() { _ = screen.Close() })
	f.check(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	f.check(err)
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	f.check(err)

	cmd := exec.CommandContext(f.Context(), "agentfsm", args...)
	cmd.Dir, cmd.Env = f.dir, append(os.Environ(), append([]string{"XDG_STATE_HOME=" + f.dir, "TERM=xterm", "NO_COLOR="}, f.env...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	f.check(cmd.Start())
	f.check(tty.Close())
	return cmd, screen
}

// onTerminal runs the command on a pseudo-terminal, with keys typed ahead.
func (f folder) onTerminal(keys string, args ...string) string {
	cmd, screen := f.startOnTerminal(args...)
	_, err := screen.WriteString(keys)
	f.check(err)
	shown, _ := io.ReadAll(screen) // it ends with an error when the command does
	f.check(cmd.Wait())
	return string(shown)
}

func TestATerminalAsks(t *testing.T) {
	f := newFolder(t, `
- calls:
    - {name: shell, args: {command: "echo one > a.txt # \e[2J\u202e`+strings.Repeat("x", 500)+`END"}}
    - {name: shell, args: {command: "echo two > b.txt"}}
- "The \e[2J answer."
`)
	f.env = []string{"NO_COLOR=1"}
	shown := f.onTerminal("y\ntoo risky\n", "run", "--model", "script:script.yaml", "--set", "nudge.on_finish=false", "--journal", "j.jsonl", "go")
	if f.read("a.txt") != "one\n" || f.read("b.txt") != "" || !strings.Contains(f.read("j.jsonl"), "Their reason: too risky") {
		t.Errorf("the journal is\n%s", f.read("j.jsonl"))
	}
	if strings.ContainsAny(shown, "\x1b\u202e") || !strings.Contains(shown, "xEND") || strings.Count(shown, "answer.") != 1 {
		t.Errorf("the screen is %q", shown)
	}
	f.env = nil
	if shown := f.onTerminal("", "resume", "j.jsonl"); !strings.Contains(shown, "\x1b[32mDONE") {
		t.Errorf("with colour, the screen is %q", shown)
	}
}
