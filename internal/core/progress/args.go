package progress

import (
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/internal/base/jsonscan"
)

// looseDigests fingerprints a call more loosely than [guards.Call.Digest] does.
//
// Loose is equal for calls that differ only in spacing, quotes, and numbers that
// adjust the call. One that is named as a bound always does. Another may say what the
// call is about, and then it counts: if it is named as an id, if the call has no
// text to say that, or if the result is too bare to show whether it mattered.
//
// Subject leaves out every digit too, so it is equal for any two parts of one file.
func looseDigests(c *guards.Call, ignore []string) (loose, subject uint64) {
	args, isObject := digestArgs(c.Args, ignore, 0)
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

// These are parts of the names of numbers that only bound a result, or the wait for it.
var (
	boundWords  = []string{"limit", "timeout", "pagesize", "perpage"}
	boundStarts = []string{"max", "numresults"}
)

func namesBound(name string) bool {
	name = strings.ToLower(strings.ReplaceAll(name, "_", ""))
	return name == "topk" || name == "topn" ||
		slices.ContainsFunc(boundWords, func(word string) bool { return strings.Contains(name, word) }) ||
		slices.ContainsFunc(boundStarts, func(start string) bool { return strings.HasPrefix(name, start) })
}

// deepestBound is how many objects deep a bound is looked for, as in {"options": {"limit": 5}}.
const deepestBound = 2

func digestArgs(args string, ignore []string, depth int) (d argDigests, isObject bool) {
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
		isBound := name == "limit" || value.Kind() == '0' && namesBound(name)
		if !isBound && !slices.Contains(ignore, name) {
			d.add(name, value, depth)
		}
	}
	_, err := scanner.ReadToken()
	return d, err == nil && scanner.AtEnd()
}

func (d *argDigests) add(name string, value jsontext.Value, depth int) {
	key := digest.Result(name) | 1 // an odd factor loses nothing of the value
	whole, digitless := digest.Squeezed(value)
	if value.Kind() == '{' && depth < deepestBound {
		inner, _ := digestArgs(string(value), nil, depth+1)
		whole = inner.fixed + inner.numbers
	}
	if value.Kind() == '0' && !namesID(name) {
		d.numbers += key * whole
		return
	}
	d.fixed += key * whole
	d.subject += key * digitless
	d.hasText = d.hasText || value.Kind() == '"'
}

// namesID reports whether a name is such as id, userID or issue_number.
func namesID(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "id") || strings.HasSuffix(name, "number")
}

// complaint fingerprints a short error without the words that it has from the call,
// so that "a: permission denied" and "b: permission denied" are one error. It is 0
// for any other result.
func complaint(c *guards.Call) uint64 {
	const longest = 1000 // bytes
	if !c.Result.IsError || len(c.Result.Text) > longest || len(c.Args) > longest {
		return 0
	}
	// A host that does not know why a call failed quotes all of it, to keep such errors apart.
	if strings.Contains(c.Result.Text, c.Args) {
		return 0
	}
	isBreak := func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit) }
	given := strings.FieldsFunc(c.Args, isBreak)
	own := slices.DeleteFunc(strings.FieldsFunc(c.Result.Text, isBreak), func(word string) bool { return slices.Contains(given, word) })
	return digest.Result(strings.Join(own, " "))
}
