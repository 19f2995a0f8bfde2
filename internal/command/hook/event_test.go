package hook

import (
	"testing"

	"github.com/agentfsm/agentfsm/internal/base/scan"
)

func TestAnMCPResultIsWhatTheToolReturned(t *testing.T) {
	const part = `{"type":"text","text":"{\"id\":1}"}`
	for response, want := range map[string]string{
		`[` + part + `]`:             `{"id":1}`,
		`{"content":[` + part + `]}`: `{"id":1}`,
		`{"content":[{"type":"text","text":"One."}],"structuredContent":{"id":1}}`: `{"id":1}`,
		`[{"id":1},{"id":2}]`: `[{"id":1},{"id":2}]`,
		`{"content":[1]}`:     `{"content":[1]}`,
	} {
		if got := resultOf(scan.Of([]byte(response))).Text; got != want {
			t.Errorf("%s: got %s, want %s", response, got, want)
		}
	}
}
