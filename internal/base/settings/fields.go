package settings

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"
)

var (
	durationType = reflect.TypeFor[time.Duration]()
	rawType      = reflect.TypeFor[json.RawMessage]()
)

// field is what the tags say about one key.
type field struct {
	key   string
	index []int
	typ   reflect.Type
	// tags holds the values of each word in the settings and jsonschema tags.
	tags map[string][]string
}

func (f field) is(tag string) bool { return f.tags[tag] != nil }

func (f field) get(tag string) string { return strings.Join(f.tags[tag], "") }

// minimum is 0 if the field names none.
func (f field) minimum() int {
	n, _ := strconv.Atoi(f.get("minimum"))
	return n
}

var fieldCache sync.Map // reflect.Type to []field

func fieldsOf(t reflect.Type) []field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field)
	}
	var fields []field
	for sf := range t.Fields() {
		switch {
		case !sf.IsExported():
		case sf.Tag.Get("settings") == "inline":
			for _, f := range fieldsOf(sf.Type) {
				f.index = append([]int{sf.Index[0]}, f.index...)
				fields = append(fields, f)
			}
		default:
			fields = append(fields, newField(sf))
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func newField(sf reflect.StructField) field {
	f := field{index: sf.Index, typ: sf.Type, tags: map[string][]string{}}
	for tag := range strings.SplitSeq(sf.Tag.Get("settings")+","+sf.Tag.Get("jsonschema"), ",") {
		name, value, _ := strings.Cut(tag, "=")
		f.tags[name] = append(f.tags[name], value)
	}
	f.key, _, _ = strings.Cut(cmp.Or(f.get("lists"), sf.Tag.Get("json")), ",")
	return f
}

// Overlay sets in *base whatever is set in top. Maps are merged key by key, into
// a copy, and pointers are not shared.
func Overlay[T any](base *T, top T) {
	overlay(reflect.ValueOf(base).Elem(), reflect.ValueOf(&top).Elem())
}

func overlay(base, top reflect.Value) {
	switch {
	case top.IsZero():
	case top.Kind() == reflect.Struct:
		for _, f := range fieldsOf(top.Type()) {
			overlay(base.FieldByIndex(f.index), top.FieldByIndex(f.index))
		}
	case top.Kind() == reflect.Map:
		merged := cloneMap(base)
		for key, value := range top.Seq2() {
			change(merged, key, func(entry reflect.Value) { overlay(entry, value) })
		}
		base.Set(merged)
	case top.Kind() == reflect.Pointer:
		base.Set(reflect.New(top.Type().Elem()))
		base.Elem().Set(top.Elem())
	default:
		base.Set(top)
	}
}

func cloneMap(m reflect.Value) reflect.Value {
	clone := reflect.MakeMap(m.Type())
	for key, value := range m.Seq2() {
		clone.SetMapIndex(key, value)
	}
	return clone
}

// change has set work on a copy of m[key], which then takes its place.
func change(m, key reflect.Value, set func(reflect.Value)) {
	entry := reflect.New(m.Type().Elem()).Elem()
	if old := m.MapIndex(key); old.IsValid() {
		entry.Set(old)
	}
	set(entry)
	m.SetMapIndex(key, entry)
}
