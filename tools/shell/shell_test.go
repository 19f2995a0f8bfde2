//go:build unix

package shell

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/tools"
)

func call(ctx context.Context, dir, command string) (tools.Output, error) {
	args, _ := json.Marshal(arguments{command})
	return New(dir).Call(ctx, tools.Invocation{Args: args})
}

func TestResultIsAnErrorUnlessTheCodeIsZero(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "here"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for command, want := range map[string]string{"ls": "exit code 0\nhere\n", "true": "exit code 0", "echo no >&2; exit 3": "exit code 3\nno\n"} {
		out, err := call(t.Context(), dir, command)
		if err != nil || out.Text != want || out.IsError == strings.HasPrefix(want, "exit code 0") {
			t.Errorf("%s: %+v, %v", command, out, err)
		}
	}
	if _, err := call(t.Context(), dir, " "); err == nil {
		t.Error("an empty command was run")
	}
	if spec := New(dir).Spec(); !spec.Approval || spec.ReadOnly || spec.Idempotent {
		t.Errorf("spec: %+v", spec)
	}
}

func TestEndlessOutputTimesOutAndIsBounded(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	out, err := call(ctx, t.TempDir(), "yes é")
	if err != nil || !out.IsError || !strings.HasPrefix(out.Text, "The command timed out") || utf8.RuneCountInString(out.Text) > text.MaxRaw+2000 {
		t.Errorf("got %q, %v", text.Brief(out.Text, 200), err)
	}
}
