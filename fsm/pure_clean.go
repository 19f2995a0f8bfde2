package fsm

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentfsm/agentfsm/llm"
)

// clean makes ev what it would be after a round trip through JSON, so that a live
// run and a resumed one see the same. It changes nothing that ev points to.
func clean(ev *Event) {
	ev.Time = ev.Time.Round(0).UTC()
	if ev.Text = validText(ev.Text); strings.TrimSpace(ev.Text) == "" {
		ev.Text = ""
	}
	ev.Usage = cleanUsage(ev.Usage)
	if ev.Reply != nil {
		ev.Reply = cleanReply(ev.Reply)
	}
	if r := ev.Result; r != nil && (r.Notice != "" || !utf8.ValidString(r.Text)) {
		ev.Result = &llm.Result{Text: validText(r.Content()), IsError: r.IsError}
	}
	if ev.Err != nil {
		err := *ev.Err
		err.Message, err.Hint = validText(err.Message), validText(err.Hint)
		ev.Err = &err
	}
	ev.Checks = slices.Clone(ev.Checks)
	for i := range ev.Checks {
		ev.Checks[i].Output = validText(ev.Checks[i].Output)
	}
}

func cleanReply(original *llm.Reply) *llm.Reply {
	r := *original
	r.Text, r.Usage, r.Payload = validText(r.Text), cleanUsage(r.Usage), cleanPayload(r.Payload)
	r.Calls = slices.Clone(r.Calls)
	for i, c := range r.Calls {
		r.Calls[i] = llm.Call{ID: validText(c.ID), Name: validText(c.Name), Args: validText(c.Args), Payload: cleanPayload(c.Payload)}
	}
	return &r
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
