package console

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"unicode/utf8"
)

const (
	ctrlC      = "\x03"
	ctrlD      = "\x04"
	escape     = "\x1b"
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"

	longestPaste = 64 << 20
)

var (
	sequence           = regexp.MustCompile(`^\x1b(\[[0-9;]*[a-zA-Z~]|O[A-Z])`)
	unfinishedSequence = regexp.MustCompile(`^\x1b(\[[0-9;]*|O)?$`)
)

// newKeyScanner yields one key at a time: a character, an escape sequence, or a
// whole paste without its end mark.
func newKeyScanner(r io.Reader) *bufio.Scanner {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, longestPaste)
	scanner.Split(splitKey)
	return scanner
}

func splitKey(data []byte, _ bool) (advance int, key []byte, err error) {
	switch {
	case bytes.HasPrefix(data, []byte(pasteStart)):
		paste, _, whole := bytes.Cut(data, []byte(pasteEnd))
		if !whole {
			return 0, nil, nil
		}
		return len(paste) + len(pasteEnd), paste, nil
	case !utf8.FullRune(data), unfinishedSequence.Match(data):
		return 0, nil, nil
	case bytes.HasPrefix(data, []byte("\r\n")):
		return 2, data[:1], nil
	}
	size := len(sequence.Find(data))
	if size == 0 {
		_, size = utf8.DecodeRune(data)
	}
	return size, data[:size], nil
}
