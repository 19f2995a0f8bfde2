// Package trial_test drives the agentfsm command with a real model: see docs/trial.md.
package trial_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/command/cli"
	"github.com/agentfsm/agentfsm/states"
)

const fixtures = "../../../fixtures/trial"

// runner runs a built command against one server.
type runner struct {
	binary, baseURL, model string
	// journals is the folder that keeps the journals, or "" to discard them.
	journals string
}

// realRunner skips the test unless a server is named.
func realRunner(t *testing.T) runner {
	t.Helper()
	baseURL, model := os.Getenv("AGENTFSM_TEST_BASE_URL"), os.Getenv("AGENTFSM_TEST_MODEL")
	if baseURL == "" {
		t.Skip("needs a real model: set AGENTFSM_TEST_BASE_URL and AGENTFSM_TEST_MODEL (see docs/trial.md)")
	}
	if model == "" {
		t.Fatal("AGENTFSM_TEST_BASE_URL is set, but AGENTFSM_TEST_MODEL names no model")
	}
	r := runner{binary: os.Getenv("AGENTFSM_TEST_BINARY"), baseURL: baseURL, model: model, journals: os.Getenv("AGENTFSM_TEST_JOURNALS")}
	if r.binary == "" {
		r.binary = build(t)
	}
	return r
}

func build(t *testing.T) string {
	t.Helper()
	// Windows needs the suffix, and no other system minds it.
	binary := filepath.Join(t.TempDir(), "agentfsm.exe")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "../../../cmd/agentfsm").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return binary
}

// run takes a prompt to its end in dir, denying every call that asks for approval.
// It fails the test for what the command gets wrong, never for what the model does.
func (r runner) run(t *testing.T, dir, prompt string, flags ...string) fsm.Result {
	t.Helper()
	journal := r.journal(t)
	result, code := r.result(t, slices.Concat([]string{
		"run", "--config", filepath.Join(fixtures, "config.yaml"), "--model", "openai:" + r.model,
		"--base-url", r.baseURL, "--dir", dir, "--journal", journal,
	}, flags, []string{prompt})...)
	for code == cli.ExitWaiting {
		result, code = r.result(t, "resume", journal, "--deny", "--reason", "Use the file tools.")
	}
	if want, ended := map[states.State]int{states.Done: 0, states.Errs: cli.ExitFailed}[result.State]; !ended || code != want {
		t.Errorf("the run stopped in %s with exit code %d", result.State, code)
	}
	if result.Steps == 0 {
		t.Fatalf("the model never replied: %s", result.Cause)
	}
	if stdout, stderr, code := r.command(t, "replay", "--verify", journal); code != 0 {
		t.Errorf("the journal does not verify: exit code %d\n%s%s", code, stdout, stderr)
	}
	return result
}

func (r runner) journal(t *testing.T) string {
	t.Helper()
	if r.journals == "" {
		return filepath.Join(t.TempDir(), "run.jsonl")
	}
	return filepath.Join(r.journals, strings.ReplaceAll(t.Name(), "/", "-")+".jsonl")
}

func (r runner) result(t *testing.T, args ...string) (result fsm.Result, code int) {
	t.Helper()
	stdout, stderr, code := r.command(t, append(args, "--json")...)
	if err := json.Unmarshal(stdout, &result); err != nil {
		t.Fatalf("agentfsm %s: exit code %d and no result: %v\n%s", args[0], code, err, stderr)
	}
	return result, code
}

func (r runner) command(t *testing.T, args ...string) (stdout, stderr []byte, code int) {
	t.Helper()
	var side bytes.Buffer
	cmd := exec.CommandContext(t.Context(), r.binary, args...)
	// A developer's own key and config have no place in the trial.
	cmd.Env = append(os.Environ(), "OPENAI_API_KEY=", "AGENTFSM_CONFIG=")
	cmd.Stderr = &side
	stdout, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return stdout, side.Bytes(), cmd.ProcessState.ExitCode()
}
