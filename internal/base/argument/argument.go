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
	path   bool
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
		// A path can hide under any name, but only ".." changes what it means.
		climbs := strings.Contains("/"+token+"/", "/../") && !strings.ContainsAny(token, " \t\n:")
		return []Value{{text: token, path: token != "" && (isPath || climbs)}}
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

// Meaning returns the value in its plainest form: a path cleaned, and a number
// without an exponent or trailing zeros.
func (v Value) Meaning() string {
	if v.path {
		return path.Clean(strings.ReplaceAll(v.text, `\`, "/"))
	}
	if v.number && strings.ContainsAny(v.text, ".eE") {
		if n, err := strconv.ParseFloat(v.text, 64); err == nil {
			return strconv.FormatFloat(n, 'f', -1, 64)
		}
	}
	return v.text
}

// maxTails bounds the work on a path that has very many parts.
const maxTails = 256

// Readings returns each form that the value may be taken to have. A path that is
// absolute, or that starts by leaving the folder, may lead back into it at any of
// its parts, so each tail of it is one.
func (v Value) Readings() []string {
	meaning := v.Meaning()
	readings := []string{v.text, meaning}
	outside := strings.HasPrefix(meaning, "/") || strings.HasPrefix(meaning, "../") || strings.Index(meaning, ":/") == 1
	if !v.path || !outside {
		return readings
	}
	for range maxTails {
		_, tail, found := strings.Cut(meaning, "/")
		if !found {
			break
		}
		readings = append(readings, tail)
		meaning = tail
	}
	return readings
}
