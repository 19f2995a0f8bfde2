package files

import (
	"flag"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"
)

// TestMain seeds rapid. A -rapid.seed on the command line still wins.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func utf16LE(s string) string { return inUTF16(s, 0, 8) }

func utf16BE(s string) string { return inUTF16(s, 8, 0) }

func inUTF16(s string, first, second int) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		out = append(out, byte(unit>>first), byte(unit>>second))
	}
	return string(out)
}

var encodings = map[string]func(string) string{
	"UTF-8":         func(s string) string { return s },
	"UTF-8, BOM":    func(s string) string { return "\ufeff" + s },
	"UTF-16LE, BOM": func(s string) string { return utf16LE("\ufeff" + s) },
	"UTF-16BE, BOM": func(s string) string { return utf16BE("\ufeff" + s) },
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, encode := range encodings {
		for label, ending := range map[string]string{"LF": "\n", "CRLF": "\r\n", "CR": "\r"} {
			t.Run(name+", "+label, func(t *testing.T) {
				saved := func(s string) string { return encode(strings.ReplaceAll(s, "\n", ending)) }
				r := among(t, map[string]string{"a": saved("café\n“5 €”\nnaïve")})
				r.gives("read_file", at("a"), "1\tcafé\n2\t“5 €”\n3\tnaïve")
				r.gives("grep", args{"pattern": "^café$"}, "a:1:café")
				r.ok("edit_file", change("a", "café\n“5 €”", "thé\n\nüber"))
				r.ok("append_file", with("a", "ß\nend\n"))
				r.holds("a", saved("thé\n\nüber\nnaïve\nß\nend\n"))
			})
		}
	}
}

func TestEditByteForByte(t *testing.T) {
	for _, c := range []struct{ name, before, old, text, after string }{
		{"each line keeps its own ending", "a\r\nb\nc\r\nd\n", "a\nb\nc\n", "A\nB\nC\n", "A\r\nB\nC\r\nd\n"},
		{"more lines end like the last one replaced", "a\nb\r\nc\n", "a\nb\n", "1\n2\n3\n4\n", "1\n2\r\n3\r\n4\r\nc\n"},
		{"a split line keeps its ending", "a\nb c\r\nd\n", "b c", "b\nc", "a\nb\r\nc\r\nd\n"},
		{"a last line ends like the one before", "a\nb\r\nc", "c", "c\nd", "a\nb\r\nc\r\nd"},
		{"context keeps its ending", "a\r\nb\nc\r\n", "a\nb\nc", "b\nc", "b\nc\r\n"},
		{"a match that starts at an ending", "a\r\nb\r\n", "\nb", "", "a\r\n"},
		{"the model writes CRLF", "a\r\nb\n", "a\r\nb", "1\r\n2", "1\r\n2\n"},
		{"no ending to copy", "a", "a", "a\nb", "a\nb"},
		{"a stray CR is text", "a\rb\r\r\nc\n", "c", "d", "a\rb\r\r\nd\n"},
		{"the mark outlives the text", "\ufeffa", "a", "", "\ufeff"},
		{"a stray byte in UTF-8", "é ü \xe9 x", "\ufffd x", "\ufffd 日", "é ü \xe9 日"},
		{"an unassigned byte", "\x81 x", "\ufffd x", "\ufffd y", "\x81 y"},
		{"Shift JIS beside the edit", "\x93\xfa\x96\x7b x\r\n", "x", "y", "\x93\xfa\x96\x7b y\r\n"},
		{"characters that share bytes", "é日", "é日", "è旦", "è旦"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := among(t, map[string]string{"a": c.before})
			r.ok("read_file", at("a"))
			r.ok("edit_file", change("a", c.old, c.text))
			r.holds("a", c.after)
		})
	}
}

func TestAppendByteForByte(t *testing.T) {
	for before, after := range map[string]string{
		"": "x\ny", "\xff\xfe": utf16LE("\ufeffx\ny"), "\xe9\xe9": "\xe9\xe9\nx\ny", "\ufeff": "\ufeffx\ny", "a": "a\nx\ny", "a\n": "a\nx\ny", "a\nb\r\nc": "a\nb\r\nc\r\nx\r\ny",
	} {
		r := among(t, map[string]string{"a": before})
		r.ok("read_file", at("a"))
		r.ok("append_file", with("a", "x\ny"))
		r.holds("a", after)
	}
}

func TestAnEditThatIsNotSafeNamesItsCause(t *testing.T) {
	for _, c := range []struct{ before, old, text, cause string }{
		{"caf\xe9 x\n", "x", "thé", "only ASCII"},
		{"é ü a\xe9b\n", "a\ufffdb", "A\ufffdB", "cannot be written back"},
		{"\xff\xfe\x00\xd8x\x00", "x", "y", "damaged UTF-16"},
		{"\xff\xfex\x00y", "x", "y", "damaged UTF-16"},
		{utf16LE("x\n"), "x", "y", "without a byte order mark"},
	} {
		r := among(t, map[string]string{"a": c.before})
		_, _ = r.call(t.Context(), "read_file", at("a"))
		r.fails("edit_file", change("a", c.old, c.text), c.cause)
		r.holds("a", c.before)
	}
}

func TestStrayBytesAreReadAndSearched(t *testing.T) {
	r := among(t, map[string]string{"a": "caf\xe9\xe9 x\r\n"})
	r.gives("read_file", at("a"), "1\tcaf\ufffd\ufffd x")
	r.gives("grep", args{"pattern": "x$"}, "a:1:caf\ufffd\ufffd x")
	r.fails("append_file", with("a", "é"), "only ASCII")
}

func TestAnEditIsAReplacementThatTouchesNothingElse(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "é", "\n", "\r\n"}), 0, 6)
	piece := rapid.Map(pieces, func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			encode := encodings[rapid.SampledFrom([]string{"UTF-8", "UTF-8, BOM", "UTF-16BE, BOM"}).Draw(t, "encoding")]
			head, middle, tail := "ü"+piece.Draw(t, "head"), piece.Draw(t, "middle")+"a", piece.Draw(t, "tail")
			doc, err := parseDocument([]byte(encode(head + middle + tail)))
			must(t, err)
			old, text := doc.withLF(middle), doc.withLF(piece.Draw(t, "text"))

			one, err := doc.replaced([]int{len(doc.withLF(head))}, old, text)
			must(t, err)
			if got := string(one); !strings.HasPrefix(got, encode(head)) || !strings.HasSuffix(got, encode(tail)[len(encode("")):]) {
				t.Fatalf("the bytes around the edit changed: %q", got)
			}
			offsets := find(doc.shown, old, true)
			all, err := doc.replaced(offsets, old, text)
			must(t, err)
			if got, _ := parseDocument(all); got.shown != strings.ReplaceAll(doc.shown, old, text) {
				t.Fatalf("replacing all gave %q", got.shown)
			}
		}
	})
}
