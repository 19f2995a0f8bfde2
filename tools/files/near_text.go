package files

import (
	"cmp"
	"fmt"
	"index/suffixarray"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"github.com/agentfsm/agentfsm/internal/base/registry"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// notFound words the refusal of an old_string that the file lacks, with the
// text that comes nearest to it.
func notFound(shown, old string, changed bool) error {
	lead := "old_string was not found"
	if changed {
		lead = fmt.Sprintf("%v, and %s", registry.ErrStale, lead)
	}
	// A piece of this many bytes, or a third of a shorter text, is no chance likeness.
	const telling = 20
	wanted := plain(old)
	inShown, inOld, size := longestCommon(plain(shown), wanted)
	if size == 0 || size < telling && 3*size < len(wanted) {
		return fmt.Errorf("%s, nor any text like it; read the file and copy the text exactly, without the line numbers", lead)
	}
	start, end := origin(shown, inShown, size)
	if size == len(wanted) && end-start < pageSize/10 {
		return fmt.Errorf("%s. Text that differs only in spaces, case or look-alike characters is %s. As a JSON string it is %s",
			lead, onLines(shown, []int{start}), spellOut(shown[start:end], old))
	}

	// The lines are those that old would cover, if its piece were laid on the file's.
	startInOld, _ := origin(old, inOld, size)
	first := 1 + strings.Count(shown[:start], "\n") - strings.Count(old[:startInOld], "\n")
	last := first + strings.Count(strings.TrimSuffix(old, "\n"), "\n")
	p := &page{maxLines: defaultLimit}
	number := 0
	for line := range strings.Lines(shown) {
		number++
		if first <= number && number <= last {
			body := strings.TrimSuffix(line, "\n")
			p.add(fmt.Sprintf("%d\t%s", number, around(body, min(max(start, 0), len(body)))))
		}
		start -= len(line)
	}
	return fmt.Errorf("%s. Copy it exactly, without the line numbers. The nearest text is:\n%s", lead, p)
}

// longestCommon returns where the longest piece of b that a has too stands in each.
func longestCommon(a, b string) (inA, inB, size int) {
	if at := strings.Index(a, b); at >= 0 {
		return at, 0, len(b)
	}
	// The search takes time by the square of b's length, and five times a's memory.
	const mostOfA, mostOfB = 8 << 20, 20_000
	a, b = a[:min(len(a), mostOfA)], b[:min(len(b), mostOfB)]
	index := suffixarray.New([]byte(a))
	whole := []byte(b)
	for from := 0; from+size < len(b); {
		if index.Lookup(whole[from:from+size+1], 1) == nil {
			from++
			continue
		}
		inB = from
		size++
	}
	return strings.Index(a, b[inB:inB+size]), inB, size
}

// twins maps characters to the ASCII ones that they look like, where Unicode's
// own decomposition does not: quotes, dashes, and Cyrillic and Greek letters.
var twins = func() map[rune]rune {
	m := map[rune]rune{}
	for plain, others := range map[rune]string{
		'\'': "‘’‚‛′ʼ´", '"': "“”„‟″«»", '-': "‐‑‒–—―−",
		'a': "аАΑ", 'b': "ВΒ", 'c': "сС", 'e': "еЕΕ", 'h': "НΗ", 'i': "іІΙ", 'k': "КΚ", 'm': "МΜ",
		'o': "оОοΟ", 'p': "рРΡ", 't': "ТΤ", 'x': "хХΧ", 'y': "уУΥ",
	} {
		for _, r := range others {
			m[r] = plain
		}
	}
	return m
}()

// plain returns s as a reader would take it. It leaves out spaces, accents and invisible
// characters, and ignores case and the differences between look-alikes.
func plain(s string) string {
	twin := func(r rune) rune { return cmp.Or(twins[r], r) }
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Mn, unicode.Cf) {
			return -1
		}
		return unicode.ToLower(twin(r))
	}, norm.NFKD.String(strings.Map(twin, s)))
}

// origin returns the bounds in s of the size bytes at an offset in plain(s).
func origin(s string, at, size int) (start, end int) {
	for passed := 0; passed < at+size && end < len(s); {
		if passed <= at {
			start = end
		}
		_, width := utf8.DecodeRuneInString(s[end:])
		passed += len(plain(s[end : end+width]))
		end += width
	}
	// An accent that is a character of its own belongs to the last letter.
	rest := strings.TrimLeftFunc(s[end:], func(r rune) bool { return unicode.Is(unicode.Mn, r) })
	return start, len(s) - len(rest)
}

// spellOut returns s as a JSON string, with an escape for each character
// outside ASCII that old lacks. A model cannot copy what it cannot tell apart,
// but it can copy an escape.
func spellOut(s, old string) string {
	quoted, _ := jsontext.AppendQuote(nil, s) // The only error is for bad UTF-8, which is replaced.
	return text.InASCII(string(quoted), old)
}
