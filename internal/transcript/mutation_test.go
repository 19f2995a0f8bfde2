package transcript_test

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/agentfsm/agentfsm/internal/transcript"
)

var mutations = flag.Int("mutations", 10, "how many changed copies of each sample and case to read")

// A fuzzer's changes seldom leave JSON valid, so few reach a reader. These put one
// name or value in the place of another, and repeat or drop whole lines.
func TestSamplesWithValuesSwapped(t *testing.T) {
	var inputs [][]byte
	for _, format := range transcript.Formats() {
		inputs = append(inputs, sample(t, format))
	}
	for _, c := range slices.Concat(libraryCases, traceCases, requestCases, unreadCases) {
		inputs = append(inputs, []byte(shorthand.Replace(c.in)))
	}
	token := regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\d+`)
	spare := append(token.FindAll(bytes.Join(inputs, nil), -1), slices.Repeat(bytes.Fields([]byte(`null [] {} [{}] "" -1 [null]`)), 100)...)
	random := rand.New(rand.NewPCG(1, 2))
	for _, input := range inputs {
		places := token.FindAllIndex(input, -1)
		for range *mutations {
			data := input
			for _, at := range slices.Backward(places) {
				if random.IntN(len(places)) < 2 {
					data = slices.Concat(data[:at[0]], spare[random.IntN(len(spare))], data[at[1]:])
				}
			}
			lines := bytes.SplitAfter(data, []byte("\n"))
			lines[random.IntN(len(lines))] = lines[random.IntN(len(lines))]
			for run, err := range transcript.Read(bytes.NewReader(bytes.Join(lines, nil)), "f", "") {
				if err == nil {
					wellFormed(t, run)
				}
			}
		}
	}
}
