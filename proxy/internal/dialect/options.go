package dialect

import (
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
)

// Options are what a request says besides its history, and what the proxy wants of its reply.
type Options struct {
	API    *API
	Model  string
	Stream bool
	Tools  []string
	// MayCall is set if the model may call a tool.
	MayCall bool
	// Fixed is set if a second text would spoil the reply: it is typed, it goes on
	// from a prefill, or it is the answer to a question that needs no tools.
	Fixed bool
	// Previous is the stored response that the history goes on from.
	Previous string
	// Stored is set if the server keeps the response, for a later request to name.
	Stored bool
	// Upkeep is set if the request asks for no answer: it warms a cache, loads a model,
	// or has the server compact the history.
	Upkeep bool

	// Recurs reports whether an id that looks random has been seen before. If it is set,
	// calls whose ids could recur are given new ones. See [Options.ForUpstream].
	Recurs func(id string) bool

	// idless is set if the client's calls have no place for an id.
	idless bool
	// lacksUsage is set if the reply will report no usage unless the proxy asks for
	// that, and addsUsage if it does.
	lacksUsage, addsUsage bool
	// thinking is the kind of thinking that a request to Claude asks for, or "".
	thinking string
}

// AskForUsage makes sure that the server on a host reports usage. See [Options.ForUpstream].
func (o *Options) AskForUsage(host string) {
	o.addsUsage = o.lacksUsage && !wire.QuirksOf(host, o.Model).Has(wire.NoStreamOptions)
}

// signsTools reports whether the model signs its reasoning for the tools that it was shown.
func (o Options) signsTools() bool {
	if o.thinking != "" {
		return o.thinking != "disabled"
	}
	return wire.QuirksOf("", o.Model).Has(wire.SignsUnasked)
}

// ForUpstream makes the last changes to a body: the calls that were given new ids get
// the server's own again, and usage is asked for.
func (o Options) ForUpstream(body []byte) []byte {
	if o.addsUsage {
		body = wire.With(body, "stream_options", wire.With(wire.Get(body, "stream_options").Raw, "include_usage", wire.JSON("true")))
	}
	return withOwnIDs(o, body)
}

// isTyped reports whether a format asks for more than plain text.
func isTyped(format scan.Value) bool { return format.Given() && format.Get("type").Text() != "text" }
