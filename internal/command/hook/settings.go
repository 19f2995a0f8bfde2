package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

// settingsFile is the text of a client's settings. It is edited in place, so that every
// byte that is not ours stays as it is: the order of keys, spacing, numbers and comments.
// All three clients keep their hooks in this shape:
//
//	{"hooks": {EVENT: [{"matcher": REGEX, "hooks": [HANDLER]}]}}
type settingsFile struct {
	text            string
	newline, indent string
}

type handler struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int64  `json:"timeout,omitempty"`
}

const space = " \t\r\n"

// edited returns settings in which our only handlers are those that are wanted, by their events.
func (in Installation) edited(old []byte, wanted map[string]handler) ([]byte, error) {
	if bytes.HasPrefix(old, []byte("\xff\xfe")) || bytes.HasPrefix(old, []byte("\xfe\xff")) {
		return nil, errors.New("it was saved as UTF-16; save it as UTF-8")
	}
	if len(wanted) > 0 && !utf8.ValidString(in.command()) {
		return nil, errors.New("it cannot hold a path or a flag that is not UTF-8")
	}
	s := &settingsFile{text: strings.TrimPrefix(string(old), "\ufeff"), newline: "\n", indent: "  "}
	byteOrderMark := old[:len(old)-len(s.text)]
	if strings.Trim(s.text, space) == "" && len(wanted) == 0 {
		return old, nil
	} else if strings.Trim(s.text, space) == "" {
		s.text = "{}\n"
	}
	if strings.Contains(s.text, "\r\n") {
		s.newline = "\r\n"
	}
	if match := regexp.MustCompile(`\n([ \t]+)"`).FindStringSubmatch(s.text); match != nil {
		s.indent = match[1]
	}
	// An edit moves all that follows it, so the text is parsed again after each.
	for before := ""; before != s.text; {
		before = s.text
		root, err := s.parse(in.Client.comments)
		if err != nil {
			return nil, fmt.Errorf("it is not valid JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
		}
		if err := s.editOnce(root, in.owns, maps.Clone(wanted)); err != nil {
			return nil, err
		}
	}
	return slices.Concat(byteOrderMark, []byte(s.text)), nil
}

// parse refuses what the parser takes and the clients do not.
func (s *settingsFile) parse(comments bool) (*node, error) {
	root, err := hujson.Parse([]byte(s.text))
	if err != nil {
		return nil, err
	}
	for v := range root.All() {
		if items := (&node{Value: v}).items(); len(items) > 0 && items[len(items)-1].AfterExtra != nil {
			return nil, fmt.Errorf("line %d: a comma stands before the closing bracket", 1+strings.Count(s.text[:v.EndOffset], "\n"))
		}
	}
	if !comments && !root.IsStandard() {
		return nil, errors.New("it has a comment")
	}
	return &node{Value: &root}, nil
}

// editOnce makes the first edit that is needed, if any is. An entry that is there already
// keeps its place, since Codex trusts a hook by its place.
func (s *settingsFile) editOnce(root *node, ours func(command string) bool, missing map[string]handler) error {
	hooks := root.member("hooks")
	for _, event := range hooks.items() {
		for _, group := range event.items() {
			for _, found := range group.member("hooks").items() {
				var old handler
				plain, _ := hujson.Standardize([]byte(s.text[found.StartOffset:found.EndOffset]))
				_ = json.Unmarshal(plain, &old) // what does not fit is not ours to judge
				switch now, isWanted := missing[event.key]; {
				case !ours(old.Command):
				case !isWanted:
					s.remove(found)
					return nil
				case old != now:
					s.splice(found.StartOffset, found.EndOffset, layOut(s, now, found.depth))
					return nil
				default:
					delete(missing, event.key)
				}
			}
		}
	}
	if root.kind() != '{' {
		return errors.New("it is not a JSON object")
	}
	if len(missing) == 0 {
		return nil
	}
	event := slices.Min(slices.Collect(maps.Keys(missing)))
	switch groups := hooks.member(event); {
	case hooks == nil:
		s.add(root, `"hooks": {}`)
	case hooks.kind() != '{':
		return errors.New(`"hooks" is not an object`)
	case groups == nil:
		s.add(hooks, fmt.Sprintf("%q: []", event))
	case groups.kind() != '[':
		return fmt.Errorf(`"hooks.%s" is not a list`, event)
	default:
		// A group without a matcher matches every tool.
		s.add(groups, layOut(s, map[string][]handler{"hooks": {missing[event]}}, groups.depth+1))
	}
	return nil
}

func (s *settingsFile) splice(from, to int, with string) { s.text = s.text[:from] + with + s.text[to:] }

func (s *settingsFile) lineStart(depth int) string {
	return s.newline + strings.Repeat(s.indent, depth)
}

// layOut returns v as it is written at that depth.
func layOut[V handler | map[string][]handler](s *settingsFile, v V, depth int) string {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", s.indent)
	_ = enc.Encode(v) // handlers hold only strings and numbers
	return strings.ReplaceAll(strings.TrimSpace(out.String()), "\n", s.lineStart(depth))
}

// add puts an item on a line of its own at the end of an object or a list.
func (s *settingsFile) add(parent *node, item string) {
	items := parent.items()
	closing := parent.EndOffset - 1
	end := len(strings.TrimRight(s.text[:closing], space))
	if len(items) == 0 && end == closing {
		item += s.lineStart(parent.depth)
	}
	s.splice(end, end, s.lineStart(parent.depth+1)+item)
	if len(items) > 0 {
		comma := items[len(items)-1].EndOffset
		s.splice(comma, comma, ",")
	}
}

// remove takes out a handler, and whatever that would leave empty, but no comment around them.
func (s *settingsFile) remove(n *node) {
	const groupDepth = 3
	for n.depth > 1 && (len(n.parent.items()) == 1 || n.parent.depth == groupDepth) {
		n = n.parent
	}
	siblings := n.parent.items()
	before := strings.TrimRight(s.text[:n.start], space)
	after := s.text[n.EndOffset:]
	gapStart := n.parent.StartOffset + 1
	if n.index > 0 {
		gapStart = siblings[n.index-1].EndOffset
	}
	if n.index+1 < len(siblings) {
		comma := len(n.AfterExtra)
		after = after[:comma] + after[comma+1:]
	} else if n.index > 0 {
		comma := gapStart + len(siblings[n.index-1].AfterExtra)
		before = before[:comma] + before[comma+1:]
	}
	switch {
	case len(siblings) == 1 && len(before) == gapStart:
		after = strings.TrimLeft(after, space)
	case strings.Contains(s.text[gapStart:n.start], "//") && !strings.HasPrefix(after, s.newline):
		before += s.newline // It ends the comment.
	}
	s.text = before + after
}

// node is a value with its place in the settings.
type node struct {
	*hujson.Value
	parent       *node
	key          string
	start        int // of its key, if it has one
	index, depth int
}

func (n *node) kind() hujson.Kind { return n.Value.Value.Kind() }

// items returns the values in an object or a list, and none for anything else.
func (n *node) items() (items []*node) {
	if n == nil {
		return nil
	}
	switch v := n.Value.Value.(type) {
	case *hujson.Object:
		for i, m := range v.Members {
			items = append(items, &node{&m.Value, n, m.Name.Value.(hujson.Literal).String(), m.Name.StartOffset, i, n.depth + 1})
		}
	case *hujson.Array:
		for i, e := range v.Elements {
			items = append(items, &node{&e, n, "", e.StartOffset, i, n.depth + 1})
		}
	}
	return items
}

// member returns the value of a key, or nil. Of two, the last counts, as it does for the clients.
func (n *node) member(key string) *node {
	for _, item := range slices.Backward(n.items()) {
		if item.key == key {
			return item
		}
	}
	return nil
}
