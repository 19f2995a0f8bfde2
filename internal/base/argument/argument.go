// Package argument reads the arguments of a call as a tool would, so that no other
// ordinary spelling of a value gets past a pattern.
package argument

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Args are the strings, numbers and booleans in a call's arguments, through any lists
// and objects. Decoders differ over keys in another case and keys that stand twice, so
// all of those count.
type Args struct {
	values     []value
	unreadable bool
	folder     Folder
}

type value struct {
	name, text string // the name is that of the argument
	number     bool
	// These are set for a shell command.
	spellings []string // the other forms in which a restriction meets it
	opaque    bool     // its text does not show all that it does, so no pattern allows it
}

// Read reads args, whose relative paths start in a folder.
func Read(args string, folder Folder) Args {
	a := Args{folder: folder}
	if strings.TrimSpace(args) == "" {
		return a
	}
	lenient := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	if object := jsontext.Value(args); object.Kind() != '{' || !object.IsValid(lenient...) {
		return Args{unreadable: true}
	}
	var name string
	d := jsontext.NewDecoder(strings.NewReader(args), lenient...)
	for token, err := d.ReadToken(); err == nil; token, err = d.ReadToken() {
		within, count := d.StackIndex(d.StackDepth())
		isKey := within == '{' && count%2 == 1
		switch kind := token.Kind(); {
		case isKey && d.StackDepth() == 1:
			name = token.String()
		case !isKey && (kind == '"' || kind == '0' || kind == 't' || kind == 'f'):
			a.values = append(a.values, value{name: name, text: token.String(), number: kind == '0'})
		}
	}
	return a
}

// Pattern is a regular expression for one argument.
type Pattern struct {
	name        string
	part, whole *regexp.Regexp
}

// Compile returns the pattern for the argument with a name.
func Compile(name, expr string) (Pattern, error) {
	part, err := regexp.Compile(expr)
	if err != nil {
		return Pattern{}, err
	}
	whole, err := regexp.Compile(`\A(?:` + expr + `)\z`)
	return Pattern{name, part, whole}, err
}

// MayMatch is the test for a restriction: whether the pattern is found in any spelling
// of any value. It is true of arguments that cannot be read.
func (p Pattern) MayMatch(a Args) bool {
	return a.unreadable || slices.ContainsFunc(a.values, func(v value) bool {
		return strings.EqualFold(v.name, p.name) && slices.ContainsFunc(a.readings(v), p.part.MatchString)
	})
}

// MustMatch is the test for an allowance: whether the argument has a value, and the
// pattern is the whole of all that each value may mean.
func (p Pattern) MustMatch(a Args) bool {
	found := false
	for _, v := range a.values {
		if !strings.EqualFold(v.name, p.name) {
			continue
		}
		found = true
		if v.opaque || !v.isPath() && !p.whole.MatchString(v.plain()) {
			return false
		}
		if v.mayBePath() && !p.coversPath(v.text, a.folder) {
			return false
		}
	}
	return found && !a.unreadable
}

// readings returns each form that a value may be taken to have.
func (a Args) readings(v value) []string {
	readings := append([]string{v.text, v.plain()}, v.spellings...)
	if v.mayBePath() {
		readings = append(readings, a.folder.readings(v.text)...)
	}
	return readings
}

// plain returns a number without an exponent or trailing zeros, and else the text.
func (v value) plain() string {
	if v.number && strings.ContainsAny(v.text, ".eE") {
		if n, err := strconv.ParseFloat(v.text, 64); err == nil {
			return strconv.FormatFloat(n, 'f', -1, 64)
		}
	}
	return v.text
}
