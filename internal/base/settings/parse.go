// Package settings reads YAML or JSON settings onto tagged structs, repairing
// what may be repaired, and lays such structs over one another. It does no I/O.
//
// A field's key is its json tag, and its zero value means "not set". Its
// jsonschema tag gives the minimum and the choices. Where the minimum is 0, a
// file's 0 is stored as -1, to tell it from "not set". The settings tag adds:
//
//	strict      a bad value or unknown key at or below the field is an error, as is
//	            an unknown key beside the field that is nearest to it
//	exact       a bad value is an error, an unknown key only a warning
//	lenient     neither of those is inherited from above
//	none        a file's 0 is stored as -2: it allows nothing, where -1 lifts a limit
//	inline      the field's keys stand among its parent's
//	short       a lone value stands for a block with only this, its first, field
//	lists=KEY   the field takes the lists under KEY, the key of the field before it
//	under=KEY   the field is also read beneath KEY
package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Parse reads a document whose top is a map, however it was saved.
func Parse(data []byte) (*yaml.Node, error) {
	node, err := parseFile(data)
	switch {
	case err != nil:
		return nil, err
	case node == nil || isNull(node):
		return nil, errors.New("line 1: it is empty; write {} for the defaults")
	case node.Kind != yaml.MappingNode:
		return nil, fmt.Errorf("line %d: want a map of settings, found %s", node.Line, describe(node))
	}
	return node, nil
}

func parseFile(data []byte) (*yaml.Node, error) {
	data = text.Decode(data)
	if err := text.CheckUTF8(data); err != nil {
		return nil, err
	}
	return parseValue(data)
}

// parseValue returns nil for a document with nothing in it.
func parseValue(data []byte) (*yaml.Node, error) {
	// YAML parsers stumble over some JSON: surrogate pairs, tabs, long keys.
	if json.Valid(data) {
		r := jsonReader{data: data, line: 1, dec: jsontext.NewDecoder(bytes.NewBuffer(data),
			jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
		return r.node()
	}
	dec := yaml.NewDecoder(bytes.NewReader(data))
	var first *yaml.Node
	for {
		var doc yaml.Node
		switch err := dec.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return first, nil
		case err != nil:
			return nil, explain(data, err)
		case len(doc.Content) == 0 || isNull(doc.Content[0]):
		case first != nil:
			return nil, fmt.Errorf("line %d: a second document starts here; keep one", doc.Line)
		default:
			first = doc.Content[0]
			if err := findSlips(first, false, strings.Split(string(data), "\n")); err != nil {
				return nil, err
			}
		}
	}
}

// strayTag marks a value that starts with "!" and has no quotes. YAML takes its first word
// for a tag, so the condition "!seen(x)" would be empty, and "! seen(x)" its opposite.
const strayTag = "!"

// gluedKey matches a line whose key or dash is followed by a no-break space.
var gluedKey = regexp.MustCompile(`^(-|[\w.-]+:)\x{a0}`)

// findSlips looks for what YAML reads without an error, but not as it was meant. It
// gives values their [strayTag], and refuses a key that has run into its neighbour.
func findSlips(n *yaml.Node, isKey bool, lines []string) error {
	for i, inner := range n.Content {
		if err := findSlips(inner, n.Kind == yaml.MappingNode && i%2 == 0, lines); err != nil {
			return err
		}
	}
	if n.Kind != yaml.ScalarNode || n.Line > len(lines) {
		return nil
	}
	before := text.Head(lines[n.Line-1], n.Column-1)
	source := lines[n.Line-1][len(before):]
	isUnquotedKey := isKey && n.Style == 0
	switch {
	case strings.HasPrefix(source, "!") && !strings.HasPrefix(source, "!!"):
		n.Tag = strayTag
	case isUnquotedKey && strings.Contains(n.Value, "*/"):
		return fmt.Errorf("line %d: %s", n.Line, badComment)
	case isUnquotedKey && strings.Contains(n.Value, "\u00a0"), strings.Trim(before, " -") == "" && gluedKey.MatchString(source):
		return fmt.Errorf("line %d: %s", n.Line, badSpace)
	}
	return nil
}

const (
	badComment = "comments start with #"
	badSpace   = "there is a no-break space here; use a plain one"
)

// slips are the usual ways to break a file, which the parser's errors do not name.
var slips = []struct {
	pattern *regexp.Regexp
	cause   string
}{
	{regexp.MustCompile("(?m)^```"), "this is a Markdown fence; remove it"},
	{regexp.MustCompile(`(?m)^ *\t *[\w.-]+:`), "YAML is indented with spaces, not tabs"},
	{regexp.MustCompile(`(?m)(^|[ \t])(//|/\*)`), badComment},
	{regexp.MustCompile(`(?m)(^ *|:)\x{a0}`), badSpace},
}

func explain(data []byte, err error) error {
	cause := text.Line(strings.TrimPrefix(err.Error(), "yaml: "))
	if !strings.HasPrefix(cause, "line ") {
		cause = "line 1: " + cause
	}
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(data); at != nil {
			return fmt.Errorf("%s (on line %d, %s)", cause, 1+bytes.Count(data[:at[0]], []byte("\n")), slip.cause)
		}
	}
	return errors.New(cause)
}

type jsonReader struct {
	data       []byte
	dec        *jsontext.Decoder
	seen, line int
}

func (r *jsonReader) node() (*yaml.Node, error) {
	tok, err := r.dec.ReadToken()
	if err != nil {
		return nil, err
	}
	end := int(r.dec.InputOffset())
	r.line += bytes.Count(r.data[r.seen:end], []byte("\n"))
	r.seen = end
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: tok.String(), Line: r.line}
	switch tok.Kind() {
	case '"':
		n.Tag = "!!str"
		return n, nil
	case '{':
		n.Kind, n.Value = yaml.MappingNode, ""
	case '[':
		n.Kind, n.Value = yaml.SequenceNode, ""
	default:
		return n, nil
	}
	for k := r.dec.PeekKind(); k != '}' && k != ']'; k = r.dec.PeekKind() {
		child, err := r.node()
		if err != nil {
			return nil, err
		}
		n.Content = append(n.Content, child)
	}
	_, err = r.dec.ReadToken()
	return n, err
}

// Assignment turns "a.b=value" into a document. A value that is no YAML scalar,
// [list] or {map} is taken as text.
func Assignment(s string) (*yaml.Node, error) {
	key, value, ok := strings.Cut(s, "=")
	key = strings.TrimSpace(key)
	if !ok || key == "" {
		return nil, fmt.Errorf("want KEY=VALUE, such as budget.steps=50, found %q", s)
	}
	node, err := parseValue([]byte(value))
	plain := err == nil && node != nil && (strings.ContainsAny(text.Head(value, 1), `[{"'`) || node.Value == value)
	if !plain {
		node = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
	}
	return pair(key, node, 0), nil
}

func pair(key string, value *yaml.Node, line int) *yaml.Node {
	name := &yaml.Node{Kind: yaml.ScalarNode, Value: key, Line: line}
	return &yaml.Node{Kind: yaml.MappingNode, Line: line, Content: []*yaml.Node{name, value}}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func describe(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "a map"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case n.Tag == strayTag:
		return "a YAML tag"
	case isNull(n):
		return "nothing"
	}
	return fmt.Sprintf("%q", text.Head(n.Value, 40))
}
