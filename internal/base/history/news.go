package history

import (
	"cmp"
	"slices"
)

// News is what a run takes over from another history. A run and its sub-agents have
// one history because each records the news of the others.
type News struct {
	// Whole, if it is set, takes the place of the run's history.
	Whole *History `json:"whole,omitempty"`

	// Calls are the run's own, which were made although the guards had not cleared them.
	Calls []Call `json:"calls,omitempty"`
	// Open are the calls that the others have yet to end. They come with a reply, and are
	// in doubt while that is judged.
	Open []Call `json:"open,omitempty"`

	Items  []item `json:"items,omitempty"`
	Needs  Needs  `json:"needs,omitzero"`
	Missed Needs  `json:"missed,omitzero"`
	// Prompt and Phase come from a run above.
	Prompt string `json:"prompt,omitempty"`
	Phase  string `json:"phase,omitempty"`
}

// Lost is the news of a sub-agent of which nothing is known.
var Lost = &News{Missed: everything}

// origin is the same for an item in every history that has it.
type origin struct {
	Run    string `json:"run,omitempty"` // "" in the run's own history
	Serial int    `json:"serial,omitempty"`
}

// NewsFrom returns what other has and h lacks. The names are those of their runs.
func (h History) NewsFrom(name string, other History, otherName string) *News {
	known := map[origin]bool{}
	for e := h.newest; e != nil; e = e.before {
		known[e.origin] = true
	}
	news := &News{Needs: other.needs, Missed: other.missed}
	for e := other.newest; e != nil; e = e.before {
		it := e.item
		it.Run = cmp.Or(it.Run, otherName)
		if it.Run != name && !known[it.origin] {
			news.Items = append(news.Items, it)
		}
	}
	slices.Reverse(news.Items)
	return news
}

// IsNew reports whether news would change h.
func (h History) IsNew(news *News) bool {
	told := news.Prompt == "" && news.Phase == "" || news.Prompt == h.Prompt && news.Phase == h.Phase
	return len(news.Items) > 0 || !h.Keeps(news.Needs) || !h.missed.covers(news.Missed) || !told
}

// WithNews returns h with news, which may be nil, at its end. The run is at a step, and
// the index is that of the call which brought the news, if one did.
func (h History) WithNews(news *News, step, index int) History {
	switch {
	case news == nil:
		return h
	case news.Whole != nil:
		return *news.Whole
	}
	h.needs = h.needs.With(news.Needs)
	h.missed = h.missed.With(news.Missed)
	h.Prompt = cmp.Or(news.Prompt, h.Prompt)
	h.Phase = cmp.Or(news.Phase, h.Phase)
	for _, c := range news.Calls {
		h = h.WithCall(c)
	}
	// Each step of the other run becomes one of this, so that steps still show the order.
	reply := -1
	for _, it := range news.Items {
		if !it.IsText && it.Reply != reply {
			reply = it.Reply
			h.shift++
		}
		it.Reply = step + h.shift
		it.Step = step
		it.Index = index
		h = h.keep(it)
	}
	if reply >= 0 && index > 0 {
		h.shift++ // The call that brought them ends after them.
	}
	return h
}
