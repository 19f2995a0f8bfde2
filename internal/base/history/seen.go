package history

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Seen reports whether a string or a number stands whole in a text or a result,
// whatever its case. A result does not count if the value stands in its call's
// arguments too, since the model may have made it up.
func (h History) Seen(value any) (bool, error) {
	spelt, isNumber := spell(value)
	if _, isString := value.(string); !isString && !isNumber {
		return false, errors.New("seen takes a string or a number")
	}
	keys := appendWordKeys(nil, spelt)
	if len(keys) == 0 {
		return false, nil
	}
	for e := range h.search(hasAll(keys...)) {
		if standsIn(e.searchedText(), spelt, isNumber) && !standsIn(plainText(e.Args), spelt, isNumber) {
			return true, nil
		}
	}
	if h.missed.Texts {
		return false, h.notKept("every text")
	}
	return false, nil
}

func spell(value any) (spelt string, isNumber bool) {
	switch value := value.(type) {
	case int64:
		return strconv.FormatInt(value, 10), true
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true
	case string:
		return normalise(value), false
	}
	return "", false
}

// normalise returns a text in lower case, and with each number as one word.
func normalise(s string) string {
	// The upper case comes first, since a letter such as σ has two lower ones.
	s = strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, s)
	var out strings.Builder
	inHeader := 0 // the commas in the header of the table that this line may be in
	for line := range strings.Lines(s) {
		commas := strings.Count(line, ",")
		if commas == 0 || tableHeader.MatchString(line) {
			inHeader = commas
		}
		if commas > 0 && commas == inHeader {
			out.WriteString(line)
		} else {
			writeNumbersWhole(&out, line)
		}
	}
	return out.String()
}

func writeNumbersWhole(out *strings.Builder, s string) {
	for start := strings.IndexAny(s, digits); start >= 0; start = strings.IndexAny(s, digits) {
		out.WriteString(s[:start])
		rest := strings.TrimLeft(s[start:], digits+digitMarks)
		number := strings.TrimRight(s[start:len(s)-len(rest)], digitMarks)
		s = s[start+len(number):]
		if strings.Trim(number, digits) != "" && !areFields(out.String(), s) {
			number = plainNumber(number)
		}
		out.WriteString(number)
	}
	out.WriteString(s)
}

var (
	tableHeader = regexp.MustCompile(`^[^,]*(,"?\pL[^,]*)+$`)
	// inField matches the start of a row's later field, or of a date, a time or an id.
	inField = regexp.MustCompile(`(,|\d[-/]\d\d?[-/]|\d:|\pL-|_)$`)
)

// areFields reports whether the commas among some digits part fields, as in a list or a
// row of CSV. It goes by the text around the digits.
func areFields(before, after string) bool {
	next, hasComma := strings.CutPrefix(after, ",")
	first, _ := utf8.DecodeRuneInString(next)
	inList := strings.HasSuffix(before, "[") && strings.HasPrefix(after, "]")
	return hasComma && inWord(first) || inList || inField.MatchString(before[max(len(before)-8, 0):])
}

// digitMarks may stand between the groups of a number's digits, or before its fraction.
const digits, digitMarks = "0123456789", ".,'’\u00a0\u202f\u2009"

// writtenNumber matches such numbers as 1,250.5, 1'250, 1,25,000, 1.250,00 and 12,5.
var writtenNumber = regexp.MustCompile(`^(?:(\d{1,3}(?:[^\d.]\d\d)*(?:[^\d.]\d{3})+)(?:\.(\d+))?|(\d{1,3}(?:[^\d,]\d{3})+|\d+),(\d\d?))$`)

// plainNumber writes 1,250 as 1250 and 12,5 as 12.5, so that no part of them passes for
// a number. Digits and marks that are no one number stay as they are.
func plainNumber(written string) string {
	match := writtenNumber.FindStringSubmatch(written)
	if match == nil {
		return written
	}
	whole := strings.Join(strings.FieldsFunc(match[1]+match[3], func(r rune) bool { return !unicode.IsDigit(r) }), "")
	return strings.TrimSuffix(whole+"."+match[2]+match[4], ".")
}

func (e *Entry) searchedText() string {
	if !e.Searched {
		return ""
	}
	return e.searched.get(func() string { return plainText(e.Result) })
}

// plainText returns a text normalised. Of JSON it returns the keys and values, without
// their escapes.
func plainText(s string) string {
	s = strings.TrimPrefix(s, "\ufeff")
	if !jsontext.Value(s).IsValid(anyText) {
		return normalise(s)
	}
	d := jsontext.NewDecoder(strings.NewReader(s), anyText)
	var plain strings.Builder
	for token, err := d.ReadToken(); err == nil; token, err = d.ReadToken() {
		word := token.String()
		if token.Kind() == '0' && strings.ContainsAny(word, "eE") {
			word, _ = spell(parseNumber(word))
		}
		plain.WriteString(normalise(word))
		plain.WriteByte(0)
	}
	return plain.String()
}

// standsIn reports whether s holds value, and not only as part of a longer word. A
// number may have zeros at the end of its fraction, and no sign that value lacks.
func standsIn(s, value string, isNumber bool) bool {
	for start := 0; ; start++ {
		skipped := strings.Index(s[start:], value)
		if skipped < 0 {
			return false
		}
		start += skipped
		end := start + len(value)
		if isNumber && !strings.Contains(value, ".") && strings.HasPrefix(s[end:], ".0") {
			end++
		}
		if isNumber && strings.Contains(s[start:end], ".") {
			end = len(s) - len(strings.TrimLeft(s[end:], "0"))
		}
		negated := isNumber && strings.HasSuffix(s[:start], "-")
		if !negated && !splitsWord(s, start) && !splitsWord(s, end) {
			return true
		}
	}
}

// splitsWord reports whether an offset is inside a word. A word is made of letters and
// digits, which may be joined by a dot, a hyphen, a plus or an at sign.
func splitsWord(s string, offset int) bool {
	before, after := s[:offset], s[offset:]
	const joiners = ".-+@"
	switch {
	case before == "" || after == "":
		return false
	case strings.IndexByte(joiners, after[0]) >= 0:
		after = after[1:]
	case strings.IndexByte(joiners, before[offset-1]) >= 0:
		before = before[:offset-1]
	}
	last, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(after)
	return inWord(last) && inWord(first)
}

func inWord(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '_'
	}
	return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && !isUnspaced(r)
}

// isUnspaced is true of the scripts that put no space between a word and what follows
// it. Each of their letters counts as a word.
func isUnspaced(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}

// appendWordKeys adds a key for each run of letters and digits. Zeros at its end are
// left out, so that 2.5 finds 2.50.
func appendWordKeys(keys []uint32, s string) []uint32 {
	start := 0
	for i, r := range s + " " {
		if inWord(r) {
			continue
		}
		if start < i {
			keys = append(keys, textKey(strings.TrimRight(s[start:i], "0")))
		}
		if isUnspaced(r) {
			keys = append(keys, textKey(string(r)))
		}
		_, size := utf8.DecodeRuneInString(s[i:])
		start = i + size
	}
	return keys
}
