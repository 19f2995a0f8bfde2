package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
)

func TestTheProxysHintNamesTheWaitingCalls(t *testing.T) {
	var said strings.Builder
	p := &proxyHost{cmd: new(cobra.Command), store: journal.Folder(t.TempDir())}
	p.cmd.SetErr(&said)
	p.reportPause("r1", []fsm.Effect{{Step: 3, Index: 1, Tool: "pay", Args: "{}"}, {Step: 3, Index: 2, Tool: "send", Args: "{}"}})
	const want = "agentfsm: waiting for approval: pay {}\nagentfsm: waiting for approval: send {}\n" +
		"to settle it: agentfsm resume r1 --approve --call 3.1 --call 3.2 (or --deny)\n"
	if said.String() != want {
		t.Errorf("got %q", &said)
	}
}
