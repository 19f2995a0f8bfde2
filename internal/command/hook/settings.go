package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// settingsFile is a client's settings as a syntax tree, so that every byte that is
// not ours stays as it is: the order of keys, spacing, numbers and comments. All
// three clients keep their hooks in this shape:
//
//	{"hooks": {EVENT: [{"matcher": REGEX, "hooks": [HANDLER]}]}}
type settingsFile struct {
	mark    string // a byte order mark, if the file has one
	root    hujson.Value
	newline string
	indent  string
}

type handler struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int64  `json:"timeout,omitempty"`
}

// group has no matcher, and so matches every tool.
type group struct {
	Handlers []handler `json:"hooks"`
}

type entry struct {
	event   string
	handler handler
}

func parseSettings(raw []byte, comments bool) (*settingsFile, error) {
	const byteOrderMark = "\ufeff"
	s := &settingsFile{newline: "\n", indent: "  "}
	if bytes.HasPrefix(raw, []byte(byteOrderMark)) {
		s.mark = byteOrderMark
	}
	data := text.Decode(raw)
	if len(s.mark)+len(data) != len(raw) {
		return nil, errors.New("it was saved as UTF-16; save it as UTF-8")
	}
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte("{}\n")
	}
	if bytes.Contains(data, []byte("\r\n")) {
		s.newline = "\r\n"
	}
	if match := regexp.MustCompile(`\n([ \t]+)"`).FindSubmatch(data); match != nil {
		s.indent = string(match[1])
	}

	var err error
	s.root, err = hujson.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("it is not valid JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	// The parser takes more than the clients do.
	for v := range s.root.All() {
		line := func() int { return 1 + bytes.Count(data[:v.EndOffset], []byte("\n")) }
		items := itemsOf(v)
		if len(items) > 0 && items[len(items)-1].AfterExtra != nil {
			return nil, fmt.Errorf("it is not valid JSON: line %d: a comma stands before the closing bracket", line())
		}
	}
	if !comments && !s.root.IsStandard() {
		return nil, errors.New("it is not valid JSON: it has a comment")
	}
	return s, s.checkShape()
}

// checkShape refuses settings in which there is no place for our entries.
func (s *settingsFile) checkShape() error {
	if s.root.Value.Kind() != '{' {
		return errors.New("it is not a JSON object")
	}
	hooks := member(&s.root, "hooks")
	if hooks != nil && hooks.Value.Kind() != '{' {
		return errors.New(`"hooks" is not an object`)
	}
	return nil
}

func (s *settingsFile) bytes() []byte { return append([]byte(s.mark), s.root.Pack()...) }

// replace makes wanted the only entries whose commands are ours. An entry that is
// there already keeps its place, since Codex trusts a hook by its place.
func (s *settingsFile) replace(ours func(command string) bool, wanted []entry) (changed bool, err error) {
	before := s.root.Pack()
	missing := slices.Clone(wanted)
	// keeps reports whether a handler of the event stays, and brings it up to date if it is ours.
	keeps := func(event string, v *hujson.Value) bool {
		var old handler
		plain := v.Clone()
		plain.Standardize()
		_ = json.Unmarshal(plain.Pack(), &old) // what does not fit is not ours to judge
		if !ours(old.Command) {
			return true
		}
		i := slices.IndexFunc(missing, func(e entry) bool { return e.event == event })
		if i < 0 {
			return false
		}
		if old != missing[i].handler {
			v.Value = layOut(s, missing[i].handler, handlerDepth).Value
		}
		missing = slices.Delete(missing, i, i+1)
		return true
	}
	// Whatever is left empty by the loss of our handlers goes with them.
	prune(&s.root, func(key string, hooks *hujson.Value) bool {
		return key != "hooks" || prune(hooks, func(event string, groups *hujson.Value) bool {
			return prune(groups, func(_ string, g *hujson.Value) bool {
				return prune(member(g, "hooks"), func(_ string, v *hujson.Value) bool { return keeps(event, v) })
			})
		})
	})
	for _, e := range missing {
		if err := s.add(e); err != nil {
			return false, err
		}
	}
	return !bytes.Equal(before, s.root.Pack()), nil
}

// How deep each part of the settings is indented.
const (
	hooksDepth   = 1
	eventDepth   = 2
	groupDepth   = 3
	handlerDepth = 5
)

func (s *settingsFile) add(e entry) error {
	if member(&s.root, "hooks") == nil {
		s.appendItem(&s.root, "hooks", hujson.Value{Value: &hujson.Object{}}, hooksDepth)
	}
	hooks := member(&s.root, "hooks")
	if member(hooks, e.event) == nil {
		s.appendItem(hooks, e.event, hujson.Value{Value: &hujson.Array{}}, eventDepth)
	}
	groups := member(hooks, e.event)
	if groups.Value.Kind() != '[' {
		return fmt.Errorf(`"hooks.%s" is not a list`, e.event)
	}
	s.appendItem(groups, "", layOut(s, group{[]handler{e.handler}}, groupDepth), groupDepth)
	return nil
}

// appendItem adds an item on a line of its own to an object or a list.
func (s *settingsFile) appendItem(parent *hujson.Value, key string, item hujson.Value, depth int) {
	lineStart := func(depth int) string { return s.newline + strings.Repeat(s.indent, depth) }
	// A comment before the closing bracket stays with the item that it followed.
	closing := closingOf(parent)
	comment := strings.TrimRight(string(*closing), " \t\r\n")
	space := string((*closing)[len(comment):])
	if len(itemsOf(parent)) == 0 {
		space = cmp.Or(space, lineStart(depth-1))
	}
	*closing = hujson.Extra(space)
	before := hujson.Extra(comment + lineStart(depth))
	switch p := parent.Value.(type) {
	case *hujson.Object:
		item.BeforeExtra = hujson.Extra(" ")
		p.Members = append(p.Members, hujson.ObjectMember{Name: hujson.Value{BeforeExtra: before, Value: hujson.String(key)}, Value: item})
	case *hujson.Array:
		item.BeforeExtra = before
		p.Elements = append(p.Elements, item)
	}
}

// layOut returns v as it is written at that depth.
func layOut[V handler | group](s *settingsFile, v V, depth int) hujson.Value {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent(strings.Repeat(s.indent, depth), s.indent)
	_ = enc.Encode(v) // handlers hold only strings and numbers
	parsed, _ := hujson.Parse(bytes.ReplaceAll(bytes.TrimSpace(out.Bytes()), []byte("\n"), []byte(s.newline)))
	return parsed
}

// prune removes from an object or a list the items that keep refuses, but not the
// comments before them. It returns false if that left it empty.
func prune(parent *hujson.Value, keep func(key string, item *hujson.Value) bool) bool {
	for i, item := range slices.Backward(itemsOf(parent)) {
		object, isObject := parent.Value.(*hujson.Object)
		key, before := "", item.BeforeExtra
		if isObject {
			key, before = keyOf(object.Members[i]), object.Members[i].Name.BeforeExtra
		}
		if keep(key, item) {
			continue
		}
		next := closingOf(parent)
		if isObject {
			object.Members = slices.Delete(object.Members, i, i+1)
			if i < len(object.Members) {
				next = &object.Members[i].Name.BeforeExtra
			}
		} else {
			list := parent.Value.(*hujson.Array)
			list.Elements = slices.Delete(list.Elements, i, i+1)
			if i < len(list.Elements) {
				next = &list.Elements[i].BeforeExtra
			}
		}
		*next = afterComment(before, *next)
		left := itemsOf(parent)
		if len(left) == 0 {
			*next = afterComment(*next, nil)
			return false
		}
		if last := left[len(left)-1]; last.AfterExtra != nil {
			// It would be written with the comma that followed it.
			*next = slices.Concat(last.AfterExtra, *next)
			last.AfterExtra = nil
		}
	}
	return true
}

// afterComment returns the comment in extra, if it holds one, and then rest.
func afterComment(extra, rest hujson.Extra) hujson.Extra {
	comment := bytes.TrimRight(extra, " \t\r\n")
	if len(comment) == 0 {
		return rest
	}
	if !bytes.HasPrefix(bytes.TrimLeft(rest, " \t\r"), []byte("\n")) {
		comment = extra // with the line break that ends it
	}
	return slices.Concat(comment, rest)
}

// itemsOf returns the values in an object or a list, and none for anything else.
func itemsOf(parent *hujson.Value) (items []*hujson.Value) {
	if parent == nil {
		return nil
	}
	switch p := parent.Value.(type) {
	case *hujson.Object:
		for i := range p.Members {
			items = append(items, &p.Members[i].Value)
		}
	case *hujson.Array:
		for i := range p.Elements {
			items = append(items, &p.Elements[i])
		}
	}
	return items
}

// closingOf returns what stands before the closing bracket of an object or a list.
func closingOf(parent *hujson.Value) *hujson.Extra {
	if object, ok := parent.Value.(*hujson.Object); ok {
		return &object.AfterExtra
	}
	return &parent.Value.(*hujson.Array).AfterExtra
}

// member returns the value of a key, or nil. Of two, the last counts, as it does
// for the clients.
func member(parent *hujson.Value, key string) *hujson.Value {
	if object, ok := parent.Value.(*hujson.Object); ok {
		for i, m := range slices.Backward(object.Members) {
			if keyOf(m) == key {
				return &object.Members[i].Value
			}
		}
	}
	return nil
}

func keyOf(m hujson.ObjectMember) string { return m.Name.Value.(hujson.Literal).String() }
