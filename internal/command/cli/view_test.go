package cli_test

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestViewServesUntilInterrupted(t *testing.T) {
	t.Setenv("AGENTFSM_CONFIG", "")
	view := exec.CommandContext(t.Context(), "agentfsm", "view", "../../../fixtures/viewer")
	stdout, err := view.StdoutPipe()
	if err == nil {
		err = view.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	url, _ := bufio.NewReader(stdout).ReadString('\n')
	if !strings.HasPrefix(url, "http://127.0.0.1:") {
		t.Fatalf("it printed %q", url)
	}
	response, err := http.Get(strings.TrimSpace(url))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if page, _ := io.ReadAll(response.Body); !strings.Contains(string(page), "looping.json") {
		t.Errorf("the page does not list the run: %.200s", page)
	}
	if err := view.Process.Signal(os.Interrupt); err != nil {
		t.Skip("this system cannot send an interrupt:", err)
	}
	if err := view.Wait(); view.ProcessState.ExitCode() != 130 {
		t.Errorf("it ended with %v, want exit code 130", err)
	}
}
