// Package jsonscan lends out decoders over strings, for code that reads the
// arguments of every call and should leave no garbage.
package jsonscan

import (
	"bytes"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Scanner decodes one string. It refuses duplicate keys, and lets lone surrogates pass.
type Scanner struct {
	jsontext.Decoder
	// Scratch is for the borrower's own use.
	Scratch []byte

	input bytes.Buffer
	size  int
}

var (
	pool    = sync.Pool{New: func() any { return new(Scanner) }}
	lenient = jsontext.AllowInvalidUTF8(true)
)

// Borrow returns a scanner at the start of text.
func Borrow(text string) *Scanner {
	text = strings.TrimRight(text, " \t\r\n")
	s := pool.Get().(*Scanner)
	s.input.Reset()
	s.input.WriteString(text)
	s.Reset(&s.input, lenient)
	s.size = len(text)
	return s
}

// AtEnd reports whether nothing but white space is left.
func (s *Scanner) AtEnd() bool { return s.InputOffset() == int64(s.size) }

// Return gives the scanner back.
func (s *Scanner) Return() { pool.Put(s) }
