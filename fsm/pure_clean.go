package fsm

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
)

// clean makes ev what it would be after a round trip through JSON, so that a live
// run and a resumed one see the same. It changes nothing that ev points to.
func clean(ev *Event) {
	ev.Time = ev.Time.Round(0).UTC()
	ev.Text = validText(ev.Text)
	if strings.TrimSpace(ev.Text) == "" {
		ev.Text = ""
	}
	ev.Attachments = cleanAttachments(ev.Attachments)
	ev.Halt = validText(ev.Halt)
	ev.By = validText(ev.By)
	ev.Args = validText(ev.Args)
	ev.Usage = cleanUsage(ev.Usage)
	ev.Notes = cleanMap(ev.Notes)
	ev.History = cleanHistory(ev.History)
	if ev.Reply != nil {
		ev.Reply = cleanReply(ev.Reply)
	}
	if r := ev.Result; r != nil && (r.Notice != "" || r.Attached != nil || !utf8.ValidString(r.Text)) {
		ev.Result = new(cleanResult(llm.Result{Text: r.Content(), IsError: r.IsError, Attached: r.Attached}))
	}
	if ev.Err != nil {
		err := *ev.Err
		err.Message = validText(err.Message)
		err.Hint = validText(err.Hint)
		err.Usage = cleanUsage(err.Usage)
		ev.Err = &err
	}
	ev.Checks = slices.Clone(ev.Checks)
	for i := range ev.Checks {
		ev.Checks[i].Output = validText(ev.Checks[i].Output)
	}
}

func cleanReply(original *llm.Reply) *llm.Reply {
	r := *original
	r.Text = validText(r.Text)
	r.Calls = cleanCalls(r.Calls)
	r.Usage = cleanUsage(r.Usage)
	r.Payload = cleanPayload(r.Payload)
	return &r
}

func cleanCalls(calls []llm.Call) []llm.Call {
	calls = slices.Clone(calls)
	for i, c := range calls {
		calls[i] = llm.Call{ID: validText(c.ID), Name: validText(c.Name), Args: validText(c.Args), Payload: cleanPayload(c.Payload)}
	}
	return calls
}

func cleanHistory(history []llm.Message) []llm.Message {
	history = slices.Clone(history)
	for i := range history {
		msg := &history[i]
		msg.Text = validText(msg.Text)
		msg.Attachments = cleanAttachments(msg.Attachments)
		msg.Calls = cleanCalls(msg.Calls)
		msg.Payload = cleanPayload(msg.Payload)
		msg.Results = slices.Clone(msg.Results)
		for j := range msg.Results {
			msg.Results[j] = cleanResult(msg.Results[j])
		}
	}
	return history
}

// cleanMap takes the keys in order, so that of two which become one, the same
// always wins.
func cleanMap(m map[string]string) map[string]string {
	if len(m) == 0 {
		return nil
	}
	cleaned := make(map[string]string, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		cleaned[validText(key)] = validText(m[key])
	}
	return cleaned
}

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
