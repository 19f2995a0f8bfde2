package fsm

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
)

// clean makes ev what it would be after a round trip through JSON, so that a live
// run and a resumed one see the same. It changes nothing that ev points to.
func clean(ev *Event) {
	cleaner.event(ev)
	ev.Time = ev.Time.Round(0).UTC()
	if strings.TrimSpace(ev.Text) == "" {
		ev.Text = ""
	}
	ev.Usage = cleanUsage(ev.Usage)
	if ev.Reply != nil {
		ev.Reply.Usage = cleanUsage(ev.Reply.Usage)
	}
	if ev.Err != nil {
		ev.Err.Usage = cleanUsage(ev.Err.Usage)
	}
	if r := ev.Result; r != nil {
		*r = llm.Result{Text: r.Content(), IsError: r.IsError, Attached: r.Attached}
	}
}

var cleaner = rewriter{input: validText, other: validText, key: validText, args: validText, payload: cleanPayload, file: func(data []byte) []byte { return data }}

// cleanRuling does the same for a verdict, and gives a bare denial its text.
func cleanRuling(v *guards.Ruling) {
	v.Text = validText(v.Text)
	v.Cause = validText(v.Cause)
	v.Args = validText(v.Args)
	v.Settings = copySettings(v.Settings)
	if v.Action != guards.Adjust {
		v.Settings = nil
	}
	if v.Action != guards.Compact && v.Action != guards.Retry {
		v.Shorten = ""
	}
	v.State = validText(v.State)
	if v.Action == guards.Deny && v.Text == "" {
		v.Text = fmt.Sprintf("This call was not run: the guard %q denied it.", v.Guard)
	}
	if v.Action != guards.Halt {
		v.Reason = ""
		v.Escalates = false
	}
}

func cleanPayload(p *llm.Payload) *llm.Payload {
	if p == nil || !json.Valid(p.Data) {
		return nil
	}
	return p
}

// cleanUsage keeps a model from winning budget back, or overflowing the totals.
func cleanUsage(u llm.Usage) llm.Usage {
	for _, n := range [...]*int{&u.Input, &u.Output, &u.CacheRead, &u.CacheWrite, &u.Reasoning} {
		*n = min(max(*n, 0), math.MaxInt32)
	}
	if math.IsNaN(u.Cost) {
		u.Cost = 0
	}
	u.Cost = min(max(u.Cost, 0), math.MaxFloat32)
	return u
}

func validText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, string(utf8.RuneError))
}

// withEntry returns a copy of m with one entry set, for a map that others share.
func withEntry[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	grown := make(map[K]V, len(m)+1)
	maps.Copy(grown, m)
	grown[key] = value
	return grown
}
