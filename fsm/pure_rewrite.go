package fsm

import (
	"maps"
	"slices"

	"github.com/agentfsm/agentfsm/llm"
)

// A rewriter changes every text of an event, each by the function for its kind. It
// changes nothing that the event points to.
type rewriter struct {
	input   func(string) string // what a user, a tool or a check wrote
	other   func(string) string // the model's words, errors, names of people and files, and notes
	key     func(string) string // what a call, a tool or a note is found by
	args    func(string) string // JSON, if all is well
	payload func(*llm.Payload) *llm.Payload
	file    func([]byte) []byte // an attachment's data
}

func (w *rewriter) event(ev *Event) {
	ev.Text = w.input(ev.Text)
	ev.Attachments = w.attachments(ev.Attachments)
	ev.Halt = w.other(ev.Halt)
	ev.By = w.other(ev.By)
	ev.Args = w.args(ev.Args)
	ev.Notes = w.values(ev.Notes)
	ev.History = slices.Clone(ev.History)
	for i := range ev.History {
		w.message(&ev.History[i])
	}
	ev.Checks = slices.Clone(ev.Checks)
	for i, check := range ev.Checks {
		ev.Checks[i].Output = w.input(check.Output)
	}
	if ev.Result != nil {
		ev.Result = new(w.result(*ev.Result))
	}
	if ev.Reply != nil {
		ev.Reply = new(*ev.Reply)
		ev.Reply.Text = w.other(ev.Reply.Text)
		ev.Reply.Calls = w.calls(ev.Reply.Calls)
		ev.Reply.Payload = w.payload(ev.Reply.Payload)
	}
	if ev.Err != nil {
		ev.Err = new(*ev.Err)
		ev.Err.Message = w.other(ev.Err.Message)
		ev.Err.Hint = w.other(ev.Err.Hint)
	}
}

func (w *rewriter) message(m *llm.Message) {
	m.Text = w.input(m.Text)
	m.Attachments = w.attachments(m.Attachments)
	m.Calls = w.calls(m.Calls)
	m.Payload = w.payload(m.Payload)
	m.Results = slices.Clone(m.Results)
	for i, result := range m.Results {
		m.Results[i] = w.result(result)
	}
}

func (w *rewriter) result(r llm.Result) llm.Result {
	r.Text = w.input(r.Text)
	r.Notice = w.input(r.Notice)
	return r.WithAttachments(w.attachments(r.Attachments())...)
}

func (w *rewriter) calls(calls []llm.Call) []llm.Call {
	calls = slices.Clone(calls)
	for i, c := range calls {
		calls[i] = llm.Call{ID: w.key(c.ID), Name: w.key(c.Name), Args: w.args(c.Args), Payload: w.payload(c.Payload)}
	}
	return calls
}

func (w *rewriter) attachments(attachments []llm.Attachment) (rewritten []llm.Attachment) {
	for _, a := range attachments {
		rewritten = append(rewritten, llm.Attachment{Name: w.other(a.Name), MediaType: a.MediaType, Data: w.file(a.Data)})
	}
	return rewritten
}

// values takes the keys in order, so that of two which become one, the same
// always wins.
func (w *rewriter) values(m map[string]string) map[string]string {
	if len(m) == 0 {
		return nil
	}
	rewritten := make(map[string]string, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		rewritten[w.key(key)] = w.other(m[key])
	}
	return rewritten
}
