package progress

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agentfsm/agentfsm/guards"
)

// This file holds the loop guard's rules of the first edition. Only journals of
// that edition use them, and they must not change, or those would fail to verify.

const firstEdition = 1

// firstEditionWidest is how many calls of one wide reply are remembered.
const firstEditionWidest = 256

func gradeFirstEdition(v *guards.View, s *guards.Summary) novelty {
	m := match(v.Recent, s)
	s.Traces.Repeats = m.both || m.shape
	switch {
	case m.both:
		return stale
	case m.shape:
		return alike
	}
	return fresh
}

// saysOnlyNo reports whether an error says no more than that a command ended badly
// or found nothing. Such errors made no failing streak.
func saysOnlyNo(text string) bool {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if !slices.ContainsFunc(noWords, func(w string) bool { return strings.EqualFold(w, word) }) {
			return false
		}
	}
	return true
}

var noWords = strings.Fields(`error failed exit exited exitcode return returned returncode code status
	non zero command process completed finished the with and was were
	no none nothing empty found output stdout stderr match matches result results`)
