package history_test

import (
	"testing"

	"github.com/agentfsm/agentfsm/internal/base/history"
)

func TestDigestsTellApartWhatConditionsCan(t *testing.T) {
	type calls = []history.Call
	const never = history.Numbers + 1
	digest := func(list calls, detail history.Detail) uint64 {
		h := history.History{}.Keeping(history.Needs{Calls: []string{"a", "b"}, Results: []string{"a"}})
		for _, c := range list {
			h = h.WithCall(c)
		}
		return h.Digest(detail)
	}
	base := calls{{Tool: "a", Step: 1}, {Tool: "b", Step: 2}}
	for name, c := range map[string]struct {
		other calls
		from  history.Detail
	}{
		"a result":        {calls{{Tool: "a", Step: 1, Result: "x"}, base[1]}, history.Contents},
		"arguments":       {calls{base[0], {Tool: "b", Step: 2, Args: `{"x":1}`}}, history.Contents},
		"doubt":           {calls{base[0], {Tool: "b", Step: 2, InDoubt: true}}, history.Contents},
		"the order":       {calls{{Tool: "b", Step: 1}, {Tool: "a", Step: 2}}, history.Order},
		"one reply":       {calls{base[0], {Tool: "b", Step: 1}}, history.Order},
		"an index":        {calls{base[0], {Tool: "b", Step: 2, Index: 2}}, history.Order},
		"a later step":    {calls{base[0], {Tool: "b", Step: 5}}, history.Numbers},
		"an unread value": {calls{base[0], {Tool: "b", Step: 2, Result: "x"}, {Tool: "c", Step: 3}}, never},
	} {
		for detail := range never {
			if differs := digest(base, detail) != digest(c.other, detail); differs != (detail >= c.from) {
				t.Errorf("%s, in detail %d: differs is %v", name, detail, differs)
			}
		}
	}
}
