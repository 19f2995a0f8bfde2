//go:build unix

package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

func TestShell(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "secret")
	t.Setenv("ANTHROPIC_API_KEY", "secret")
	t.Setenv("OTHER", "kept")
	for _, c := range []struct {
		command, output string
		code            int
	}{
		{"echo 1; echo 2 >&2; echo 3; exit 7", "1\n2\n3\n", 7},
		{"cat; ls", "", 0},
		{`echo "$OPENAI_API_KEY$ANTHROPIC_API_KEY$OTHER"`, "kept\n", 0},
		{`printf 'a\377b'`, "a\ufffdb", 0},
		{"kill -TERM $$", "", 143},
		{"yes | head -c 1000000", strings.Repeat("y\n", 500_000), 0},
		{"yes | head -c 3000000", text.Clip(strings.Repeat("y\n", 1_500_000), maxOutput), 0},
	} {
		output, code, err := Shell(t.Context(), t.TempDir(), c.command)
		if output != c.output || code != c.code || err != nil {
			t.Errorf("%s: %q, %d, %v", c.command, text.Brief(output, 100), code, err)
		}
	}
}

func TestShellNamesAMissingFolder(t *testing.T) {
	_, code, err := Shell(t.Context(), filepath.Join(t.TempDir(), "absent"), "true")
	if code != -1 || err == nil || !strings.Contains(err.Error(), "absent") {
		t.Errorf("got %d, %v", code, err)
	}
}

func fifo(t *testing.T) (dir, path string) {
	dir = t.TempDir()
	path = filepath.Join(dir, "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return dir, path
}

func TestCancelKillsTheGroupAndKeepsTheOutput(t *testing.T) {
	dir, path := fifo(t)
	ctx, cancel := context.WithCancel(t.Context())
	said := make(chan []byte)
	go func() {
		// This opens when the child is running, and ends when the child has.
		f, _ := os.Open(path)
		defer func() { _ = f.Close() }()
		cancel()
		data, _ := io.ReadAll(f)
		said <- data
	}()
	output, code, err := Shell(ctx, dir, "echo so far; (trap '' TERM HUP; sleep 20; echo survived) >fifo & wait")
	if output != "so far\n" || code != -1 || !errors.Is(err, context.Canceled) {
		t.Errorf("got %q, %d, %v", output, code, err)
	}
	if data := <-said; len(data) > 0 {
		t.Errorf("the child %s", data)
	}
}

func TestABackgroundChildIsNeitherAwaitedNorKilled(t *testing.T) {
	dir, path := fifo(t)
	output, code, err := Shell(t.Context(), dir, "(exec 3>fifo; echo late; echo alive >&3) & echo done")
	if output != "done\n" || code != 0 || err != nil {
		t.Errorf("got %q, %d, %v", output, code, err)
	}
	if data, err := os.ReadFile(path); string(data) != "alive\n" {
		t.Errorf("the child wrote %q, %v", data, err)
	}
}

func TestAJobThatPrintsOutlivesThisProcess(t *testing.T) {
	// The job waits for the pipe named go, and then prints more than a pipe holds.
	const job = `(cat go; seq 100000 && echo alive >fifo || echo dead >fifo)`
	if command := os.Getenv("PROC_TEST_COMMAND"); command != "" {
		_, _, _ = Shell(t.Context(), "", command)
		return
	}
	for _, command := range []string{job + " &", "kill -KILL $PPID; " + job} {
		dir, path := fifo(t)
		if err := syscall.Mkfifo(filepath.Join(dir, "go"), 0o600); err != nil {
			t.Fatal(err)
		}
		self, _ := os.Executable()
		parent := exec.Command(self, "-test.run", "^"+t.Name()+"$")
		parent.Dir = dir
		parent.Env = append(os.Environ(), "PROC_TEST_COMMAND="+command)
		_ = parent.Run()
		if err := os.WriteFile(filepath.Join(dir, "go"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if data, err := os.ReadFile(path); string(data) != "alive\n" {
			t.Errorf("%s: the job wrote %q, %v", command, data, err)
		}
	}
}
