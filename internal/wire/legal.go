package wire

import (
	"crypto/sha256"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/llm"
)

// Blank reports whether s has nothing but white space, as Go, Python or
// JavaScript knows it.
func Blank(s string) bool { return strings.TrimLeftFunc(s, IsSpace) == "" }

// IsSpace is the white space of [Blank].
func IsSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f || r == '\ufeff' }

// callID keeps the provider's id if it can. Otherwise it derives nine
// alphanumerics, which suit every vendor, from the calls that came before.
func (h *History) callID(id string) string {
	valid := h.manners.ValidID == nil || h.manners.ValidID(id, h.Quirks)
	if id == "" || h.callIDs[id] || strings.ContainsRune(id, utf8.RuneError) || !valid {
		id = derivedID(strconv.Itoa(len(h.callIDs)))
	}
	for h.callIDs[id] {
		id = derivedID(id)
	}
	h.callIDs[id] = true
	return id
}

func derivedID(seed string) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	sum := sha256.Sum256([]byte(seed))
	id := sum[:9]
	for i, b := range id {
		id[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(id)
}

// notInNames matches what a name or an id cannot hold.
var notInNames = regexp.MustCompile(`[^\w-]`)

// IsName reports whether s is 1 to 64 of A-Z, a-z, 0-9, _ and -.
func IsName(s string) bool { return s != "" && len(s) <= 64 && !notInNames.MatchString(s) }

func callName(name string, tools []llm.ToolSpec) string {
	if name == "" {
		return "unnamed"
	}
	// A server that took a tool's odd name takes calls to it, too.
	if IsName(name) || slices.ContainsFunc(tools, func(t llm.ToolSpec) bool { return t.Name == name }) {
		return name
	}
	name = notInNames.ReplaceAllString(name, "_")
	return name[:min(len(name), 64)]
}

// maxDepth is below the nesting at which servers' JSON parsers give up.
const maxDepth = 100

// Arguments returns args as they were written if they are a JSON object that
// servers can parse, and otherwise {}.
func Arguments(args string) string {
	if !utf8.ValidString(args) {
		args = string([]rune(args)) // as a journal would have it
	}
	value := jsontext.Value(args)
	if value.Kind() != '{' || !value.IsValid(jsontext.AllowDuplicateNames(true)) {
		return "{}"
	}
	if strings.Count(args, "{")+strings.Count(args, "[") > maxDepth {
		dec := jsontext.NewDecoder(strings.NewReader(args), lenient)
		for _, err := dec.ReadToken(); err == nil; _, err = dec.ReadToken() {
			if dec.StackDepth() > maxDepth {
				return "{}"
			}
		}
	}
	return args
}
