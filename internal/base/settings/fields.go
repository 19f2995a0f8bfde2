package settings

import (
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
	key           string
	index         []int
	typ           reflect.Type
	strict, exact bool
	none          bool
	lenient       bool
	short         bool
	twin          bool
	under         string
	bounded       bool // it has a minimum
	minimum       int
	choices       []string
}

// storesZero reports whether a file's 0 is kept as -1.
func (f field) storesZero() bool { return f.bounded && f.minimum == 0 }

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
	f := field{index: sf.Index, typ: sf.Type}
	f.key, _, _ = strings.Cut(sf.Tag.Get("json"), ",")
	for tag := range strings.SplitSeq(sf.Tag.Get("settings")+","+sf.Tag.Get("jsonschema"), ",") {
		switch name, value, _ := strings.Cut(tag, "="); name {
		case "strict":
			f.strict = true
		case "exact":
			f.exact = true
		case "lenient":
			f.lenient = true
		case "none":
			f.none = true
		case "short":
			f.short = true
		case "lists":
			f.key = value
			f.twin = true
		case "under":
			f.under = value
		case "minimum":
			f.bounded = true
			f.minimum, _ = strconv.Atoi(value)
		case "enum":
			f.choices = append(f.choices, value)
		}
	}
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
			entry := entryOf(merged, key)
			overlay(entry, value)
			merged.SetMapIndex(key, entry)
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

// entryOf returns a settable copy of m[key].
func entryOf(m, key reflect.Value) reflect.Value {
	entry := reflect.New(m.Type().Elem()).Elem()
	if old := m.MapIndex(key); old.IsValid() {
		entry.Set(old)
	}
	return entry
}
