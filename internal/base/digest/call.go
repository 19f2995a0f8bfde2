// Package digest fingerprints calls and results. Digests are the same in every
// process, so that a machine's state can move between them.
package digest

import (
	"bytes"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/jsonscan"
)

// Call is equal for calls of one tool whose arguments are equal as JSON values:
// key order, spacing, escapes and the spelling of numbers do not matter. The
// top-level keys in ignore are left out. Other text is compared as text.
func Call(name, args string, ignore []string) uint64 {
	args = strings.TrimSpace(args)
	if args == "" {
		args = "{}"
	}
	h := hasher{jsonscan.Borrow(args)}
	defer h.Return()
	sum, ok := h.value(ignore)
	if !ok || !h.AtEnd() {
		sum = xxhash.Sum64String(args)
	}
	return mix(xxhash.Sum64String(name), sum)
}

type hasher struct{ *jsonscan.Scanner }

func (h hasher) value(ignore []string) (sum uint64, ok bool) {
	kind := h.PeekKind()
	if kind != '{' && kind != '[' {
		plain, ok := h.scalar()
		return mix(uint64(kind), xxhash.Sum64(plain)), ok
	}
	if _, err := h.ReadToken(); err != nil {
		return 0, false
	}
	for next := h.PeekKind(); next != '}' && next != ']'; next = h.PeekKind() {
		var key uint64
		ignored := false
		if kind == '{' {
			name, ok := h.scalar()
			if !ok {
				return 0, false
			}
			key = xxhash.Sum64(name)
			ignored = len(ignore) > 0 && slices.Contains(ignore, string(name))
		}
		item, ok := h.value(nil)
		switch {
		case !ok:
			return 0, false
		case kind == '[':
			sum = mix(sum, item)
		case !ignored:
			sum += mix(key, item) // addition does not mind the order
		}
	}
	_, err := h.ReadToken()
	return mix(uint64(kind), sum), err == nil
}

// scalar returns the next value in a form that is the same for every spelling.
func (h hasher) scalar() ([]byte, bool) {
	raw, err := h.ReadValue()
	switch {
	case err != nil:
		return nil, false
	case raw[0] == '"' && bytes.IndexByte(raw, '\\') < 0:
		return raw[1 : len(raw)-1], true
	case raw[0] == '"':
		// The only error left is a lone surrogate, which becomes U+FFFD.
		h.Scratch, _ = jsontext.AppendUnquote(h.Scratch[:0], raw)
		return h.Scratch, true
	case raw.Kind() == '0':
		h.Scratch = appendNumber(h.Scratch[:0], raw)
		return h.Scratch, true
	}
	return raw, true
}

// appendNumber writes a number as its significant digits and a power of ten.
// Going through a float would merge large integers.
func appendNumber(b, raw []byte) []byte {
	mantissa, exponent := raw, 0
	if i := bytes.IndexAny(raw, "eE"); i >= 0 {
		n, err := strconv.ParseInt(string(raw[i+1:]), 10, 32)
		if err != nil {
			return append(b, raw...)
		}
		mantissa, exponent = raw[:i], int(n)
	}
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(mantissa, []byte("-")), []byte("."))
	all := bytes.TrimLeft(append(append(b, whole...), fraction...), "0")
	digits := bytes.TrimRight(all, "0")
	if len(digits) == 0 {
		return b
	}
	b = append(b, digits...)
	if raw[0] == '-' {
		b = append(b, '-')
	}
	return strconv.AppendInt(append(b, 'e'), int64(exponent-len(fraction)+len(all)-len(digits)), 10)
}

// mix combines two digests; their order matters.
func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xc2b2ae3d27d4eb4f)
	return hi ^ lo
}
