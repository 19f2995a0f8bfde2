package transcript_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/agentfsm/agentfsm/internal/transcript"
)

const inspectSample = `{"id":1,"epoch":1,"target":"","messages":[` + ask + `,` + say + `]}`

func geminiLine(id, kind, rest string) string {
	return fmt.Sprintf(`{"id":%q,"timestamp":"t","type":%q,%s}`, id, kind, rest)
}

var libraryCases = []readCase{
	{"Gemini: results by name", `{"contents":[{"parts":[{"text":"q"}]},{"role":"model","parts":[{"text":"hm","thought":true},{"functionCall":{"name":"s"}}]},
		{"role":"model","parts":[{"function_call":{"name":"t","args":{}}}]},
		{"role":"user","parts":[{"functionResponse":{"name":"t","response":{"error":"B"}}},{"functionResponse":{"name":"s","response":{"n":1}}}]}],
		"response":{"candidates":[{"content":{"parts":[{"text":"a"}]},"finishReason":"MAX_TOKENS"}]}}`, `0 gemini: > q | s()={"n":1} t({})=!B | a [cut_off]`},
	{"Gemini CLI: a session as one object", `{"sessionId":"s","projectHash":"p","messages":[` + geminiLine("1", "user", `"content":"q"`) + "," +
		geminiLine("2", "gemini", `"content":"","toolCalls":[{"id":"x","name":"t","status":"cancelled"}]`) + "]}", "0 gemini: > q | t()=!"},
	{"Gemini CLI: history written again", `{"$set":{}}¶` + geminiLine("1", "gemini", `"content":"","toolCalls":[{"id":"x","name":"t","result":[
		{"functionResponse":{"id":"w","response":{"output":"W"}}},{"functionResponse":{"id":"x","response":{"output":"Output: A\nProcess Group PGID: 7"}}}]}]`) +
		geminiLine("2", "user", `"content":[{"functionResponse":{"id":"x","response":{}}}]`) +
		`{"$set":{"messages":[` + geminiLine("1", "gemini", `"content":"masked"`) + "," + geminiLine("3", "gemini", `"content":[{"functionCall":{"id":"x","name":"t"}}]`) + "]}}",
		"0 gemini: > | t()=A"},
	{"pi: replies that were broken off", `{"type":"session","id":"s","cwd":"/"}¶{"type":"message","message":{"role":"assistant","stopReason":"aborted",` +
		`"content":[{"type":"toolCall","id":"x","name":"t"}]}}¶{"type":"message","message":{"role":"bashExecution"}}¶{"type":"compaction"}¶` +
		`{"type":"message","message":{"role":"assistant","stopReason":"error","errorMessage":"529","content":[]}}`, "0 pi: > | [aborted] t()=? | ~ | [529] [paused]"},
	{"pi: events", `{"type":"session","id":"s","cwd":"/"}¶{"type":"message_start","message":SAY}¶{"type":"message_end","message":SAY}¶{"type":"new","message":SAY}`,
		`0 pi: > | a¶warning line 4, step 1: a message on a line of the unknown type "new" was left out`},
	{"Inspect: samples one to a line", inspectSample + "¶" + inspectSample, "0 inspect: > q | a¶1 inspect: > q | a"},
	{"Inspect: a sample that failed, and a provider's tool", `{"samples":[{"epoch":1,"target":"","messages":[]},{"epoch":2,"target":"","messages":[ASK,
		{"role":"assistant","content":[{"type":"tool_use","name":"web_search"},{"type":"text","text":"a"}]},{"role":"user","content":"image","tool_call_id":["x"]}]}]}`,
		"0 inspect:¶warning line 1: no reply of a model was found in this run¶1 inspect: > q | a"},
	{"LangChain: a thread", `{"values":{"messages":[{"type":"human","content":"q"},{"type":"AIMessageChunk","content":"","tool_calls":[{"id":"x","name":"s","args":{}}],
		"invalid_tool_calls":[{"id":"y","name":"t","args":"{"}],"additional_kwargs":{"tool_calls":[{"id":"x","function":{"name":"s"}}]}},
		{"type":"tool","tool_call_id":"y","content":"B","status":"error"},{"type":"tool","tool_call_id":"x","content":"A"}]}}`, "0 langchain: > q | s({})=A t({)=!B"},
	{"LangChain: early calls", `[{"type":"ai","data":{"content":"","additional_kwargs":{"function_call":{"name":"t","arguments":"1"}}}},
		{"type":"function","data":{"name":"t","content":"A"}}]`, "0 langchain: > | t(1)=A"},
	{"Pydantic AI: outcomes and feedback", `[{"kind":"response","parts":[{"part_kind":"builtin-tool-call","tool_name":"web"},{"part_kind":"tool-call","tool_name":"t","args":{"args_dict":{}}}]},
		{"kind":"request","parts":[{"part_kind":"tool-return","tool_name":"t","content":{"n":1},"outcome":"denied"}]},{"kind":"response","parts":[{"part_kind":"text","content":"a"}]},
		{"kind":"request","parts":[{"part_kind":"retry-prompt","content":"again"}]},{"kind":"response","parts":[]}]`,
		`0 pydantic-ai: > | t({})=!{"n":1} | a | > |`},
	{"Pydantic AI: a new kind of call", `[{"kind":"response","parts":[{"part_kind":"new","tool_name":"t"}]}]`, `error f: line 1: a call has the unknown form "new", so the run cannot be replayed`},
	{"ShareGPT: turns of calls", `[{"from":"human","value":"q"},{"from":"function_call","value":"[{\"name\":\"s\"},{\"name\":\"t\",\"arguments\":{}}]"},
		{"from":"observation","value":"[\"A\",{\"n\":1}]"}]`, `0 sharegpt: > q | s()=A t({})={"n":1}`},
	{"ShareGPT: a Python literal", `[{"from":"gpt","value":"<think>Use <tool_call> tags.</think><tool_call>{'arguments': {'name': 'ann'}, 'name': 't'}</tool_call>"},
		{"from":"human","value":"<tool_response>A</tool_response>"}]`, `0 sharegpt: > | t({'arguments':{'name':'ann'},'name':'t'})=A`},
	{"ShareGPT: a call drafted in thought", `[{"from":"gpt","value":"<think><tool_call>{\"name\":\"s\"}</tool_call></think><tool_call>{\"name\":\"t\"}</tool_call>"}]`,
		"0 sharegpt: > | t()=$"},
	{"ShareGPT: a call made in thought", `[{"from":"gpt","value":"<think><tool_call>{\"name\":\"s\"}</tool_call></think>"}]`, "0 sharegpt: > | <think></think> s()=$"},
	{"Cline: markup, feedback and an end", `[{"role":"user","content":"<task>\nq\n</task>\n<environment_details>\n1\n</environment_details>"},
		{"role":"assistant","content":"Use <read_file> later.<write_to_file><content><content>1</content></content><task_progress>x</task_progress></write_to_file>"},
		{"role":"user","content":"[write_to_file for 'a'] Result:\nThe user denied this.\n<feedback>\nno\n</feedback>"},SAY,
		{"role":"user","content":"[ERROR] You did not use a tool"},{"role":"assistant","content":"<attempt_completion><result>b</result></attempt_completion>"}]`,
		`0 cline: > q | Use <read_file> later. write_to_file({"content":"<content>1</content>"})=!The user denied this.\n<feedback>\nno\n</feedback>` +
			` | > no | a | > | attempt_completion({"result":"b"})=$`},
}

func TestLibrariesAndAgents(t *testing.T) { check(t, libraryCases) }

// generation writes an observation of Langfuse, on a line.
func generation(id, parent, input, output string) string {
	return fmt.Sprintf(`{"id":%q,"traceId":"t","parentObservationId":%q,"type":"GENERATION","name":"chat","startTime":"2026-01-03T06:00:0%[1]sZ","input":%[3]s,"output":%s}¶`,
		id, parent, input, output)
}

func plainSpan(id, operation, more string) string {
	return fmt.Sprintf(`{"trace_id":"t","span_id":%q,"parent_span_id":"0","name":"n","start_time":%[1]s,"attributes":{"gen_ai.operation.name":%q%s}¶`, id, operation, more)
}

const (
	callX     = `{"role":"assistant","tool_calls":[{"id":"x1","function":{"name":"t","arguments":"{\"a\": 1, \"b\": 2}"}}]}`
	answerX   = `{"role":"tool","tool_call_id":"x1","content":"A"}`
	calledX   = `t({"a":1,"b":2})=A`
	genAICall = `,"gen_ai.output.messages":[{"role":"assistant","parts":[{"type":"tool_call","id":"x","name":"t"}]}]}`
)

var traceCases = []readCase{
	{"messages of an API", generation("2", "p", `{"messages":[ASK,`+callX+`,`+answerX+`]}`, `{"choices":[{"message":SAY}]}`) +
		generation("1", "p", `[ASK,{"role":"tool","content":{"function":{"name":"t"}}}]`, callX), "0 otel: > q | " + calledX + " | a"},
	{"a parent for each request", generation("1", "p", `[ASK]`, callX) + generation("2", "r", `[ASK,`+callX+`,`+answerX+`]`, `"a"`) + generation("3", "s", `[ASK]`, `SAY`),
		"0 otel: > q | " + calledX + " | a¶1 otel: > q | a"},
	{"inputs that hold only what is new", generation("1", "p", `[ASK]`, callX) + generation("2", "p", `[`+answerX+`]`, `SAY`) + generation("3", "p", `[ASK]`, `SAY`),
		"0 otel: > q | " + calledX + " | a | > q | a"},
	{"items of Responses", generation("1", "p", `[ASK]`, `{"output":[{"type":"reasoning","summary":[]},{"type":"function_call","call_id":"x","name":"s"},{"type":"function_call","call_id":"y","name":"t"}]}`),
		"0 otel: > q | s()=$ t()=$"},
	{"one request in two spans, one of them sent twice", generation("1", "p", `[ASK]`, `SAY`) + strings.Repeat(generation("2", "1", `[ASK]`, `SAY`), 2), "0 otel: > q | a"},
	{"a result in a tool's span", plainSpan("1", "chat", genAICall) +
		plainSpan("2", "execute_tool", `,"gen_ai.tool.name":"t","gen_ai.tool.call.result":"A"},"status":{"code":"ERROR"}`), "0 otel: > | t()=!A"},
	{"an operation of another name", plainSpan("1", "invoke_agent", genAICall) + plainSpan("2", "responses", genAICall), "0 otel: > | t()=$"},
	{"a failed request", generation("1", "p", `[ASK]`, `null,"level":"ERROR"`) + generation("2", "p", `[ASK]`, `SAY`),
		"0 otel: > q | a¶warning line 1: a request failed and has no reply"},
	{"no content", plainSpan("1", "chat", "}") + plainSpan("2", "execute_tool", `,"gen_ai.tool.name":"t"}`),
		`0 otel: > | [not recorded]¶warning line 1, step 1: the span "n" holds no output messages, so its calls are unknown¶` +
			`warning line 2, step 1: the tool "t" ran, but no reply in its trace holds a call`},
	{"a request that three layers have traced", strings.ReplaceAll(generation("1", "p", `[ASK]`, `SAY`)+generation("2", "1", `[ASK]`, `null`)+generation("3", "2", `[ASK]`, `SAY`), `"output":null`, `"x":1`),
		"0 otel: > q | a"},
	{"an unknown output", generation("1", "p", `[ASK]`, `[{"toolName":"t"}]`),
		`error f: line 1: the output of the span "chat" has an unknown form, so the run cannot be replayed`},
	{"structured attributes", `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"t","spanId":"1","name":"n","attributes":[{"key":"gen_ai.output.messages","value":
		{"arrayValue":{"values":[{"kvlistValue":{"values":[{"key":"role","value":{"stringValue":"assistant"}},{"key":"content","value":{"stringValue":"a"}}]}}]}}}]}]}]}]}`, "0 otel: > | a"},
}

func TestTraces(t *testing.T) { check(t, traceCases) }

func request(messages ...string) string {
	return `{"model":"m","messages":[` + strings.Join(messages, ",") + "]}¶"
}

const otherAsk = `{"role":"user","content":"r"}`

var requestCases = []readCase{
	{"requests, with a retry", request(ask) + request(ask) + strings.Repeat(request(ask, callX, answerX), 2) + request(ask, callX, answerX, say, otherAsk),
		"0 openai-chat: > q | " + calledX + " | a | > r"},
	{"requests with responses", `{"request":{"messages":[ASK]},"response":{"choices":[{"message":` + callX + `,"finish_reason":"length"}]}}¶` +
		`{"request":{"messages":[ASK,` + strings.Replace(callX, `\"a\": 1, \"b\": 2`, `\"b\":2,\"a\":1`, 1) + `,` + answerX + `]},"response":{"choices":[{"message":SAY}]}}`,
		"0 openai-chat: > q | " + calledX + " [cut_off] | a"},
	{"conversations that take turns", request(ask) + request(otherAsk) + request(otherAsk, say, ask) + request(ask, callX, answerX),
		"0 openai-chat: > q | " + calledX + "¶1 openai-chat: > r | a | > q"},
	{"a result that was shortened later", request(ask, callX, answerX) + request(ask, callX, strings.Replace(answerX, `"A"`, `"…"`, 1), say, otherAsk),
		"0 openai-chat: > q | " + calledX + " | a | > r"},
	{"equal runs", strings.Repeat(request(ask, callX, answerX), 2), "0 openai-chat: > q | " + calledX + "¶1 openai-chat: > q | " + calledX},
	{"trials", `{"reward":0,"messages":[ASK,` + callX + `,` + answerX + `]}¶{"reward":1,"model":"m","messages":[ASK,` + callX + `,` + answerX + `,SAY]}`,
		"0 openai-chat: > q | " + calledX + "¶1 openai-chat: > q | " + calledX + " | a"},
	{"a torn request", request(ask) + request(otherAsk, say) + request(ask, say, otherAsk) + `{"mod`,
		"0 openai-chat: > q | a | > r¶warning line 4: the last line is torn and was left out; the file may still be being written¶1 openai-chat: > r | a"},
}

func TestLogsOfRequests(t *testing.T) { check(t, requestCases) }

func TestALongConversationOutlastsManyShortOnes(t *testing.T) {
	var log strings.Builder
	history := []string{ask}
	for i := range 100 {
		log.WriteString(request(history...) + request(fmt.Sprintf(`{"role":"user","content":"%d"}`, i), say))
		history = append(history, callX, answerX)
	}
	runs, longest := 0, 0
	for run := range transcript.Read(strings.NewReader(shorthand.Replace(log.String())), "f", "") {
		steps, _ := run.Counts()
		runs, longest = runs+1, max(longest, steps)
	}
	if runs != 101 || longest != 99 {
		t.Errorf("read %d runs, the longest of %d steps", runs, longest)
	}
}

// archive zips pairs of a name and a text.
func archive(tb testing.TB, method uint16, entries ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	w.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor())
	for i := 0; i < len(entries); i += 2 {
		entry, err := w.CreateHeader(&zip.FileHeader{Name: entries[i], Method: method})
		if err != nil {
			tb.Fatal(err)
		}
		_, _ = io.WriteString(entry, entries[i+1])
	}
	if err := w.Close(); err != nil {
		tb.Fatal(err)
	}
	return out.Bytes()
}

func TestArchives(t *testing.T) {
	const want = "error f: samples/2.json: it holds no JSON object\n1 inspect: > q | a\nerror f: samples/3/sample.json: a sample that is stored in chunks cannot be read"
	for _, method := range []uint16{zip.Deflate, zstd.ZipMethodWinZip} {
		data := archive(t, method, "samples/1.json", "{}", "samples/2.json", "{", "samples/1.json", inspectSample, "samples/3/sample.json", "{}", "header.json", "{}")
		for _, r := range []io.Reader{bytes.NewReader(data), bytes.NewBuffer(data)} {
			if got := outline(t, r, ""); got != want {
				t.Errorf("method %d, from a %T: got\n%s", method, r, got)
			}
		}
		if errs := errorsOf(bytes.NewReader(data[:len(data)/2]), ""); len(errs) != 1 || errs[0] == nil || errors.Is(errs[0], transcript.ErrNotTranscript) {
			t.Errorf("half an archive gives %v", errs)
		}
	}
	if errs := errorsOf(bytes.NewReader(archive(t, zip.Store, "a.txt", "a")), ""); len(errs) != 1 || !errors.Is(errs[0], transcript.ErrNotTranscript) {
		t.Errorf("another archive gives %v", errs)
	}
}

func TestALogOfAnUnknownFormatIsToldFromOtherFiles(t *testing.T) {
	for in, isLog := range map[string]bool{`{"turns":[{"who":"assistant"}]}`: true, `{"name":"x"}`: false, "# The assistant\n": false} {
		err := errorsOf(strings.NewReader(in), "")[0]
		if errors.Is(err, transcript.ErrUnreadLog) != isLog || !errors.Is(err, transcript.ErrNotTranscript) || !strings.Contains(err.Error(), "pydantic-ai") {
			t.Errorf("%s gives %v", in, err)
		}
	}
}
