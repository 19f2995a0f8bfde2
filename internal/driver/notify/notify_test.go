//go:build unix

package notify

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
)

func TestSendDoesNotWaitForTheCommand(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	// The command cannot even read its input until the test opens this pipe.
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	args := `{"text":"` + strings.Repeat("$(x)", 100_000) + `"}`
	failed := make(chan error)
	Send("cat >"+fifo+"; exit 3", Paused("r", []fsm.Effect{{Step: 2, Index: 1, Tool: "pay", Args: args, Cause: "why"}}), func(err error) { failed <- err })
	if left, _ := os.ReadDir(os.TempDir()); len(left) > 0 {
		t.Errorf("the message stays in %v", left)
	}
	data, _ := os.ReadFile(fifo)
	var got Message
	if err := json.Unmarshal(data, &got); err != nil || got.RunID != "r" || got.Reason != "paused" || got.Cause != "why" || got.Waiting[0].ID != "2.1" || got.Waiting[0].Args != args {
		t.Errorf("the command read %.200s (%v)", data, err)
	}
	if err := <-failed; !strings.Contains(err.Error(), "exit status 3") {
		t.Error(err)
	}
}
