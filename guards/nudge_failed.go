package guards

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/core/builtin"
)

// failures holds the last failed calls that are safe to try again and have not been
// made good, oldest first.
type failures []attempt

const maxFailures = 8

// with adds a failed call. A model that does its work a second time is often told that it
// is done already, so the error of a call that has succeeded before is no failure.
func (f failures) with(v *View, c *Call) failures {
	if !c.Idempotent && !c.Rechecks || v.hasSucceeded(c) {
		return f
	}
	return withAttempt(f, newAttempt(v, c), maxFailures)
}

// after returns the failures that still stand after a side effect has succeeded. It makes
// good those whose target it names, or else those for which it looks like a second try.
// Replaced has the digests of the former, if their tool is the same.
func (f failures) after(v *View, c *Call) (standing failures, replaced []uint64) {
	success := newAttempt(v, c)
	words := strings.FieldsFunc(c.Args, func(r rune) bool { return strings.ContainsRune(" \"'/\\<>;&|=,", r) })
	for _, failure := range f {
		if failure.Target == "" || !slices.Contains(words, path.Base(failure.Target)) && failure.Target != success.Target {
			standing = append(standing, failure)
		} else if failure.Tool == success.Tool && failure.Step < success.Step && failure.Digest != success.Digest {
			replaced = append(replaced, failure.Digest)
		}
	}
	if len(standing) == len(f) {
		standing = slices.DeleteFunc(standing, success.retries)
	}
	return standing, replaced
}

// retries reports whether a may be the model's answer to a failure, such as the same
// change under another path.
func (a attempt) retries(failure attempt) bool {
	switch {
	case failure.Step == a.Step:
		return false // The model had yet to read the error.
	case slices.ContainsFunc(a.Values, func(value uint64) bool { return slices.Contains(failure.Values, value) }):
		return true
	case failure.Target == "":
		return failure.Tool == a.Tool // There is no telling what the failed call was for.
	}
	return stem(failure.Target) == stem(a.Target)
}

func stem(target string) string {
	base := strings.ToLower(path.Base(target))
	return strings.TrimSuffix(base, path.Ext(base))
}

// failedCall objects to a stop after a failure that still stands.
func (p *Policy) failedCall(standing failures) objection {
	if len(standing) == 0 {
		return objection{}
	}
	a := standing[len(standing)-1]
	return objection{
		builtin.FailedCall, p.text("nudge.failed_call", "{call}", a.Call, "{error}", a.Error),
		fmt.Sprintf("%s failed, and was not made good: %s", a.Tool, text.Brief(a.Error, maxQuotedSentence)),
	}
}
