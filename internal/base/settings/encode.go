package settings

import (
	"bytes"
	"errors"
	"io"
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

// WriteYAML writes what [JSON] does with all, in YAML.
func WriteYAML[T any](w io.Writer, v T) error {
	doc, err := parseValue(JSON(v, true))
	if err != nil {
		return err
	}
	enc := yaml.NewEncoder(w)
	enc.SetIndent(2)
	return errors.Join(enc.Encode(doc), enc.Close())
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
		return strconv.AppendInt(b, max(v.Int(), int64(f.minimum())), 10)
	case reflect.Float64:
		return strconv.AppendFloat(b, max(v.Float(), 0), 'f', -1, 64)
	case reflect.Slice:
		b = append(b, '[')
		for _, item := range v.Seq2() {
			b = append(appendValue(b, item, field{}, false), ',')
		}
		return closeWith(b, ']')
	case reflect.Map:
		return closeWith(appendEntries(append(b, '{'), v), '}')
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

// appendTwin adds the entries of a map to the member that b ends with, which is its twin.
func appendTwin(b []byte, lists reflect.Value) []byte {
	b = bytes.TrimSuffix(b, []byte("},"))
	if !bytes.HasSuffix(b, []byte("{")) {
		b = append(b, ',')
	}
	return append(closeWith(appendEntries(b, lists), '}'), ',')
}

func appendEntries(b []byte, m reflect.Value) []byte {
	for _, key := range slices.SortedFunc(m.Seq(), func(x, y reflect.Value) int { return strings.Compare(x.String(), y.String()) }) {
		b = appendMember(b, field{key: key.String()}, m.MapIndex(key), false)
	}
	return b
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
