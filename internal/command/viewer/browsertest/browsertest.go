// Package browsertest runs the scripts of tests that need a headless browser:
// Chromium, or the Firefox that AGENTFSM_TEST_FIREFOX names.
package browsertest

import (
	"cmp"
	"os"
	"os/exec"
	"testing"
)

// Require skips the test without Node.js, a browser or the npm packages. It returns
// the path of Chromium, if there is one.
func Require(t *testing.T) (chromium string) {
	t.Helper()
	if os.Getenv("AGENTFSM_TEST_FRONTEND") == "" {
		t.Skip("AGENTFSM_TEST_FRONTEND is not set: .ci/frontend installs the npm packages and prints its value")
	}
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("Node.js is not installed")
	}
	// The shell has no windows to draw, and takes half the processor time.
	shell, _ := exec.LookPath("chromium-headless-shell")
	chromium, err := exec.LookPath(cmp.Or(os.Getenv("AGENTFSM_TEST_CHROMIUM"), shell, "chromium"))
	if err != nil && os.Getenv("AGENTFSM_TEST_FIREFOX") == "" {
		t.Skip("chromium is not installed; AGENTFSM_TEST_CHROMIUM can name another executable")
	}
	return chromium
}

// Run runs a Node.js script that imports browser.mjs, and fails the test if the
// script fails. It skips the test as [Require] does.
func Run(t *testing.T, script string, args ...string) {
	t.Helper()
	chromium := Require(t)
	node := exec.CommandContext(t.Context(), "node", append([]string{script}, args...)...)
	node.Env = append(os.Environ(), "AGENTFSM_TEST_CHROMIUM="+chromium)
	if out, err := node.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}
