package files

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// document is a text file in memory. Changes are found in the text that a model
// sees and made in the raw bytes, so that no other byte is touched.
type document struct {
	format
	raw    []byte
	shown  string
	legacy bool // new text is written as Windows-1252
}

func parseDocument(raw []byte) (document, error) {
	f, err := sniff(raw)
	if err != nil {
		return document{}, err
	}
	if f.utf16 != nil && len(raw)%2 != 0 {
		return document{}, errors.New("it is UTF-16 that ends in half a character; ask the user to repair it")
	}
	shown, _ := f.decode(make([]byte, 0, len(raw)), raw[f.bom:], true)
	return document{f, raw, string(shown), f.bom == 0 && f.utf16 == nil && mostlyNotUTF8(raw)}, nil
}

// mostlyNotUTF8 tells Latin-1 from UTF-8 with a stray byte in it.
func mostlyNotUTF8(raw []byte) bool {
	balance := 0
	for len(raw) > 0 {
		r, size := utf8.DecodeRune(raw)
		if size > 1 {
			balance--
		} else if r == utf8.RuneError {
			balance++
		}
		raw = raw[size:]
	}
	return balance > 0
}

// withLF returns a model's text with the line endings of the shown text.
func (d document) withLF(s string) string {
	s = strings.ReplaceAll(s, "\r\n", "\n")
	if d.loneCR {
		s = strings.ReplaceAll(s, "\r", "\n")
	}
	return s
}

// encode appends s as the file spells it. Its lines take these endings in turn,
// and the last one from then on.
func (d document) encode(out []byte, s string, endings [][]byte) ([]byte, error) {
	for _, r := range s {
		switch {
		case r == '\n' && len(endings) > 0:
			out = append(out, endings[0]...)
			endings = endings[min(1, len(endings)-1):]
		case d.utf16 != nil:
			for _, unit := range utf16.AppendRune(nil, r) {
				out = append(out, 0, 0)
				d.utf16.PutUint16(out[len(out)-2:], unit)
			}
		case d.legacy:
			b, ok := charmap.Windows1252.EncodeRune(r)
			if !ok {
				return nil, fmt.Errorf("it is not UTF-8, and Latin-1 (Windows-1252) has no %q; write that character another way", r)
			}
			out = append(out, b)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	if len(out) > maxRewrite {
		return nil, errTooLarge
	}
	return out, nil
}

// cursor is one place in both the shown text and the raw bytes.
type cursor struct {
	doc        *document
	shown, raw int
	ending     []byte // the last line ending before it
}

func (d *document) start() cursor { return cursor{doc: d, raw: d.bom} }

// advance moves forward to an offset in the shown text.
func (c *cursor) advance(to int) {
	for c.shown < to {
		r, size := c.doc.next(c.doc.raw[c.raw:])
		if r == '\n' {
			c.ending = c.doc.raw[c.raw : c.raw+size]
		}
		c.shown += utf8.RuneLen(r)
		c.raw += size
	}
}

// passLine moves past the next line ending, or to the end if there is none.
func (c *cursor) passLine() {
	line, _, _ := strings.Cut(c.doc.shown[c.shown:], "\n")
	c.advance(min(c.shown+len(line)+1, len(c.doc.shown)))
}

// replaced returns the file with the text old, which stands at each of these
// offsets, replaced by text. Both have LF endings.
func (d document) replaced(offsets []int, old, text string) ([]byte, error) {
	// What both begin and end with is only context, and keeps its bytes.
	prefix, suffix := shared(old, text)
	linesBefore, lines := strings.Count(old[:prefix], "\n"), strings.Count(old, "\n")
	out, copied := make([]byte, 0, len(d.raw)+len(text)), 0
	at, ahead := d.start(), d.start()
	for _, offset := range offsets {
		// New lines end like those that they replace, or else like the line
		// that they are put into.
		var endings [][]byte
		for ahead.shown <= offset {
			ahead.passLine()
		}
		for n := 1; ahead.ending != nil; n++ {
			if n > linesBefore || n >= lines {
				endings = append(endings, ahead.ending)
			}
			if n >= lines {
				break
			}
			ahead.passLine()
		}
		at.advance(offset + prefix)
		var err error
		if out, err = d.encode(append(out, d.raw[copied:at.raw]...), text[prefix:len(text)-suffix], endings); err != nil {
			return nil, err
		}
		at.advance(offset + len(old) - suffix)
		copied = at.raw
	}
	return append(out, d.raw[copied:]...), nil
}

// shared returns the lengths of the longest prefix and then the longest suffix
// that a and b have in common, in whole characters.
func shared(a, b string) (prefix, suffix int) {
	for prefix < len(a) {
		_, size := utf8.DecodeRuneInString(a[prefix:])
		if !strings.HasPrefix(b[prefix:], a[prefix:prefix+size]) {
			break
		}
		prefix += size
	}
	for a, b = a[prefix:], b[prefix:]; a != ""; {
		_, size := utf8.DecodeLastRuneInString(a)
		if !strings.HasSuffix(b, a[len(a)-size:]) {
			break
		}
		a = a[:len(a)-size]
		b = b[:len(b)-size]
		suffix += size
	}
	return prefix, suffix
}

// appended returns the file with text on a new line at its end. The new lines
// end like the file's last one.
func (d document) appended(text string) ([]byte, error) {
	end := d.start()
	end.advance(len(d.shown))
	var endings [][]byte
	if end.ending != nil {
		text, endings = d.withLF(text), [][]byte{end.ending}
	}
	if d.shown != "" && !strings.HasSuffix(d.shown, "\n") {
		text = "\n" + text
	}
	return d.encode(d.raw[:len(d.raw):len(d.raw)], text, endings)
}
