package scan

import (
	"bytes"
	"io"
)

const (
	firstBuffer    = 256 << 10
	maxSpareBuffer = 4 << 20
)

// window is the part of a stream that has been read and not yet used up.
type window struct {
	r    io.Reader
	err  error // why r has ended, if it has
	buf  []byte
	data []byte // the unused end of buf

	line int
	// indent is the white space before data on its line, or -1 if there is more
	// than white space.
	indent int
}

// fill reads more, and reports whether there was any. It fills the buffer, and
// grows it by a factor, so that parsing a record anew after each call stays linear.
func (w *window) fill() bool {
	if w.err != nil || len(w.data) >= MaxSize {
		return false
	}
	if size := min(max(4*len(w.data), firstBuffer), MaxSize); 2*len(w.data) >= len(w.buf) && size > len(w.buf) {
		w.buf = make([]byte, size)
	}
	had := copy(w.buf, w.data)
	n := had
	for n < len(w.buf) && w.err == nil {
		var more int
		more, w.err = w.r.Read(w.buf[n:])
		n += more
	}
	w.data = w.buf[:n]
	return n > had
}

func (w *window) advance(n int) {
	w.line += bytes.Count(w.data[:n], []byte("\n"))
	w.data, w.indent = w.data[n:], -1
}

// skipFiller passes over what may stand between records, and returns the byte
// after it. Joined files leave byte order marks there, a crash leaves NULs, and
// DOS and JSON text sequences a control character each.
func (w *window) skipFiller() (byte, bool) {
	const bom = "\xef\xbb\xbf"
	for {
		if len(w.data) < len(bom) && !w.fill() && len(w.data) == 0 {
			return 0, false
		}
		switch c := w.data[0]; {
		case c == '\n':
			w.line, w.indent = w.line+1, 0
		case c == ' ', c == '\t':
			if w.indent >= 0 {
				w.indent++
			}
		case c == ',', c == '\r', c == 0, c == 0x1a, c == 0x1e:
		case bytes.HasPrefix(w.data, []byte(bom)):
			w.data = w.data[len(bom)-1:]
		default:
			return c, true
		}
		w.data = w.data[1:]
	}
}

// skipLine moves to the end of the line.
func (w *window) skipLine() {
	for {
		if n := bytes.IndexByte(w.data, '\n'); n >= 0 {
			w.advance(n)
			return
		}
		if w.advance(len(w.data)); !w.fill() {
			return
		}
	}
}
