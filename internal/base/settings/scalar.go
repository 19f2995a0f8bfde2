package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// scalar reads anything that is not a block, a dictionary or a list.
func (d *decoder) scalar(n *yaml.Node, v reflect.Value, at place) {
	err := read(n, v, at.field)
	if err == nil {
		return
	}
	v.Set(at.fallback)
	if errors.Is(err, errBelow) && at.minimum() > 0 {
		v.SetInt(int64(at.minimum()))
	}
	instead := "ignored"
	if !v.IsZero() {
		instead = "using " + string(appendValue(nil, v, at.field, false))
	}
	d.report(at, at.exact, fmt.Sprintf("want %v, found %s", err, describe(n)), instead)
}

var errBelow = errors.New("or more")

// read sets v from n. Its error completes the sentence "want ...".
func read(n *yaml.Node, v reflect.Value, f field) error {
	word := strings.TrimSpace(n.Value)
	switch {
	case v.Type() == rawType:
		return readJSON(n, v)
	case v.Type() == durationType:
		d, err := time.ParseDuration(word)
		if err != nil || d < 0 {
			return errors.New("a duration such as 90s or 10m")
		}
		v.SetInt(storedAs(int64(d), f))
	case v.Kind() == reflect.Pointer:
		target := reflect.New(v.Type().Elem())
		if err := read(n, target.Elem(), f); err != nil {
			return err
		}
		v.Set(target)
	case v.Kind() == reflect.Bool:
		i := slices.Index([]string{"true", "yes", "on", "false", "no", "off"}, strings.ToLower(word))
		if i < 0 {
			return errors.New("true or false")
		}
		v.SetBool(i < 3)
	case v.Kind() == reflect.Int || v.Kind() == reflect.Float64:
		return readNumber(word, v, f)
	case f.is("enum"):
		choices := f.tags["enum"]
		i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, word) })
		if i < 0 {
			return errors.New(strings.TrimSuffix(strings.Join(choices, " or "), " or "))
		}
		v.SetString(choices[i])
	case n.Tag == strayTag:
		return errors.New(`quotes around text that starts with "!"`)
	case n.Kind != yaml.ScalarNode || isNull(n):
		return errors.New("text")
	default:
		v.SetString(n.Value)
	}
	return nil
}

func storedAs[N int64 | float64](n N, f field) N {
	switch {
	case n == 0 && f.is("none"):
		return -2
	case n == 0 && f.get("minimum") == "0":
		return -1
	}
	return n
}

func readNumber(word string, v reflect.Value, f field) error {
	x, err := strconv.ParseFloat(strings.ReplaceAll(word, "_", ""), 64)
	finite := err == nil && !math.IsNaN(x) && !math.IsInf(x, 0)
	switch {
	case v.CanInt() && (!finite || x != math.Trunc(x)):
		return errors.New("a whole number")
	case !finite:
		return errors.New("a number")
	case x < float64(f.minimum()):
		return fmt.Errorf("%d %w", f.minimum(), errBelow)
	case v.CanInt():
		// The cap leaves room for the sums that guards make of their settings.
		v.SetInt(storedAs(int64(min(x, math.MaxInt>>10)), f))
	default:
		v.SetFloat(storedAs(x, f))
	}
	return nil
}

// itemsOf takes a lone value for a list of one, and nothing for an empty list.
func itemsOf(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.SequenceNode || isNull(n) {
		return n.Content
	}
	return []*yaml.Node{n}
}

func readJSON(n *yaml.Node, v reflect.Value) error {
	// The library refuses aliases without end, and keys that stand twice.
	if n.Decode(new(any)) == nil {
		if raw := appendJSON(nil, n); json.Valid(raw) {
			v.SetBytes(raw)
			return nil
		}
	}
	return errors.New("a JSON value")
}

// appendJSON keeps the order of keys and the digits of numbers. For a value that
// JSON lacks, such as .nan, the result is not valid.
func appendJSON(b []byte, n *yaml.Node) []byte {
	n = unalias(n)
	switch tag := n.ShortTag(); {
	case n.Kind == yaml.SequenceNode:
		b = append(b, '[')
		for _, item := range n.Content {
			b = append(appendJSON(b, item), ',')
		}
		return closeWith(b, ']')
	case n.Kind == yaml.MappingNode:
		b = append(b, '{')
		entries := new(decoder).entries(n, place{}, 0)
		for i, e := range entries {
			if !slices.ContainsFunc(entries[i+1:], func(later entry) bool { return later.key == e.key }) {
				b = append(appendJSON(append(appendText(b, e.key), ':'), e.value), ',')
			}
		}
		return closeWith(b, '}')
	case !slices.Contains([]string{"!!null", "!!bool", "!!int", "!!float"}, tag):
		return appendText(b, n.Value)
	case json.Valid([]byte(n.Value)):
		return append(b, n.Value...)
	}
	var value any // such as 0x10 or ~
	_ = n.Decode(&value)
	raw, err := json.Marshal(value)
	if err != nil {
		return append(b, n.Value...)
	}
	return append(b, raw...)
}
