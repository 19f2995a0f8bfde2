package progress

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/internal/base/jsonscan"
)

// looseDigests fingerprints a call more loosely than [guards.Call.Digest] does.
//
// Loose is equal for calls that differ only in spacing, quotes, and numbers that
// adjust the call, such as a limit or a timeout. A number may instead say what the
// call is about, and then it counts: if it is named as an id, if the call has no
// text to say that, or if the result is too bare to show whether it mattered.
//
// Subject leaves out every digit too, so it is equal for any two parts of one file.
func looseDigests(c *guards.Call, ignore []string) (loose, subject uint64) {
	args, isObject := digestArgs(c.Args, ignore)
	if !isObject {
		args = argDigests{}
		args.fixed, args.subject = digest.Squeezed([]byte(c.Args))
	}
	tool := digest.Result(c.Name)
	loose = tool + args.fixed
	if !args.hasText || isBare(c) {
		loose += args.numbers
	}
	return loose, tool + args.subject
}

// isBare reports whether a result is an error, or only a word such as "ok" from a
// tool that may have changed something.
func isBare(c *guards.Call) bool {
	const longestWord = 24
	result := strings.TrimSpace(c.Result.Text)
	return c.Result.IsError || !c.ReadOnly && c.Result.Attached == nil && len(result) <= longestWord && !strings.ContainsAny(result, " \t\n")
}

// argDigests holds sums over a call's arguments, so their order does not matter.
type argDigests struct {
	fixed   uint64 // those that always count
	numbers uint64 // the numbers that may only adjust the call
	subject uint64 // all but the numbers, without their digits
	hasText bool
}

func digestArgs(args string, ignore []string) (d argDigests, isObject bool) {
	scanner := jsonscan.Borrow(args)
	defer scanner.Return()
	if open, err := scanner.ReadToken(); err != nil || open.Kind() != '{' {
		return d, false
	}
	for scanner.PeekKind() == '"' {
		token, err := scanner.ReadToken()
		if err != nil {
			return d, false
		}
		name := token.String()
		value, err := scanner.ReadValue()
		if err != nil {
			return d, false
		}
		if name != "limit" && !slices.Contains(ignore, name) {
			d.add(name, value)
		}
	}
	_, err := scanner.ReadToken()
	return d, err == nil && scanner.AtEnd()
}

func (d *argDigests) add(name string, value jsontext.Value) {
	key := digest.Result(name) | 1 // an odd factor loses nothing of the value
	whole, digitless := digest.Squeezed(value)
	if value.Kind() == '0' && !namesID(name) {
		d.numbers += key * whole
		return
	}
	d.fixed += key * whole
	d.subject += key * digitless
	d.hasText = d.hasText || value.Kind() == '"'
}

// namesID reports whether a name is such as id, user_id or userID.
func namesID(name string) bool { return strings.EqualFold(name[max(len(name)-2, 0):], "id") }
