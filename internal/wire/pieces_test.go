package wire_test

import (
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/internal/wire"
)

func TestPieces(t *testing.T) {
	for streamed, want := range map[string]string{
		`{"a":|{"b":1}|}`:                 `{"a":{"b":1}}`,
		`{"a":|{}|}`:                      `{"a":{}}`,
		`{"a":1}|{"a":1}`:                 `{"a":1}`,
		`{"a|":1}|{"a": 1}`:               `{"a": 1}`,
		`{"a|":|{"b":1}}|{"a|":|{"b":1}}`: `{"a":{"b":1}}`,
		`{|{"a":|{"a":1}`:                 `{"a":1}`,
		`{}|{"a|":1}`:                     `{"a":1}`,
		`{"a":1}|{}`:                      `{"a":1}`,
		`{"a":1}|{"a":2}`:                 `{"a":1}{"a":2}`,
		`{"a":|{"b":1}`:                   `{"a":{"b":1}`,
		`{"a":|{}`:                        `{"a":{}`,
	} {
		var p wire.Pieces
		for piece := range strings.SplitSeq(streamed, "|") {
			p.Add(piece)
		}
		if got := p.String(); got != want {
			t.Errorf("%s: got %s, want %s", streamed, got, want)
		}
	}
}
