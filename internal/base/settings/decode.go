package settings

import (
	"cmp"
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
	d.list(doc, reflect.ValueOf(&list).Elem(), place{field: field{strict: true}})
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
	path     string
	line     int
	fallback reflect.Value
	around   []field // those of the block that holds the field
}

func (p place) below(f field, line int, fallback reflect.Value) place {
	if !f.lenient {
		f.strict, f.exact = f.strict || p.strict, f.exact || p.exact
	}
	return place{f, strings.TrimPrefix(p.path+"."+f.key, "."), line, fallback, p.around}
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
	case v.Kind() == reflect.Slice && (v.Type().Elem().Kind() == reflect.Struct || v.Type().Elem() == rawType):
		d.list(n, v, at)
	case v.Kind() != reflect.Struct && v.Kind() != reflect.Map:
		d.scalar(n, v, at)
	case v.Kind() == reflect.Struct && n.Kind == yaml.ScalarNode && !isNull(n) && fieldsOf(v.Type())[0].short:
		d.block(pair(fieldsOf(v.Type())[0].key, n, dotted), v, at)
	case isNull(n) && (at.strict || at.exact): // a block whose keys are all commented out
	case n.Kind != yaml.MappingNode:
		d.report(at, at.strict || at.exact, "want a map, found "+describe(n), "using its defaults")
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
		if i := slices.IndexFunc(fields, func(f field) bool { return f.under == e.key && f.under != "" }); i >= 0 {
			d.nested(unalias(e.value), fields[i], v, at.below(field{key: e.key}, e.line, at.fallback))
		} else {
			plain = append(plain, e)
		}
	}
	// These go last, so that the plain spelling wins over one under another key.
	for _, e := range plain {
		d.member(e, fields, v, at)
	}
}

func (d *decoder) list(n *yaml.Node, v reflect.Value, at place) {
	items := itemsOf(n)
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		d.value(item, v.Index(i), at.below(field{key: strconv.Itoa(i)}, item.Line, reflect.Zero(v.Type().Elem())))
	}
}

// nested reads the map that f may also stand under.
func (d *decoder) nested(n *yaml.Node, f field, v reflect.Value, at place) {
	if n.Kind != yaml.MappingNode {
		d.report(at, false, "want a map, found "+describe(n), "ignored")
		return
	}
	for _, e := range d.entries(n, at, 0) {
		d.member(e.undotted(), []field{f}, v, at)
	}
}

func (d *decoder) member(e entry, fields []field, v reflect.Value, at place) {
	for i, f := range fields {
		if f.key != e.key {
			continue
		}
		at.around = fields
		at = at.below(f, e.line, at.fallback.FieldByIndex(f.index))
		if i+1 < len(fields) && fields[i+1].twin {
			d.twins(e.value, v.FieldByIndex(f.index), v.FieldByIndex(fields[i+1].index), at)
		} else {
			d.value(e.value, v.FieldByIndex(f.index), at)
		}
		return
	}
	meant := meantForSafety(e, fields, at.around)
	cause := fmt.Sprintf("unknown key (the nearest known one is %s)", cmp.Or(meant, nearest(e.key, keysOf(fields))))
	d.report(at.below(field{key: e.key}, e.line, at.fallback), at.strict || meant != "", cause, "ignored")
}

func (d *decoder) dictionary(n *yaml.Node, v reflect.Value, at place) {
	merged, elem := cloneMap(v), v.Type().Elem()
	at.around = nil
	for _, e := range d.entries(n, at, 0) {
		if n.Line == dotted && elem.Kind() == reflect.Struct {
			e = splitName(e, fieldsOf(elem))
		}
		key := reflect.ValueOf(e.key)
		item := entryOf(merged, key)
		d.value(e.value, item, at.below(field{key: e.key}, e.line, reflect.Zero(elem)))
		merged.SetMapIndex(key, item)
	}
	v.Set(merged)
}

// splitName parts the rest of a dotted key into a name, which may hold dots
// itself ("gpt-4.1"), and the key of one of fields.
func splitName(e entry, fields []field) entry {
	parts := strings.Split(e.key, ".")
	for i := 1; i < len(parts); i++ {
		known := slices.ContainsFunc(fields, func(f field) bool { return f.key == parts[i] })
		if known || i == len(parts)-1 && unalias(e.value).Kind != yaml.MappingNode {
			return entry{strings.Join(parts[:i], "."), e.line, pair(strings.Join(parts[i:], "."), e.value, dotted)}
		}
	}
	return e
}

type entry struct {
	key   string
	line  int
	value *yaml.Node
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
		if slices.ContainsFunc(own, func(o entry) bool { return o.key == e.key }) {
			d.report(at.below(field{key: e.key}, e.line, at.fallback), at.strict || isStrict(fields, e.key), "the key stands twice", "the later value wins")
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
