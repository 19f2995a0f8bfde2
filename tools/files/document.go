package files

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// document is a text file in memory. Changes are found in the text that a model
// sees and made in the text as it was saved, so that no other byte is touched.
type document struct {
	saved  string // decoded, with its own line endings and any bytes that are not UTF-8
	shown  string // with LF, and U+FFFD for each such byte
	loneCR bool   // a CR ends a line by itself
	// encode undoes the decoding.
	encode func(saved []byte) []byte
}

func parseDocument(raw []byte) (document, error) {
	decoded := text.Decode(raw)
	end, err := lineBreak(decoded)
	if err != nil {
		return document{}, err
	}
	d := document{saved: string(decoded), loneCR: end == '\r', encode: encoderOf(raw, decoded)}
	if d.encode == nil {
		return document{}, errors.New("it is damaged UTF-16, which cannot be written back as it is; ask the user to repair it")
	}
	d.shown = d.withLF(showStrays(d.saved))
	return d, nil
}

// encoderOf returns the function that turns decoded back into raw, or nil.
func encoderOf(raw, decoded []byte) func([]byte) []byte {
	if mark, ok := bytes.CutSuffix(raw, decoded); ok && utf8.Valid(mark) {
		return func(saved []byte) []byte { return slices.Concat(mark, saved) }
	}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		encode := func(saved []byte) []byte {
			// UTF-16 has every character.
			out, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(saved)
			return out
		}
		if bytes.Equal(encode(decoded), raw) {
			return encode
		}
	}
	return nil
}

// checkNewText refuses text that would spoil a file with bytes that are not UTF-8.
// If they outnumber its other characters outside ASCII, they may be the letters of
// another encoding, which UTF-8 must not be mixed into.
func (d document) checkNewText(s string) error {
	outsideASCII := func(r rune) bool { return r >= utf8.RuneSelf }
	if !strings.ContainsFunc(s, outsideASCII) || utf8.ValidString(d.saved) {
		return nil
	}
	if strings.ContainsRune(s, utf8.RuneError) {
		return errors.New("it holds bytes that are not UTF-8, which are shown as \ufffd and cannot be written back; change only the text between them")
	}
	balance := 0
	for _, r := range d.saved {
		if r == utf8.RuneError {
			balance--
		} else if outsideASCII(r) {
			balance++
		}
	}
	if balance < 0 {
		return errors.New("it is not UTF-8, so only ASCII can be added safely; write the text another way, or ask the user to save the file as UTF-8")
	}
	return nil
}

// withLF returns a model's text with the line endings of the shown text.
func (d document) withLF(s string) string {
	s = strings.ReplaceAll(s, "\r\n", "\n")
	if d.loneCR {
		s = strings.ReplaceAll(s, "\r", "\n")
	}
	return s
}

// endings returns the saved ending of each line.
func (d document) endings() (all []string) {
	var next cursor
	for line := range strings.Lines(d.shown) {
		if body, ended := strings.CutSuffix(line, "\n"); ended {
			end := d.advance(next, next.shown+len(body))
			next = d.advance(end, end.shown+1)
			all = append(all, d.saved[end.saved:next.saved])
		}
	}
	return all
}

// cursor is one place in both the shown text and the saved one.
type cursor struct{ shown, saved, line int }

// advance moves a cursor forward to an offset in the shown text.
func (d document) advance(c cursor, to int) cursor {
	c.line += strings.Count(d.shown[c.shown:to], "\n")
	for c.shown < to {
		r, size := utf8.DecodeRuneInString(d.saved[c.saved:])
		if strings.HasPrefix(d.saved[c.saved:], "\r\n") {
			size = 2
		}
		c.shown += utf8.RuneLen(r)
		c.saved += size
	}
	return c
}

// replaced returns the file with the text old, which stands at each of these
// offsets, replaced by text. Both have LF endings.
func (d document) replaced(offsets []int, old, text string) ([]byte, error) {
	// What both begin and end with is only context, and keeps its bytes.
	prefix, suffix := shared(old, text)
	changed := text[prefix : len(text)-suffix]
	if err := d.checkNewText(changed); err != nil {
		return nil, err
	}
	endings := d.endings()
	out := make([]byte, 0, len(d.saved)+len(text))
	var copied cursor
	for _, offset := range offsets {
		start := d.advance(copied, offset+prefix)
		out = append(out, d.saved[copied.saved:start.saved]...)
		copied = d.advance(start, offset+len(old)-suffix)
		// New lines end like those that they replace, and then like the line that they join.
		number := start.line
		for line := range strings.Lines(changed) {
			if body, ended := strings.CutSuffix(line, "\n"); ended && len(endings) > 0 {
				line = body + endings[min(number, copied.line, len(endings)-1)]
			}
			out = append(out, line...)
			number++
		}
		if len(out) > maxRewrite {
			return nil, errTooLarge
		}
	}
	return d.encode(append(out, d.saved[copied.saved:]...)), nil
}

// shared returns the lengths of the longest prefix and then the longest suffix
// that a and b have in common, in whole characters.
func shared(a, b string) (prefix, suffix int) {
	for _, r := range a {
		if !strings.HasPrefix(b[prefix:], string(r)) {
			break
		}
		prefix += utf8.RuneLen(r)
	}
	for _, r := range slices.Backward([]rune(a[prefix:])) {
		if !strings.HasSuffix(b[prefix:len(b)-suffix], string(r)) {
			break
		}
		suffix += utf8.RuneLen(r)
	}
	return prefix, suffix
}

// appended returns the file with text on a new line at its end.
func (d document) appended(text string) ([]byte, error) {
	if strings.Contains(d.shown, "\n") {
		text = d.withLF(text)
	}
	if d.shown != "" && !strings.HasSuffix(d.shown, "\n") {
		text = "\n" + text
	}
	return d.replaced([]int{len(d.shown)}, "", text)
}
