// Package browsertest runs the scripts of tests that need a headless browser:
// Chromium, or the Firefox that AGENTFSM_TEST_FIREFOX names.
package browsertest

import (
	"cmp"
	"os"
	"os/exec"
	"testing"
)

// Run runs a Node.js script that imports browser.mjs, and fails the test if the
// script fails. It skips the test without Node.js, Chromium or the npm packages.
func Run(t *testing.T, script string, args ...string) {
	t.Helper()
	if os.Getenv("AGENTFSM_TEST_FRONTEND") == "" {
		t.Skip("AGENTFSM_TEST_FRONTEND is not set: .ci/frontend installs the npm packages and prints its value")
	}
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("Node.js is not installed")
	}
	chromium, err := exec.LookPath(cmp.Or(os.Getenv("AGENTFSM_TEST_CHROMIUM"), "chromium"))
	if err != nil && os.Getenv("AGENTFSM_TEST_FIREFOX") == "" {
		t.Skip("chromium is not installed; AGENTFSM_TEST_CHROMIUM can name another executable")
	}
	node := exec.CommandContext(t.Context(), "node", append([]string{script}, args...)...)
	node.Env = append(os.Environ(), "AGENTFSM_TEST_CHROMIUM="+chromium)
	if out, err := node.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}
