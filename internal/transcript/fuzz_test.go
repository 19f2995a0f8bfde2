package transcript_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"testing"

	"github.com/agentfsm/agentfsm/internal/transcript"
)

// fuzz checks that any input gives well-formed runs in order, or says why not, and
// that it does so each time. Give -fuzztime a count, such as 50000x: with a duration,
// Go 1.26 can fail a target with "context deadline exceeded" though no input is at fault.
func fuzz(f *testing.F, format string, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		yielded, index, foreign := 0, -1, false
		for run, err := range transcript.Read(bytes.NewReader(data), "f", format) {
			yielded++
			_, placed := errors.AsType[*transcript.Error](err)
			_, journal := errors.AsType[*transcript.JournalError](err)
			foreign = foreign || journal || errors.Is(err, transcript.ErrNotTranscript)
			switch {
			case err == nil && run.Index <= index:
				t.Errorf("run %d follows run %d", run.Index, index)
			case err == nil:
				index = run.Index
				wellFormed(t, run)
			case !placed && !journal:
				t.Errorf("an error names no file: %v", err)
			}
		}
		if first := outline(t, bytes.NewReader(data), format); first != outline(t, bytes.NewReader(data), format) {
			t.Errorf("a second reading differs from\n%s", first)
		}
		if yielded == 0 || foreign && yielded > 1 {
			t.Errorf("%d things were yielded; no transcript: %v", yielded, foreign)
		}
	})
}

func fuzzFormat(f *testing.F, format string) { fuzz(f, format, sample(f, format)) }

func FuzzOpenAIChat(f *testing.F) { fuzzFormat(f, transcript.OpenAIChat) }
func FuzzAnthropic(f *testing.F)  { fuzzFormat(f, transcript.Anthropic) }
func FuzzClaudeCode(f *testing.F) { fuzzFormat(f, transcript.ClaudeCode) }
func FuzzCodex(f *testing.F)      { fuzzFormat(f, transcript.Codex) }
func FuzzResponses(f *testing.F)  { fuzzFormat(f, transcript.Responses) }
func FuzzATIF(f *testing.F)       { fuzzFormat(f, transcript.ATIF) }
func FuzzOpenHands(f *testing.F)  { fuzzFormat(f, transcript.OpenHands) }
func FuzzGemini(f *testing.F)     { fuzzFormat(f, transcript.Gemini) }
func FuzzPi(f *testing.F)         { fuzzFormat(f, transcript.Pi) }
func FuzzInspect(f *testing.F)    { fuzzFormat(f, transcript.Inspect) }
func FuzzLangChain(f *testing.F)  { fuzzFormat(f, transcript.LangChain) }
func FuzzPydanticAI(f *testing.F) { fuzzFormat(f, transcript.PydanticAI) }
func FuzzOTel(f *testing.F)       { fuzzFormat(f, transcript.OTel) }
func FuzzShareGPT(f *testing.F)   { fuzzFormat(f, transcript.ShareGPT) }
func FuzzBedrock(f *testing.F)    { fuzzFormat(f, transcript.Bedrock) }
func FuzzCline(f *testing.F)      { fuzzFormat(f, transcript.Cline) }

func FuzzArchive(f *testing.F) {
	fuzz(f, "", archive(f, zip.Store, "header.json", "{}", "samples/1.json", inspectSample))
}

func FuzzDetect(f *testing.F) {
	var seeds [][]byte
	for _, cases := range [][]readCase{containerCases, damageCases, conversationCases, agentCases, libraryCases, traceCases, requestCases, unreadCases, clineVariants, shareGPTVariants, libraryVariants, traceVariants} {
		for _, c := range cases {
			seeds = append(seeds, []byte(shorthand.Replace(c.in)))
		}
	}
	fuzz(f, "", seeds...)
}
