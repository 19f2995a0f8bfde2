// The race detector would make this test ten times slower, and the others start the
// same goroutines.
//go:build !race

package viewer

import (
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/testkit/shareddata"
)

func TestPublicRecordings(t *testing.T) {
	checkTimelines(t, open(t, shareddata.Path(t, "transcripts")), guards.Policy{})
}
