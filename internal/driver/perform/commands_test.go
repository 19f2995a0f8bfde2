package perform_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/internal/driver/perform"
	"github.com/agentfsm/agentfsm/llm"
)

func TestTheOutputOfACheckHoldsNoSecret(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the command needs a POSIX shell")
	}
	t.Setenv("DEPLOY_TOKEN", "s3cret-value-0123456789")
	checks := perform.RunChecks(t.Context(), "", []string{"echo refused $DEPLOY_TOKEN; false"}, llm.Reply{Text: "Done."})
	if got := checks[0].Output; !strings.Contains(got, "refused") || strings.Contains(got, "s3cret") {
		t.Errorf("the output is %q", got)
	}
}
