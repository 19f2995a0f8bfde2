package cli

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"

	"github.com/agentfsm/agentfsm/replay"
)

// filled sets every field, so that one which reportLine lacks is noticed.
func filled[T any](text string) (t T) {
	for field, v := range reflect.ValueOf(&t).Elem().Fields() {
		if v.Kind() == reflect.String {
			v.SetString(field.Name + text)
		} else if v.CanInt() {
			v.SetInt(int64(field.Index[0] + 1))
		} else if v.Kind() == reflect.Bool {
			v.SetBool(true)
		}
	}
	return t
}

func TestReportLine(t *testing.T) {
	const awkward = "\"\\<&>\n\b\x1b\x7f\u009b\u202e\u2028é😀"
	full := filled[replay.Report](awkward)
	full.Findings, full.Warnings = []replay.Finding{filled[replay.Finding](awkward), {}}, []string{awkward, ""}
	full.Meta = map[string]json.RawMessage{"b": []byte("\"\u2029\""), "a": []byte("1.0"), awkward: []byte("null")}
	bare := replay.Report{Findings: []replay.Finding{}, Warnings: []string{}, Meta: map[string]json.RawMessage{}}
	for _, r := range []*replay.Report{&full, &bare} {
		want, err := replayLine(r)
		if got := reportLine(r); err != nil || !bytes.Equal(got, want) || bytes.ContainsAny(got, "\u2028\u2029\u009b") {
			t.Errorf("got  %swant %s%v", got, want, err)
		}
	}
	if bare.Source = "\xff"; !bytes.HasPrefix(reportLine(&bare), []byte("{\"source\":\"\ufffd\",")) {
		t.Errorf("got %q", reportLine(&bare))
	}
}
