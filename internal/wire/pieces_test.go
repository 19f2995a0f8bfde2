package wire_test

import (
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/internal/wire"
)

func TestPieces(t *testing.T) {
	for streamed, want := range map[string]string{
		`{"a":|{"b":1}|}`:                      `{"a":{"b":1}}`,
		`{"a":|{}|}`:                           `{"a":{}}`,
		`{"a":1}|{"a":1}`:                      `{"a":1}`,
		`{"a|":1}|{"a": 1}`:                    `{"a": 1}`,
		`{"a|":|{"b":1}}|{"a|":|{"b":1}}`:      `{"a":{"b":1}}`,
		`{|{"a":|{"a":1}`:                      `{"a":1}`,
		`{}|{"a|":1}`:                          `{"a":1}`,
		`{"a":1}|{}`:                           `{"a":1}`,
		`{"a":"é","b":1}|{"b":1,"a":"\u00e9"}`: `{"b":1,"a":"\u00e9"}`,
		`{"a":1}{"a":1}`:                       `{"a":1}`,
		`{"a":1}|null`:                         `{"a":1}`,
		`{}|{}`:                                `{}`,
		`{"a":1}|x`:                            `{"a":1}x`,
		`{"a":1}|{"a":2}`:                      `{"a":1}{"a":2}`,
		`{"a":|{"b":1}`:                        `{"a":{"b":1}`,
		`{"a":|{}`:                             `{"a":{}`,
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
