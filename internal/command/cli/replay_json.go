package cli

import (
	"bytes"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/replay"
)

// replayLine returns v as a line of JSON.
func replayLine[T any](v T) ([]byte, error) {
	var line bytes.Buffer
	err := WriteJSON(&line, v)
	return line.Bytes(), err
}

// reportLine is [replayLine] for a report. Reflection would take a twentieth of
// all the time of replay --json; a test keeps the two the same.
func reportLine(r *replay.Report) []byte {
	b := make(jsonLine, 0, 512+256*len(r.Findings))
	b = b.text(`{"source":`, r.Source).number(`,"index":`, r.Index).text(`,"format":`, r.Format).text(`,"state":`, string(r.State))
	b = b.textIfAny(`,"reason":`, string(r.Reason)).number(`,"steps":`, r.Steps).number(`,"calls":`, r.Calls)
	b = b.numberIfAny(`,"tokens":`, r.Tokens)
	b = b.numberIfAny(`,"calls_after_halt":`, r.CallsAfterHalt).numberIfAny(`,"tokens_after_halt":`, r.TokensAfterHalt)
	b = append(b, `,"findings":[`...)
	for i, f := range r.Findings {
		b = b.comma(i).text(`{"guard":`, f.Guard).text(`,"action":`, string(f.Action)).numberIfAny(`,"level":`, f.Level)
		b = b.number(`,"step":`, f.Step).numberIfAny(`,"call":`, f.Call).textIfAny(`,"tool":`, f.Tool).textIfAny(`,"cause":`, f.Cause)
		b = append(b.textIfAny(`,"text":`, f.Text), '}')
	}
	b = append(b, `],"warnings":[`...)
	for i, w := range r.Warnings {
		b = b.comma(i).text("", w)
	}
	b = append(b, `],"meta":{`...)
	keys := slices.AppendSeq(make([]string, 0, len(r.Meta)), maps.Keys(r.Meta))
	slices.Sort(keys)
	for i, key := range keys {
		b = append(append(b.comma(i).text("", key), ':'), r.Meta[key]...)
	}
	return terminalSafe(append(b, "}}\n"...))
}

type jsonLine []byte

func (b jsonLine) comma(i int) jsonLine {
	if i == 0 {
		return b
	}
	return append(b, ',')
}

func (b jsonLine) text(before, s string) jsonLine {
	b, _ = jsontext.AppendQuote(append(b, before...), s) // invalid UTF-8 is replaced
	return b
}

func (b jsonLine) textIfAny(before, s string) jsonLine {
	if s == "" {
		return b
	}
	return b.text(before, s)
}

func (b jsonLine) number(before string, n int) jsonLine {
	return strconv.AppendInt(append(b, before...), int64(n), 10)
}

func (b jsonLine) numberIfAny(before string, n int) jsonLine {
	if n == 0 {
		return b
	}
	return b.number(before, n)
}
