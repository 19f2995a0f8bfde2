package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentfsm/agentfsm/internal/command/cli"
)

// TestMain puts this binary on the PATH as agentfsm.
func TestMain(m *testing.M) {
	// The race detector would hold each process for a second at its exit.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	testscript.Main(m, map[string]func(){"agentfsm": func() { os.Exit(cli.Main()) }})
}

func TestScripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*/*.txtar")
	fixtures, err := filepath.Abs("../../../fixtures")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Files: files,
		Setup: func(env *testscript.Env) error {
			env.Setenv("FIXTURES", fixtures)
			env.Setenv("XDG_STATE_HOME", filepath.Join(env.WorkDir, ".state"))
			env.Setenv("AGENTFSM_TEST_MCP_SERVER", os.Getenv("AGENTFSM_TEST_MCP_SERVER"))
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "mcp" {
				return false, errors.New("unknown condition")
			}
			return os.Getenv("AGENTFSM_TEST_MCP_SERVER") != "", nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status},
	})
}

// status runs a program and wants an exit code: status N PROGRAM ARGS...
func status(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}
