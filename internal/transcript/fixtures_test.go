package transcript_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/agentfsm/agentfsm/internal/transcript"
)

// story is what the sample of every format records.
const story = `> Do we have enough rye flour for Saturday’s bake?` +
	` | I'll check the shelf. stock({"item":"rye"})=!Error: no item is called rye` +
	` | stock({"item":"ryeflour"})=4 kg plan({"day":"Saturday"})=9 kg of rye flour` +
	` | No: 4 kg are left, and Saturday takes 9 kg.`

func sample(tb testing.TB, format string) []byte {
	tb.Helper()
	paths, _ := filepath.Glob(filepath.Join("..", "..", "fixtures", "transcripts", format+".json*"))
	if len(paths) != 1 {
		tb.Fatalf("samples of %s: %v", format, paths)
	}
	data, err := os.ReadFile(paths[0])
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func onlyRun(t *testing.T, data []byte) transcript.Run {
	t.Helper()
	var runs []transcript.Run
	for run, err := range transcript.Read(bytes.NewReader(data), "f", "") {
		if err != nil {
			t.Fatal(err)
		}
		runs = append(runs, run)
	}
	if len(runs) != 1 {
		t.Fatalf("read %d runs, want 1", len(runs))
	}
	return runs[0]
}

func TestSamplesKeepSystemUsageAndMeta(t *testing.T) {
	for format, meta := range map[string]string{
		transcript.OpenAIChat: `{"info.passed":true,"info.trial":2,"reward":1.0,"task":"rye"}`,
		transcript.Anthropic: `{"model":"example-1","stop_reason":"end_turn",` +
			`"usage.cache_read_input_tokens":100,"usage.input_tokens":500,"usage.output_tokens":60}`,
		transcript.ClaudeCode: `{"isSidechain":false,"model":"example-1","sessionId":"s1","version":"2.0.0"}`,
		transcript.Codex:      `{"git.branch":"main","id":"s1","model":"example-1"}`,
		transcript.Responses: `{"response.object":"response","response.status":"completed",` +
			`"responses_create_params.instructions":"You look after a small bakery's stock.","reward":1}`,
		transcript.ATIF: `{"agent.name":"baker","agent.version":"1","final_metrics.total_completion_tokens":60,` +
			`"final_metrics.total_prompt_tokens":600,"schema_version":"ATIF-v1.6","session_id":"s1"}`,
		transcript.OpenHands:  `null`,
		transcript.Gemini:     `{"kind":"main","model":"example-1","projectHash":"p1","sessionId":"s1"}`,
		transcript.Pi:         `{"cwd":"/bakery","id":"s1","model":"example-1","version":3}`,
		transcript.Inspect:    `{"epoch":1,"id":1,"model":"example-1","scores.match":"C","target":"no","task":"rye"}`,
		transcript.LangChain:  `{"model_name":"example-1"}`,
		transcript.PydanticAI: `{"model_name":"example-1"}`,
		transcript.OTel:       `{"model":"example-1","parent":"invoke_agent baker","trace_id":"a1"}`,
		transcript.ShareGPT:   `{"model":"example-1"}`,
		transcript.Cline:      `null`,
	} {
		t.Run(format, func(t *testing.T) {
			run := onlyRun(t, sample(t, format))
			if got, _ := json.Marshal(run.Meta); string(got) != meta {
				t.Errorf("meta is %s\nwant %s", got, meta)
			}
			total := run.Usage
			for _, turn := range run.Turns {
				total = total.Add(turn.Reply.Usage)
			}
			if (total.Input != 600 || total.Output != 60) && format != transcript.ShareGPT {
				t.Errorf("usage is %+v, want 600 in and 60 out", total)
			}
			withoutSystem := []string{transcript.ClaudeCode, transcript.Gemini, transcript.Pi, transcript.Cline}
			if run.System != "You look after a small bakery's stock." && !slices.Contains(withoutSystem, format) {
				t.Errorf("system prompt is %q", run.System)
			}
		})
	}
}

var zstdEncoder, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))

func zipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy) func([]byte) []byte {
	return func(data []byte) []byte {
		out, _ := unicode.UTF16(order, bom).NewEncoder().Bytes(data)
		return out
	}
}

func replacing(old, with string) func([]byte) []byte {
	return func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(old), []byte(with)) }
}

// relaid writes each top-level value anew.
func relaid(write func(*bytes.Buffer, []byte) error, between string) func([]byte) []byte {
	return func(data []byte) []byte {
		var out bytes.Buffer
		var value json.RawMessage
		for dec := json.NewDecoder(bytes.NewReader(data)); dec.Decode(&value) == nil; out.WriteString(between) {
			_ = write(&out, value)
		}
		return out.Bytes()
	}
}

func indented(by string) func(*bytes.Buffer, []byte) error {
	return func(out *bytes.Buffer, value []byte) error { return json.Indent(out, value, "", by) }
}

func TestSamplesAsPeopleSaveThem(t *testing.T) {
	ways := map[string]func([]byte) []byte{
		"as it is":        bytes.Clone,
		"BOM":             func(data []byte) []byte { return append([]byte("\ufeff"), data...) },
		"UTF-16LE":        utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":        utf16(unicode.BigEndian, unicode.UseBOM),
		"gzip":            zipped,
		"zstd":            func(data []byte) []byte { return zstdEncoder.EncodeAll(data, nil) },
		"gzip of UTF-16":  func(data []byte) []byte { return zipped(utf16(unicode.LittleEndian, unicode.UseBOM)(data)) },
		"CRLF":            replacing("\n", "\r\n"),
		"CR":              replacing("\n", "\r"),
		"blank lines":     replacing("\n", "\n \n\n"),
		"no last newline": bytes.TrimSpace,
		"escaped":         replacing("’", `\u2019`),
		"escaped names":   replacing(`"type"`, `"\u0074ype"`),
		"unknown fields":  replacing(`"type":`, `"new":{"loss":NaN,"range":[-Infinity,Infinity,"\ud800"]},"type":`),
		"one line":        relaid(json.Compact, ""),
		"pretty":          relaid(indented("\t"), "\n"),
		"not indented":    relaid(indented(""), "\n"),
		"in an array": func(data []byte) []byte {
			return []byte("[" + strings.TrimSuffix(string(relaid(json.Compact, ",")(data)), ",") + "]")
		},
	}
	for _, format := range transcript.Formats() {
		for way, save := range ways {
			t.Run(format+"/"+way, func(t *testing.T) {
				data := save(sample(t, format))
				for _, asked := range []string{"", format} {
					got := outline(t, iotest.OneByteReader(bytes.NewReader(data)), asked)
					if diff := cmp.Diff("0 "+format+": "+story, got); diff != "" {
						t.Errorf("format %q:\n%s", asked, diff)
					}
				}
			})
		}
	}
}

// Wherever a sample is cut, what is lost is told.
func TestSamplesCutShort(t *testing.T) {
	for _, format := range transcript.Formats() {
		data := bytes.TrimSpace(sample(t, format))
		for n := 1; n < len(data); n += 13 {
			if data[n] == '\n' || data[n-1] == '\n' {
				continue
			}
			got := outline(t, bytes.NewReader(data[:n]), "")
			if !strings.Contains(got, "error f:") && !strings.Contains(got, "is torn") {
				t.Fatalf("%s cut at byte %d reads as\n%s", format, n, got)
			}
		}
	}
}
