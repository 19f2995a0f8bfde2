package transcript_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfsm/agentfsm/internal/transcript"
)

type readCase struct{ name, in, want string }

const (
	ask   = `{"role":"user","content":"q"}`
	say   = `{"role":"assistant","content":"a"}`
	whole = `{"messages":[` + ask + `,` + say + `]}`
)

// shorthand keeps the cases readable.
var shorthand = strings.NewReplacer("ASK", ask, "SAY", say, "RUN", whole, "QA", "openai-chat: > q | a", "¶", "\n")

func check(t *testing.T, cases []readCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if got, want := outline(t, strings.NewReader(shorthand.Replace(c.in)), ""), shorthand.Replace(c.want); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

var containerCases = []readCase{
	{"bare array", `[ASK,SAY]`, "0 QA"},
	{"message per line", `ASK¶SAY¶`, "0 QA"},
	{"array per line", `[ASK,SAY]¶[ASK,SAY]`, "0 QA¶1 QA"},
	{"array of arrays", `[[ASK,SAY],[ASK,SAY]]`, "0 QA¶1 QA"},
	{"array of runs", `[RUN,RUN]`, "0 QA¶1 QA"},
	{"joined files", "RUN\ufeff[RUN]RUN", "0 QA¶1 QA¶2 QA"},
	{"simulations", `{"a":1,"simulations":[RUN,RUN],"z":{"b":"]}"}}¶{"simulations":[RUN]}`, "0 QA¶1 QA¶2 QA"},
	{"runs under any name", `{"results":[RUN,RUN]}`, "0 QA¶1 QA"},
	{"messages under any name", `{"chat_log":[ASK,SAY]}`, "0 QA"},
	{"messages one level down", `{"result":RUN}`, "0 QA"},
	{"messages as text", `{"messages":"[{\"role\":\"user\",\"content\":\"q\"},{\"role\":\"assistant\",\"content\":\"a\"}]"}`, "0 QA"},
	{"request and response", `{"request":{"body":{"messages":[ASK]}},"response":{"body":{"choices":[{"message":SAY,"finish_reason":"length"}]}}}`, "0 QA [cut_off]"},
	{"choices beside messages", `{"messages":[ASK],"choices":[{"message":SAY}]}`, "0 QA"},
	{"Anthropic response", `{"messages":[ASK],"response":{"role":"assistant","content":[{"type":"text","text":"a"}],"stop_reason":"refusal"}}`, "0 anthropic: > q | a [refusal]"},
	{"Responses with a text input", `{"input":"q","output":[SAY],"status":"incomplete"}`, "0 responses: > q | a [cut_off]"},
	{"prompt and completion", `{"prompt":[ASK],"completion":[SAY]}`, "0 QA"},
	{"chat messages as output", `{"input":[ASK],"output":[{"role":"assistant","tool_calls":[{"name":"t"}]}]}`, "0 openai-chat: > q | t()=$"},
	{"a reply in many parts", `{"input":"q","output":[SAY,SAY,SAY]}`, `0 responses: > q | a\n\na\n\na`},
	{"an evaluation that never began", `{"instance_id":"x","history":null}`, "0 openhands:¶warning line 1: no reply of a model was found in this run"},
	{"no messages", `{"messages":[]}`, "0 openai-chat:¶warning line 1: no reply of a model was found in this run"},
	{"header before a log", `{"started":1}¶ASK¶SAY`, "0 QA"},
}

func TestContainers(t *testing.T) { check(t, containerCases) }

var damageCases = []readCase{
	{"bad line", `RUN¶{"messages":oops}¶RUN`, "0 QA¶error f: line 2: invalid JSON: found 'o' in place of a value¶2 QA"},
	{"bad first lines", `log started¶at noon¶RUN`, "error f: line 1: invalid JSON: found 'l' in place of a value¶error f: line 2: invalid JSON: found 'a' in place of a value¶2 QA"},
	{"line cut in a string", `RUN¶{"messages":[{"ro¶RUN`, "0 QA¶error f: line 2: the JSON is cut short¶2 QA"},
	{"line cut before a value", `{"messages":[¶RUN¶RUN`, "error f: line 1: the JSON is cut short¶1 QA¶2 QA"},
	{"many lines cut", `{"messages":[¶{"a":[¶{"a":[¶RUN¶{¶"messages":[ASK,SAY]}`,
		"error f: line 1: the JSON is cut short¶error f: line 2: the JSON is cut short¶error f: line 3: the JSON is cut short¶3 QA¶4 QA"},
	{"array line cut", `[ASK,¶[ASK,SAY]¶`, "error f: line 1: the JSON is cut short¶1 QA"},
	{"lines of another kind", `{"a":1}¶RUN¶{"messages":7}¶RUN`, "error f: line 1: no messages in a known format¶1 QA¶error f: line 3: no messages in a known format¶3 QA"},
	{"bad run in a one-line array", `[{"a":tru},RUN,{"b":[1 2]},7,RUN]`, "error f: line 1: invalid JSON: found 't' in place of a value¶1 QA¶" +
		"error f: line 1: invalid JSON: found '2' in place of a comma or ]¶error f: line 1: no messages in a known format¶4 QA"},
	{"bad run in an indented array", `[¶  RUN,¶  {¶    "messages": [¶      {"role" "user"}¶  },¶  RUN¶]`, "0 QA¶error f: line 5: invalid JSON: found '\"' in place of a colon¶2 QA"},
	{"array cut short", `[RUN,RUN`, "0 QA¶1 QA¶error f: line 1: the JSON is cut short"},
	{"document cut short", `{¶  "messages": [¶    ASK,¶    {"ro`, "error f: line 1: the JSON is cut short"},
	{"torn last run", `RUN¶{"messa`, "0 QA¶warning line 2: the last line is torn and was left out; the file may still be being written"},
	{"torn last message", `ASK¶SAY¶{"ro`, "0 QA¶warning line 3, step 1: the last line is torn and was left out; the file may still be being written"},
	{"bad last line", `RUN¶{"messages":[¶`, "0 QA¶error f: line 2: the JSON is cut short"},
	{"bad line in a log", `ASK¶{oops}¶SAY`, "error f: line 2: invalid JSON: found 'o' in place of a name in double quotes¶0 QA¶warning line 2: a damaged record was left out"},
	{"trailing comma", `{"messages":[ASK,]}`, "error f: line 1: invalid JSON: a comma stands before ]"},
	{"too deep", `RUN¶{"a":` + strings.Repeat("[", 1001) + `¶RUN`, "0 QA¶error f: line 2: the JSON is nested deeper than the limit of 1000 levels¶2 QA"},
}

func TestDamage(t *testing.T) { check(t, damageCases) }

func errorsOf(r io.Reader, format string) (errs []error) {
	for _, err := range transcript.Read(r, "f", format) {
		errs = append(errs, err)
	}
	return errs
}

// endless repeats a text for ever.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

func TestNotTranscripts(t *testing.T) {
	for _, in := range []string{
		"", " \n", "\ufeff", "[]", "{}", "null", "[1,2]", "# Notes\n\n[a link](x)\n", "a,b\n1,2\n", "\x89PNG\r\n\x00\x00",
		`{"name":"x","steps":[{"run":"make"}]}`, `[{"name":"ann","role":"user"}]`, `{"a":oops}`, string(zipped([]byte("text"))),
		`{"display":"hello","sessionId":"s"}`, `{"results":[{"messages":[]}]}`,
	} {
		if errs := errorsOf(strings.NewReader(in), ""); len(errs) != 1 || !errors.Is(errs[0], transcript.ErrNotTranscript) {
			t.Errorf("%q gives %v", in, errs)
		}
	}
	for _, text := range []string{"text\n", "{\"a\":1}\n", "x\x00\x00"} {
		if errs := errorsOf(&endless{text: "  " + text}, ""); len(errs) != 1 || !errors.Is(errs[0], transcript.ErrNotTranscript) {
			t.Errorf("%q without end gives %v", text, errs)
		}
	}
}

func TestDamagedTranscriptsAreNotSkipped(t *testing.T) {
	packed := zipped([]byte(whole))
	for _, r := range []io.Reader{
		strings.NewReader(whole[:40]), bytes.NewReader(packed[:20]), bytes.NewReader(packed[:5]), iotest.ErrReader(io.ErrClosedPipe),
	} {
		errs := errorsOf(r, "")
		if _, ok := errors.AsType[*transcript.Error](errs[0]); len(errs) != 1 || !ok || errors.Is(errs[0], transcript.ErrNotTranscript) {
			t.Errorf("got %v", errs)
		}
	}
}

func TestRunsBeforeAReadErrorAreKept(t *testing.T) {
	r := io.MultiReader(strings.NewReader(whole+"\n"+whole[:9]), iotest.ErrReader(io.ErrClosedPipe))
	if errs := errorsOf(r, ""); len(errs) != 2 || errs[0] != nil || !errors.Is(errs[1], io.ErrClosedPipe) {
		t.Errorf("got %v", errs)
	}
}

func TestListsAreStreamed(t *testing.T) {
	for head, text := range map[string]string{"": whole + "\n", "[": whole + ",", `{"simulations":[`: whole + ","} {
		rest := &endless{text: text}
		for run, err := range transcript.Read(io.MultiReader(strings.NewReader(head), rest), "f", "") {
			if steps, _ := run.Counts(); err != nil || steps != 1 {
				t.Fatalf("after %q: run %d has %d steps: %v", head, run.Index, steps, err)
			}
			if run.Index == 10_000 {
				break
			}
		}
		if ahead := rest.read - 10_000*len(text); ahead > 5<<20 {
			t.Errorf("after %q: read %d bytes ahead", head, ahead)
		}
	}
}

func TestRecordSizeIsLimited(t *testing.T) {
	if testing.Short() {
		t.Skip("needs 400 MB")
	}
	huge := io.LimitReader(&endless{text: strings.Repeat("x", 1<<16)}, 257<<20)
	got := outline(t, io.MultiReader(strings.NewReader(`{"messages":["`), huge, strings.NewReader("\"]}\n"+whole)), "")
	if want := shorthand.Replace("error f: line 1: the record is larger than the limit of 256 MiB¶1 QA"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestJournalIsHandedBack(t *testing.T) {
	for _, lines := range []int{0, 100_000} {
		journal := `{"format":"agentfsm-journal","version":1}` + "\n" + strings.Repeat("{\"n\":1}\n", lines)
		errs := errorsOf(bytes.NewReader(zipped([]byte("\ufeff"+journal))), "")
		found, ok := errors.AsType[*transcript.JournalError](errs[0])
		if len(errs) != 1 || !ok {
			t.Fatalf("got %v", errs)
		}
		errorsOf(strings.NewReader(whole), "") // must not reuse the journal's memory
		if got, err := io.ReadAll(found.Journal); err != nil || string(got) != journal {
			t.Errorf("read %d bytes of %d: %v", len(got), len(journal), err)
		}
	}
}

func TestAskingForAFormat(t *testing.T) {
	const all = "openai-chat, anthropic, claude-code, codex, responses, atif, openhands, gemini, pi, inspect, langchain, pydantic-ai, otel, sharegpt, cline, bedrock"
	for _, c := range []struct{ format, in, want string }{
		{"anthropic", whole, "0 anthropic: > q | a"},
		{"atif", whole, "error f: not a transcript: line 1: this looks like openai-chat, not atif; the formats that are read are " + all},
		{"anthropic", `[{"role":"assistant","tool_calls":[{"name":"t"}]}]`,
			"0 anthropic: > | t()=$\nwarning line 1: the calls are written as in openai-chat, not anthropic, and were read so"},
		{"chat", whole, `error unknown format "chat": use one of ` + all},
	} {
		if diff := cmp.Diff(c.want, outline(t, strings.NewReader(c.in), c.format)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestMetaIsValidJSONOfTheSameType(t *testing.T) {
	run := onlyRun(t, []byte(`{"big":12345678901234567890,"nan":NaN,"text":"1","odd":"\u00e9\ud800`+"\xff"+`","list":[1],`+
		`"messages":[`+say+`],"bad":1.2.3,"info":{"ok":false,"deep":{"x":1}}}`))
	got, err := json.Marshal(run.Meta)
	if want := `{"big":12345678901234567890,"info.ok":false,"nan":null,"odd":"é��","text":"1"}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
	if len(run.Warnings) != 1 {
		t.Errorf("warnings: %v", run.Warnings)
	}
}

func TestWarningsAreBounded(t *testing.T) {
	run := onlyRun(t, []byte(say+strings.Repeat(`{"role":"tool","content":"r"}`, 50)))
	if n := len(run.Warnings); n != 21 || run.Warnings[n-1].Text != "this run has 30 more warnings" {
		t.Errorf("warnings: %v", run.Warnings)
	}
}
