package progress

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/internal/core/ledger"
)

// isNearer reports whether something that is left has reached a new low, and has
// mostly fallen on its way there. A time or a random id reaches a new low now and
// then, but it rises as often as it falls.
func isNearer(now []float64, earlier [][]float64) bool {
	if len(earlier) == 0 {
		return false
	}
	for place, amount := range now {
		lowest := earlier[0][place]
		falls, rises := 1, 0 // a new low is itself a fall
		for i := 1; i < len(earlier); i++ {
			before, after := earlier[i-1][place], earlier[i][place]
			lowest = min(lowest, after)
			if after < before {
				falls++
			} else if after > before {
				rises++
			}
		}
		if amount < lowest && falls > 2*rises {
			return true
		}
	}
	return false
}

// amountsLeft reads the last numbers of a result as amounts of work that may be
// left. Each number has two places, so that results of one shape line up: its own
// value if it is a count ("40 errors"), and its distance from a stated end ("3 of
// 12", "25%"). A place that does not apply holds 0.
func amountsLeft(result string) []float64 {
	const mostNumbers = 32
	numbers := ledger.Last(numbersIn(result), mostNumbers)
	total := 0.0
	for _, n := range numbers {
		if totalLabel.MatchString(n.label) {
			total = n.value
		}
	}
	var left []float64
	for i, n := range numbers {
		count, end := 0.0, 0.0
		if n.isCount {
			count, end = n.value, total
		}
		if n.isPercent {
			end = 100
		} else if i+1 < len(numbers) && outOf.MatchString(numbers[i+1].before) {
			end = numbers[i+1].value
		}
		left = append(left, count, max(end-n.value, 0))
	}
	return left
}

var (
	// numberedWord is a whole word with a digit, so that no part of an id, a date or
	// a time of day is taken for a number.
	numberedWord = regexp.MustCompile(`[\w-]*\d[\w-]*(?:[.,:]\d[\w-]*)*`)
	// quantity is such a word as 1,200 or 3.5MB.
	quantity = regexp.MustCompile(`^(\d[\d,]{0,18}(?:\.\d+)?)([A-Za-z]*)$`)
	// totalLabel is the word before the end of a count.
	totalLabel = regexp.MustCompile(`(?i)total|всего|共|总`)
	// outOf stands between an amount and its end: a slash, or a short word such as
	// "of", "из" or "von".
	outOf = regexp.MustCompile(`^(?: \pL+)? ?/ ?$|^ \pL{1,3} $|^ [\pL ]{1,20} of $`)
)

type number struct {
	value              float64
	before             string // the text since the number before
	label              string // the word before it
	isCount, isPercent bool
}

func numbersIn(text string) (numbers []number) {
	from := 0
	for _, at := range numberedWord.FindAllStringIndex(text, -1) {
		parts := quantity.FindStringSubmatch(text[at[0]:at[1]])
		if parts == nil {
			continue
		}
		digits, unit := strings.ReplaceAll(parts[1], ",", ""), parts[2]
		n := number{before: text[from:at[0]], isCount: unit == "" && !strings.Contains(digits, ".")}
		from = at[1]
		n.value, _ = strconv.ParseFloat(digits, 64) // quantity admits only what parses
		n.isPercent = strings.HasPrefix(strings.TrimPrefix(text[from:], " "), "%")
		n.label = strings.TrimRight(n.before, ` ":=#`)
		n.label = n.label[strings.LastIndexAny(n.label, " \"\n")+1:]
		if !namesID(n.label) {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
