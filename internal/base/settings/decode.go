package settings

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Problem is a setting that was repaired, ignored or refused.
type Problem struct {
	Key     string
	Line    int // 0 if unknown
	Message string
}

func (p Problem) Error() string {
	s := text.Line(p.Key) + ": " + p.Message
	if p.Line > 0 {
		return fmt.Sprintf("line %d: %s", p.Line, s)
	}
	return s
}

// Decode reads doc onto *into, leaving what doc does not mention. A bad value
// becomes its default, with a warning, unless its field is strict or exact: the
// error is then a [Problem].
func Decode[T any](doc *yaml.Node, into *T, defaults T) ([]Problem, error) {
	var d decoder
	d.value(doc, reflect.ValueOf(into).Elem(), place{fallback: reflect.ValueOf(defaults), line: doc.Line})
	return d.warnings, d.err
}

// List reads a file that holds a list of blocks, however it was saved. Every fault
// in it is an error, and a null leaves its field unset.
func List[T any](data []byte) (list []T, err error) {
	doc, err := parseFile(data)
	if doc == nil {
		return nil, err
	}
	if doc.Kind != yaml.SequenceNode {
		return nil, fmt.Errorf("line %d: want a list, found %s", doc.Line, describe(doc))
	}
	d := decoder{skipsNulls: true}
	d.value(doc, reflect.ValueOf(&list).Elem(), place{strict: true})
	return list, d.err
}

type decoder struct {
	skipsNulls bool
	warnings   []Problem
	err        error
}

// place is where in the document a value stands, and what holds there.
type place struct {
	field
	path          string
	line          int
	strict, exact bool // a strict place is exact too
	fallback      reflect.Value
	around        []field // those of the block that holds the field
}

// below returns the place of one of p's keys.
func (p place) below(f field, line int) place {
	p.field = f
	p.path = strings.TrimPrefix(p.path+"."+f.key, ".")
	p.line = line
	p.strict = f.is("strict") || p.strict && !f.is("lenient")
	p.exact = p.strict || f.is("exact") || p.exact && !f.is("lenient")
	return p
}

// report refuses the document, or else warns and says what was done instead.
func (d *decoder) report(at place, refuse bool, cause, instead string) {
	switch {
	case !refuse:
		d.warnings = append(d.warnings, Problem{at.path, at.line, cause + "; " + instead})
	case d.err == nil:
		d.err = Problem{at.path, at.line, cause}
	}
}

func (d *decoder) value(n *yaml.Node, v reflect.Value, at place) {
	n = unalias(n)
	switch {
	case d.skipsNulls && isNull(n):
	case v.Kind() == reflect.Slice && v.Type() != rawType:
		items := itemsOf(n)
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		at.fallback = reflect.Zero(v.Type().Elem())
		for i, item := range items {
			d.value(item, v.Index(i), at.below(field{key: strconv.Itoa(i)}, item.Line))
		}
	case v.Kind() != reflect.Struct && v.Kind() != reflect.Map:
		d.scalar(n, v, at)
	case v.Kind() == reflect.Struct && n.Kind == yaml.ScalarNode && !isNull(n) && fieldsOf(v.Type())[0].is("short"):
		d.block(pair(fieldsOf(v.Type())[0].key, n, dotted), v, at)
	case isNull(n) && at.exact: // a block whose keys are all commented out
	case n.Kind != yaml.MappingNode:
		d.report(at, at.exact, "want a map, found "+describe(n), "using its defaults")
		v.SetZero()
	case v.Kind() == reflect.Map:
		d.dictionary(n, v, at)
	default:
		d.block(n, v, at)
	}
}

func (d *decoder) block(n *yaml.Node, v reflect.Value, at place) {
	fields := fieldsOf(v.Type())
	var plain []entry
	for _, e := range d.entries(n, at, 0, fields...) {
		e = e.undotted()
		i := slices.IndexFunc(fields, func(f field) bool { return f.is("under") && f.get("under") == e.key })
		if i < 0 {
			plain = append(plain, e)
			continue
		}
		under := at.below(field{key: e.key}, e.line)
		if e.value.Kind != yaml.MappingNode {
			d.report(under, false, "want a map, found "+describe(e.value), "ignored")
			continue
		}
		for _, inner := range d.entries(e.value, under, 0) {
			d.member(inner.undotted(), fields[i:i+1], v, under)
		}
	}
	// These go last, so that the plain spelling wins over one under another key.
	for _, e := range plain {
		d.member(e, fields, v, at)
	}
}

func (d *decoder) member(e entry, fields []field, v reflect.Value, at place) {
	i := slices.IndexFunc(fields, func(f field) bool { return f.key == e.key })
	if i < 0 {
		cause, isSlip := unknownKey(e, fields, at)
		d.report(at.below(field{key: e.key}, e.line), at.strict || isSlip, cause, "ignored")
		return
	}
	at = at.below(fields[i], e.line)
	at.around = fields
	at.fallback = at.fallback.FieldByIndex(at.index)
	if i+1 < len(fields) && fields[i+1].is("lists") {
		d.twins(e.value, v.FieldByIndex(at.index), v.FieldByIndex(fields[i+1].index), at)
	} else {
		d.value(e.value, v.FieldByIndex(at.index), at)
	}
}

// twins reads a key that has two fields. The first takes a lone value, and the next, which
// has the tag lists=KEY, a list. Twins that are maps share out their entries in that way.
func (d *decoder) twins(n *yaml.Node, lone, lists reflect.Value, at place) {
	switch {
	case lone.Kind() == reflect.Map && n.Kind == yaml.MappingNode:
		for _, e := range d.entries(n, at, 0) {
			into := lists
			if e.value.Kind == yaml.ScalarNode {
				into = lone
			}
			d.dictionary(pair(e.key, e.value, e.line), into, at)
		}
	case lone.Kind() == reflect.Map || n.Kind == yaml.ScalarNode:
		d.value(n, lone, at)
	default:
		d.value(n, lists, at)
	}
}

func (d *decoder) dictionary(n *yaml.Node, v reflect.Value, at place) {
	merged, elem := cloneMap(v), v.Type().Elem()
	at.around = nil
	at.fallback = reflect.Zero(elem)
	for _, e := range d.entries(n, at, 0) {
		if n.Line == dotted && elem.Kind() == reflect.Struct {
			e = splitName(e, fieldsOf(elem))
		}
		change(merged, reflect.ValueOf(e.key), func(item reflect.Value) { d.value(e.value, item, at.below(field{key: e.key}, e.line)) })
	}
	v.Set(merged)
}

// splitName parts the rest of a dotted key into a name, which may hold dots
// itself ("gpt-4.1"), and the key of one of fields.
func splitName(e entry, fields []field) entry {
	parts := strings.Split(e.key, ".")
	for i := 1; i < len(parts); i++ {
		known := slices.ContainsFunc(fields, func(f field) bool { return f.key == parts[i] })
		if known || i == len(parts)-1 && e.value.Kind != yaml.MappingNode {
			return entry{strings.Join(parts[:i], "."), e.line, pair(strings.Join(parts[i:], "."), e.value, dotted)}
		}
	}
	return e
}

type entry struct {
	key   string
	line  int
	value *yaml.Node // never an alias
}

// dotted is the line of a map that stands for the rest of a dotted key.
const dotted = -1

// undotted turns "a.b: v" into "a: {b: v}".
func (e entry) undotted() entry {
	if head, rest, ok := strings.Cut(e.key, "."); ok {
		return entry{head, e.line, pair(rest, e.value, dotted)}
	}
	return e
}

// entries lists a map's keys, those merged in with << first. A block gives its fields.
func (d *decoder) entries(n *yaml.Node, at place, depth int, fields ...field) []entry {
	const maxMergeDepth, maxMerged = 3, 1000 // anchors can refer to themselves
	var merged, own []entry
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := n.Content[i], unalias(n.Content[i+1])
		e := entry{key.Value, key.Line, value}
		if e.line == dotted {
			e.line = at.line
		}
		if key.Tag == "!!merge" && depth < maxMergeDepth && len(merged) < maxMerged {
			// Of several maps, the first wins.
			for _, source := range slices.Backward(itemsOf(value)) {
				source = unalias(source)
				if source.Kind == yaml.MappingNode && len(merged) < maxMerged {
					merged = append(merged, d.entries(source, at, depth+1)...)
				}
			}
			continue
		}
		if first := slices.IndexFunc(own, func(o entry) bool { return o.key == e.key }); first >= 0 {
			cause, isSlip := "the key stands twice", !at.strict && isStrict(fields, e.key)
			if isSlip {
				cause += fmt.Sprintf("%sjoin it with the one on line %d, or remove one", neverIgnored, own[first].line)
			}
			d.report(at.below(field{key: e.key}, e.line), at.strict || isSlip, cause, "the later value wins")
		}
		own = append(own, e)
	}
	return append(merged, own...)
}

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
