package ledger

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// This file tells a failure that leaves work undone from an error that leaves none.

// Recordings, and many tools, do not say which calls only read. Their names mostly do.
var (
	lookingVerbs  = strings.Fields("get list ls read view show find search grep glob look lookup fetch query check calculate think")
	changingVerbs = strings.Fields("add append create delete edit remove replace send set update write")
	camelHump     = regexp.MustCompile(`([a-z])([A-Z])`)
)

func onlyLooks(tool string) bool {
	if tool != strings.ToLower(tool) {
		tool = strings.ToLower(camelHump.ReplaceAllString(tool, "${1}_$2"))
	}
	looks := false
	for word := range strings.FieldsFuncSeq(tool, func(r rune) bool { return r == '_' || r == '.' || r == '-' }) {
		if slices.Contains(changingVerbs, word) {
			return false
		}
		looks = looks || slices.Contains(lookingVerbs, word)
	}
	return looks
}

// lookingCommand matches the arguments of a shell tool that runs one command which only reads.
var lookingCommand = regexp.MustCompile(`"(?:command|cmd)":\s*"(?:cat|head|tail|ls|stat|wc|grep|rg|diff|cmp|which|sed -n|git (?:diff|log|show|status))` +
	`(?: (?:[^"\\>|;&]|\\")*)?"`)

var (
	exitCode     = regexp.MustCompile(`(?i)(?:exit|return)\D{0,30}\d`)
	exitCodeWord = regexp.MustCompile(`(?i)error|command|process|failed|exit(?:ed)?|return(?:ed)?|with|code|status|non-zero|no output|output|stdout|stderr|\PL`)
	// noVerdictOnCall matches an error that does not say that the call failed: a
	// person or a guard stopped it, or nobody knows how it ended. Other agents give those as
	// ordinary errors.
	noVerdictOnCall = regexp.MustCompile(`(?i)cancel+ed|interrupted|aborted|timed out|outcome\b.*\bunknown|was not run|\(guard: |` +
		`(?:denied|rejected|declined|blocked) by|user (?:has )?(?:denied|rejected|declined|doesn't want)|permission to use|requested permissions`)
)

// bareExitCode reports whether an error says only that a command ended badly, which
// is how grep, diff and test say no.
func bareExitCode(result string) bool {
	return exitCode.MatchString(result) && exitCodeWord.ReplaceAllString(result, "") == ""
}

// saysItFailed reports whether an error shows that the call did not do its work.
func saysItFailed(result string) bool {
	return !bareExitCode(result) && !noVerdictOnCall.MatchString(text.Head(result, 200))
}
