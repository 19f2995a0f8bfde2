package wire_test

import (
	"testing"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/chat"
)

// The proxy's guards read these arguments, and it may write them out again.
func TestACharacterSplitAcrossACallsEvents(t *testing.T) {
	assembly := wire.Assemble(chat.Codec{})
	for _, piece := range []string{`{\"a\":\"\ud83d`, `\ude00\"}`} {
		event := `{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"name":"t","arguments":"` + piece + `"}}]}}]}`
		data, _, err := assembly.Take(wire.Event{Data: []byte(event)})
		if err != nil || string(data.Raw) != event {
			t.Fatalf("the event became %s, %v", data.Raw, err)
		}
	}
	r, err := assembly.Response(0)
	if err != nil || len(r.Calls) != 1 || r.Calls[0].Args != `{"a":"😀"}` {
		t.Errorf("got %+v, %v", r, err)
	}
}
