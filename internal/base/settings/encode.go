package settings

import (
	"bytes"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// JSON writes what is set in v, as a file would spell it. With all, text and
// lists that are not set are written too, empty.
func JSON[T any](v T, all bool) []byte { return appendValue(nil, reflect.ValueOf(v), field{}, all) }

// YAML is [JSON] in YAML.
func YAML[T any](v T, all bool) ([]byte, error) {
	doc, err := parseValue(JSON(v, all))
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	if err := enc.Encode(doc); err != nil {
		return nil, err
	}
	err = enc.Close()
	return out.Bytes(), err
}

func appendValue(b []byte, v reflect.Value, f field, all bool) []byte {
	switch {
	case v.Type() == rawType:
		return append(b, v.Bytes()...)
	case v.Type() == durationType:
		return appendText(b, time.Duration(max(v.Int(), 0)).String())
	}
	switch v.Kind() {
	case reflect.Pointer:
		return appendValue(b, v.Elem(), f, all)
	case reflect.Bool:
		return strconv.AppendBool(b, v.Bool())
	case reflect.Int:
		return strconv.AppendInt(b, max(v.Int(), int64(f.minimum)), 10)
	case reflect.Float64:
		return strconv.AppendFloat(b, max(v.Float(), 0), 'f', -1, 64)
	case reflect.Slice:
		b = append(b, '[')
		for _, item := range v.Seq2() {
			b = append(appendValue(b, item, field{}, false), ',')
		}
		return closeWith(b, ']')
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(x, y reflect.Value) int { return strings.Compare(x.String(), y.String()) })
		b = append(b, '{')
		for _, key := range keys {
			b = appendMember(b, field{key: key.String()}, v.MapIndex(key), false)
		}
		return closeWith(b, '}')
	case reflect.Struct:
		return appendBlock(b, v, all)
	default:
		return appendText(b, v.String())
	}
}

func appendBlock(b []byte, v reflect.Value, all bool) []byte {
	b = append(b, '{')
	written := ""
	for _, f := range fieldsOf(v.Type()) {
		member := v.FieldByIndex(f.index)
		// A number or switch that is not set has no spelling.
		spellable := !member.CanInt() && !member.CanFloat() && member.Kind() != reflect.Pointer
		switch {
		case f.key == written && member.Kind() == reflect.Map:
			b = appendTwin(b, member)
		case !member.IsZero() || all && spellable:
			b = appendMember(b, f, member, all)
			written = f.key
		}
	}
	return closeWith(b, '}')
}

func appendMember(b []byte, f field, v reflect.Value, all bool) []byte {
	return append(appendValue(append(appendText(b, f.key), ':'), v, f, all), ',')
}

func closeWith(b []byte, c byte) []byte { return append(bytes.TrimSuffix(b, []byte(",")), c) }

func appendText(b []byte, s string) []byte {
	// The only error is for invalid UTF-8, which has been replaced by then.
	b, _ = jsontext.AppendQuote(b, s)
	return b
}
