package transcript_test

import (
	"fmt"
	"strings"
	"testing"
)

// clineRun writes a task, a reply and the blocks of the user's next message. A text stands for a block of it.
func clineRun(reply string, blocks ...string) string {
	for i, block := range blocks {
		if !strings.HasPrefix(block, "{") {
			blocks[i] = fmt.Sprintf(`{"type":"text","text":%q}`, block)
		}
	}
	return `[` + clineTask + `,{"role":"assistant","content":` + reply + `},{"role":"user","content":[` + strings.Join(blocks, ",") + `]},SAY]`
}

const (
	clineRead   = `"<read_file></read_file>"`
	clineNative = `[{"type":"tool_use","id":"x","name":"t","input":{"task_progress":"1 of 2","n":1}}]`
)

var clineVariants = []readCase{
	{"notes after a result", clineRun(clineRead, "[read_file] Result:\nA", "\n# task_progress\n\nKeep a list.", "Tool [read_file] has been called 3 times."),
		"0 cline: > q | read_file({})=A | a"},
	{"a result on its label's line", clineRun(`"<attempt_completion></attempt_completion>"`, "[attempt_completion] Result: Done", "<feedback>\nr\n</feedback>"),
		`0 cline: > q | attempt_completion({})=Done\n<feedback>\nr\n</feedback> | > r | a`},
	{"a user's text that looks like a label", `[{"role":"user","content":"[build] Result: ok"},SAY]`, "0 openai-chat: > [build] Result: ok | a"},
	{"a label with a colon", clineRun(clineNative, "[subagent: x] Result:\nA"), `0 cline: > q | t({"n":1})=A | a`},
	{"a result with an image has no label", clineRun(clineRead, "A", `{"type":"image"}`), "0 cline: > q | read_file({})=A | a"},
	{"an answer in tags is no result", clineRun(clineRead, "<user_message>\nr\n</user_message>"),
		`0 cline: > q | read_file({})=? | > <user_message>\nr\n</user_message> | a¶warning line 1, step 1: the call to "read_file" has no result`},
	{"a call skipped after a denial", clineRun(`"<read_file></read_file><list_files></list_files>"`, "[read_file] Result:\nThe user denied it.", "Skipping tool after a previous tool. [list_files]"),
		"0 cline: > q | read_file({})=!The user denied it. list_files({})=!Skipping tool after a previous tool. [list_files] | a"},
	{"a failure without a label", clineRun(clineNative, `{"type":"tool_result","tool_use_id":"x","content":"{\"status\":\"error\"}"}`),
		`0 cline: > q | t({"n":1})=!{"status":"error"} | a`},
	{"an exit code on a line of its own", clineRun(clineRead, "[read_file] Result:", "Command executed badly.\nExit code: 2"),
		`0 cline: > q | read_file({})=!Command executed badly.\nExit code: 2 | a`},
	{"a summary", `[` + clineTask + `,{"role":"assistant","content":"so far","isSummary":true},SAY]`, "0 cline: > q | ~ | a"},
}

func TestVariantsOfCline(t *testing.T) { check(t, clineVariants) }

// turnsOf writes ShareGPT's turns from pairs of a speaker and a text.
func turnsOf(pairs ...string) string {
	var written []string
	for i := 0; i < len(pairs); i += 2 {
		written = append(written, fmt.Sprintf(`{"from":%q,"value":%q}`, pairs[i], pairs[i+1]))
	}
	return "[" + strings.Join(written, ",") + "]"
}

var shareGPTVariants = []readCase{
	{"calls in Python's syntax", turnsOf("assistant", `[Find Shop(near="a), b(", at=(1, 2)), t()]`, "tool", `["A","B"]`, "assistant", "[sighs (at length)]"),
		`0 sharegpt: > | Find Shop(near="a),b(",at=(1,2))=A t()=B | [sighs (at length)]`},
	{"a tag that is never closed", turnsOf("gpt", `<functioncall> {"name":"t","arguments":'1'} <|endoftext|>`, "tool", "A"), `0 sharegpt: > | t({"name":"t","arguments":'1'})=A`},
	{"a bare name", turnsOf("gpt", "<tool_call>s\n<arg_key>n</arg_key></tool_call><tool_call>t</tool_call>"), "0 sharegpt: > | s(s<arg_key>n</arg_key>)=$ t(t)=$"},
	{"a turn for each of two calls", turnsOf("function_call", `{"name":"s"}`, "function_call", `{"name":"t"}`, "observation", "A", "observation", "B"), "0 sharegpt: > | s()=A t()=B"},
	{"tags in JSON, and empty ones", turnsOf("gpt", `<tool_call> {"name":"t","arguments":"</tool_call>"}</tool_call>`,
		"tool", `<tool_response>{"name":"t","content":"</tool_response>"}</tool_response>`, "gpt", "a<tool_call></tool_call>"), "0 sharegpt: > | t(</tool_call>)=</tool_response> | a<tool_call></tool_call>"},
	{"an exit code", turnsOf("gpt", `<tool_call>{"name":"t"}</tool_call>`, "tool", `<tool_response>{"name":"t","content":{"exit_code":-1}}</tool_response>`),
		`0 sharegpt: > | t()=!{"exit_code":-1}`},
	{"results with the fields of a chat", `[{"from":"gpt","value":"","tool_calls":[{"id":"x","name":"t"},{"id":"y","name":"t"}]},` +
		`{"from":"tool","tool_call_id":"y","content":"B"},{"from":"tool","tool_call_id":"x","content":"A"}]`, "0 sharegpt: > | t()=A t()=B"},
	{"turns with a role and a content", `[ASK,{"role":"function_call","content":"{\"name\":\"t\"}"},{"role":"observation","content":"A"},SAY]`, "0 openai-chat: > q | t()=A | a"},
}

func TestVariantsOfShareGPT(t *testing.T) { check(t, shareGPTVariants) }

const (
	humanAsks = `{"type":"human","content":"q"}`
	aiCalls   = `{"type":"ai","content":"","tool_calls":[{"id":"x","name":"t"}]}`
)

var libraryVariants = []readCase{
	{"LangGraph: a stream of states", `{"messages":[` + humanAsks + `]}¶{"messages":[` + humanAsks + `,` + aiCalls + `]}¶` +
		`{"messages":[` + humanAsks + `,` + aiCalls + `,{"type":"tool","tool_call_id":"x","content":"A"}]}`, "0 langchain: > q | t()=A"},
	{"LangGraph: a checkpoint", `{"checkpoint":{"channel_values":{"messages":[` + aiCalls + `]}}}`, "0 langchain: > | t()=$"},
	{"LangChain: a result in the user's turn", `[` + aiCalls + `,{"type":"human","content":[{"type":"tool_result","tool_use_id":"x","content":"A"}]}]`, "0 langchain: > | t()=A"},
	{"LangChain: types as roles", `[{"role":"human","content":"q"},{"role":"ai","tool_calls":[{"name":"t"}]},{"role":"tool","content":"A","status":"error"}]`,
		"0 openai-chat: > q | t()=!A"},
	{"Codex: a compaction by the server", `{"type":"response_item","payload":{"type":"context_compaction"}}¶{"type":"response_item","payload":SAY}`, "0 codex: ~ | > | a"},
}

func TestVariantsOfLibraries(t *testing.T) { check(t, libraryVariants) }

const (
	sdkCall    = `{"type":"tool-call","toolCallId":"x","toolName":"t","input":{}}`
	callAsText = `"[{\"function\":{\"name\":\"t\",\"arguments\":1}}]"`
)

var traceVariants = []readCase{
	{"numbered attributes", plainSpan("1", "chat", `,"gen_ai.prompt.10.content":"r","gen_ai.prompt.2.content":"q","gen_ai.prompt.name":"n",`+
		`"gen_ai.completion.0.tool_calls.0.id":"x","gen_ai.completion.0.tool_calls.0.name":"t"}`) +
		plainSpan("2", "chat", `,"gen_ai.prompt.0.role":"assistant","gen_ai.prompt.0.content":"","gen_ai.completion.0.content":"a",`+
			`"gen_ai.prompt.1.content":"[{\"type\":\"tool_result\",\"tool_use_id\":\"x\",\"content\":\"A\"}]"}`), "0 otel: > q | > r | t()=A | a"},
	{"numbered attributes beside an output in no known form", plainSpan("1", "chat", `,"output.value":"Reply(...)",`+
		`"llm.output_messages.0.message.contents.0.message_content.type":"text","llm.output_messages.0.message.contents.0.message_content.text":"a",`+
		`"llm.output_messages.0.message.tool_calls.0.tool_call.function.name":"t"}`), "0 otel: > | a t()=$"},
	{"a list of events, and a tool's span without an operation", plainSpan("1", "chat", `,"events":[ASK,{"index":0,"message":`+callX+`}]}`) +
		plainSpan("2", "", `,"gen_ai.tool.name":"t","tool_response":"A"}`), "0 otel: > q | " + calledX},
	{"calls as a content", generation("1", "p", `[ASK]`, `{"role":"assistant","content":`+callAsText+`}`) +
		generation("2", "p", `[ASK,{"role":"tool","content":`+callAsText+`},{"role":"tool","content":"A"}]`, `SAY`), "0 otel: > q | t(1)=A | a"},
	{"an id around a result", plainSpan("1", "chat", genAICall) + generation("2", "0", `{"role":"tool","parts":[{"type":"tool_call_response","id":"x",`+
		`"response":"{\"call_id\":\"x\",\"result\":\"A\"}"}]}`, `SAY`), "0 otel: > | t()=A | a"},
	{"Vercel's AI SDK", generation("1", "p", `[ASK]`, `[`+sdkCall+`]`) + generation("2", "p", `[ASK,{"role":"assistant","content":[`+sdkCall+`]},`+
		`{"role":"tool","content":[{"type":"tool-result","toolCallId":"x","toolName":"t","output":{"type":"error-text","value":"A"}}]}]`,
		`{"role":"assistant","tool_calls":[`+sdkCall+`]}`), "0 otel: > q | t({})=!A | t({})=$"},
}

func TestVariantsOfTraces(t *testing.T) { check(t, traceVariants) }
