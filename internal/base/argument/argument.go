// Package argument reads the values of a call's argument as a tool would, so that
// no other spelling of a value gets past a pattern.
package argument

import (
	"encoding/json"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// Value is one string, number or boolean that an argument holds.
type Value struct {
	text   string
	number bool
	path   bool // by the argument's name
}

// pathName matches the names that tools give to arguments which hold a path.
var pathName = regexp.MustCompile(`(?i)path|file|dir|folder|cwd`)

// Values returns all that the argument with a name holds, through any lists and
// objects. Decoders differ over keys in another case and keys that stand twice, so
// all of those count. It reports whether args is a JSON object, or empty.
func Values(args, name string) (values []Value, readable bool) {
	if strings.TrimSpace(args) == "" {
		return nil, true
	}
	decoder := json.NewDecoder(strings.NewReader(args))
	decoder.UseNumber()
	if first, _ := decoder.Token(); first != json.Delim('{') || !json.Valid([]byte(args)) {
		return nil, false
	}
	// The text is valid, so the decoder has no error to give.
	for decoder.More() {
		key, _ := decoder.Token()
		inside := leaves(decoder, pathName.MatchString(name))
		if strings.EqualFold(key.(string), name) {
			values = append(values, inside...)
		}
	}
	return values, true
}

// leaves reads one JSON value, and returns the plain values in it.
func leaves(decoder *json.Decoder, isPath bool) (values []Value) {
	token, _ := decoder.Token()
	switch token := token.(type) {
	case string:
		return []Value{{text: token, path: token != "" && isPath}}
	case json.Number:
		return []Value{{text: token.String(), number: true}}
	case bool:
		return []Value{{text: strconv.FormatBool(token)}}
	case json.Delim:
		for decoder.More() {
			if token == '{' {
				_, _ = decoder.Token() // This is the key.
			}
			values = append(values, leaves(decoder, isPath)...)
		}
		_, _ = decoder.Token() // This is the closing bracket.
	}
	return values
}

// mayBePath also finds a path under another name, if ".." changes what it means.
func (v Value) mayBePath() bool {
	return v.path || strings.Contains("/"+v.text+"/", "/../") && !strings.ContainsAny(v.text, " \t\n:")
}

// Meanings returns each plain form in which a tool may take the value: a path cleaned,
// and a number without an exponent or trailing zeros. Most values have only one.
func (v Value) Meanings() []string {
	if v.number && strings.ContainsAny(v.text, ".eE") {
		if n, err := strconv.ParseFloat(v.text, 64); err == nil {
			return []string{strconv.FormatFloat(n, 'f', -1, 64)}
		}
	}
	if !v.mayBePath() {
		return []string{v.text}
	}
	meanings := []string{path.Clean(strings.ReplaceAll(v.text, `\`, "/"))}
	if strings.Contains(v.text, `\`) && strings.Contains(v.text, "..") {
		// Where a backslash is part of a name, ".." leads somewhere else.
		meanings = append(meanings, path.Clean(v.text))
	}
	if !v.path {
		// It may as well be a command, such as "reboot;/../ls".
		meanings = append(meanings, v.text)
	}
	return meanings
}

// Readings returns the value as it stands, its meanings, and each other form that it
// may be taken to have.
func (v Value) Readings() []string {
	readings := []string{v.text}
	for _, meaning := range v.Meanings() {
		readings = append(readings, meaning)
		if v.mayBePath() {
			readings = append(readings, tails(meaning)...)
		}
	}
	return readings
}

// maxTails bounds the work on a path that has very many parts.
const maxTails = 256

// tails returns each tail of a path that is absolute, or that starts by leaving the
// folder, since it may lead back into the folder at any of its parts.
func tails(name string) (all []string) {
	outside := strings.HasPrefix(name, "/") || strings.HasPrefix(name, "../") || strings.Index(name, ":/") == 1
	for outside && len(all) < maxTails {
		_, tail, found := strings.Cut(name, "/")
		if !found {
			break
		}
		all = append(all, tail)
		name = tail
	}
	return all
}
