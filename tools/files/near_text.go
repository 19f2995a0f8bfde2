package files

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/agentfsm/agentfsm/internal/base/registry"
)

// notFound words the refusal of an old_string that the file lacks, with the
// text that comes nearest to it.
func notFound(shown, old string, changed bool) error {
	lead := "old_string was not found"
	if changed {
		lead = fmt.Sprintf("%v, and %s", registry.ErrStale, lead)
	}
	if start, end := lookAlike(shown, old); start < end && end-start < pageSize/10 {
		return fmt.Errorf("%s. Text that differs only in spaces, case or look-alike characters is %s. As a JSON string it is %s",
			lead, onLines(shown, []int{start}), spellOut(shown[start:end], old))
	}
	if lines := nearestLines(shown, old); lines.lines > 0 {
		return fmt.Errorf("%s. Copy it exactly, without the line numbers. The nearest text is:\n%s", lead, lines)
	}
	return fmt.Errorf("%s, nor any text like it; read the file and copy the text exactly, without the line numbers", lead)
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

// plainRunes yields the characters of s as a reader would take them, each with
// the offset that it comes from. It leaves out spaces, accents and invisible
// characters, and ignores case and the differences between look-alikes.
func plainRunes(s string) iter.Seq2[int, rune] {
	return func(yield func(int, rune) bool) {
		for offset, r := range s {
			parts := s[offset : offset+1]
			if twin, ok := twins[r]; ok {
				parts = string(twin)
			} else if r >= utf8.RuneSelf {
				parts = norm.NFKD.String(string(r))
			}
			for _, part := range parts {
				if twin, ok := twins[part]; ok {
					part = twin
				}
				if !unseeable(part) && !yield(offset, unicode.ToLower(part)) {
					return
				}
			}
		}
	}
}

func unseeable(r rune) bool {
	return unicode.IsSpace(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Mn, unicode.Cf)
}

func plain(s string) string {
	var b strings.Builder
	for _, r := range plainRunes(s) {
		b.WriteRune(r)
	}
	return b.String()
}

// lookAlike returns the bounds of the first text in shown that reads like old.
// They are equal if there is none.
func lookAlike(shown, old string) (start, end int) {
	wanted := plain(old)
	found := strings.Index(plain(shown), wanted)
	if wanted == "" || found < 0 {
		return 0, 0
	}
	passed := 0
	for offset, r := range plainRunes(shown) {
		if passed == found {
			start = offset
		}
		passed += utf8.RuneLen(r)
		if passed == found+len(wanted) {
			_, size := utf8.DecodeRuneInString(shown[offset:])
			end = offset + size
			break
		}
	}
	// An accent that is a character of its own belongs to the last letter.
	rest := strings.TrimLeftFunc(shown[end:], func(r rune) bool { return unicode.Is(unicode.Mn, r) })
	return start, len(shown) - len(rest)
}

// spellOut returns s as a JSON string, with an escape for each character
// outside ASCII that old lacks. A model cannot copy what it cannot tell apart,
// but it can copy an escape.
func spellOut(s, old string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case strings.ContainsRune("\"\\\n\r\t", r):
			quoted := strconv.Quote(string(r))
			b.WriteString(quoted[1 : len(quoted)-1])
		case r >= ' ' && (r <= '~' || strings.ContainsRune(old, r)):
			b.WriteRune(r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		}
	}
	return `"` + b.String() + `"`
}

// trigram is three characters in a row. Texts that share many are alike.
type trigram [3]rune

// trigrams yields those of one line, each with the offset of its last character.
func trigrams(line string) iter.Seq2[int, trigram] {
	return func(yield func(int, trigram) bool) {
		var t trigram
		for offset, r := range plainRunes(line) {
			t = trigram{t[1], t[2], r}
			if t[0] != 0 && !yield(offset, t) {
				return
			}
		}
	}
}

// nearestLines returns the run of lines, as many as old has, that holds the most
// of old's trigrams. The page is empty if none holds a third of them.
func nearestLines(shown, old string) *page {
	// inWindow counts how often each of old's trigrams occurs in the lines that
	// are being compared.
	inWindow := map[trigram]int{}
	height := 0
	for line := range strings.Lines(old) {
		height++
		for _, t := range trigrams(line) {
			inWindow[t] = 0
		}
	}
	held := 0
	count := func(line string, change int) {
		for _, t := range trigrams(line) {
			before, wanted := inWindow[t]
			if !wanted {
				continue
			}
			inWindow[t] = before + change
			if before == 0 || before+change == 0 {
				held += change
			}
		}
	}

	var window, best []string
	var number, bestEnd, bestHeld int
	for line := range strings.Lines(shown) {
		number++
		window = append(window, line)
		count(line, 1)
		if len(window) > height {
			count(window[0], -1)
			window = window[1:]
		}
		if held > bestHeld {
			best = window
			bestEnd = number
			bestHeld = held
		}
	}

	p := &page{maxLines: defaultLimit}
	if 3*bestHeld < len(inWindow) {
		return p
	}
	for i, line := range best {
		line = strings.TrimSuffix(line, "\n")
		p.add(fmt.Sprintf("%d\t%s", bestEnd-len(best)+1+i, around(line, longestAgreement(line, inWindow))))
	}
	return p
}

// longestAgreement returns the offset in line of the longest run of trigrams
// that are all keys of wanted.
func longestAgreement(line string, wanted map[trigram]int) int {
	var start, length, bestStart, bestLength int
	for offset, t := range trigrams(line) {
		if _, ok := wanted[t]; !ok {
			length = 0
			continue
		}
		if length == 0 {
			start = offset
		}
		length++
		if length > bestLength {
			bestStart = start
			bestLength = length
		}
	}
	return bestStart
}
