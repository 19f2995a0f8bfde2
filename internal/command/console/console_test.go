package console

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestEditing(t *testing.T) {
	long := strings.Repeat("0123456789", 500)
	for keys, want := range map[string][]string{
		"one\rtwo\n":                     {"one", "two"},
		"你好吗\x7f\x1b[D\x1bOD们\r":         {"们你好"},
		"first\r\x1b[A!\r":               {"first", "first!"},
		"a b\x17c\x01\x1b[3~\x1b[15~d\r": {"d c"},
		"\x1b1\xff2\r":                   {"12"},
		"see " + pasteStart + "a\r\tb\x03\r" + pasteEnd + " ok\r": {"see a\n\tb\x03\n ok"},
		pasteStart + "abc" + pasteEnd + "\x7f\r":                  {"ab"},
		long + "\r":                                               {long},
	} {
		// A sequence or a character may come in pieces.
		scanner, e := newKeyScanner(iotest.OneByteReader(strings.NewReader(keys))), newEditor()
		var got []string
		for scanner.Scan() {
			if line, entered := e.press(scanner.Text()); entered {
				got = append(got, line)
			}
		}
		if !slices.Equal(got, want) || e.line != "" {
			t.Errorf("%.40q: got %.60q and then %q, want %.60q", keys, got, e.line, want)
		}
	}
}

func TestWideCharactersTakeTwoColumns(t *testing.T) {
	for s, want := range map[string][2]int{"": {0, 0}, "ab你": {0, 4}, "abc你": {1, 0}, "abcd你": {1, 2}, "e\u0301": {0, 1}} {
		if row, column := place(s, 5); [2]int{row, column} != want {
			t.Errorf("%q: got %d, %d; want %v", s, row, column, want)
		}
	}
}
