package text

import (
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

func TestClipKeepsHeadAndTail(t *testing.T) {
	exact := strings.Repeat("é", 100)
	if Clip(exact, 100) != exact {
		t.Error("a text at the limit was cut")
	}
	got := Clip("head"+strings.Repeat("😀", 1000)+"tail", 100)
	want := "head" + strings.Repeat("😀", 29) + Gap(943) + strings.Repeat("😀", 28) + "tail"
	if got != want || utf8.RuneCountInString(got) > 100 {
		t.Errorf("got %q", got)
	}
}

func TestTextCannotActOnATerminal(t *testing.T) {
	const hostile = "a\x1b[2J\u009b\u202e\r\n\tb\x00\x7f\xff é"
	if got, want := Line(hostile), `a\x1b[2J\u009b\u202e\r\n\tb\x00\x7f`+"\ufffd é"; got != want {
		t.Errorf("Line: %q", got)
	}
	if got, want := Block(hostile), `a\x1b[2J\u009b\u202e`+"\n\t"+`b\x00\x7f`+"\ufffd é"; got != want {
		t.Errorf("Block: %q", got)
	}
	for text, want := range map[string]string{"short": "short", " a \n b ": "a b", "a\x1bb": `a\x1bb`, "0123456789x": "012345678…"} {
		if got := Brief(text, 10); got != want {
			t.Errorf("Brief(%q) is %q", text, got)
		}
	}
}

func TestDecode(t *testing.T) {
	const want = "a: é😀\r\n"
	saved := []string{want, "\xef\xbb\xbf" + want}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		data, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(want)
		saved = append(saved, data)
	}
	for _, data := range saved {
		if got := string(Decode([]byte(data))); got != want {
			t.Errorf("%q reads as %q", data, got)
		}
	}
}

func TestASecondClipCountsWhatTheFirstCut(t *testing.T) {
	whole := strings.Repeat("é", 100_000)
	if got, want := Clip(Clip(whole, 900), 100), Clip(whole, 100); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
