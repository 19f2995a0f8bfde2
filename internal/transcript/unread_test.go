package transcript_test

import "testing"

const clineTask = `{"role":"user","content":"<task>\nq\n</task>\n<environment_details>\n1\n</environment_details>"}`

// A call is read, or there is a warning.
var unreadCases = []readCase{
	{"events that are calls", `ASK¶{"type":"tool_use","tool_name":"t"}¶{"type":"tool_result","output":"A"}¶{"type":"stats","tool_calls":1}¶SAY`,
		`0 QA¶warning line 2: a message or call of the unknown type "tool_use" was left out`},
	{"an event that holds calls", `[ASK,{"type":"new","data":{"toolCalls":[{"name":"t"}]}},SAY]`,
		`0 QA¶warning line 1: a message or call of the unknown type "new" was left out`},
	{"a result of an unknown type", `[ASK,{"type":"function_call","name":"t"},{"type":"function_call_result","output":"A"}]`,
		`0 responses: > q | t()=$¶warning line 1, step 1: a message or call of the unknown type "function_call_result" was left out`},
	{"a provider's own tool", `[ASK,{"role":"assistant","content":[{"type":"server_tool_use","name":"t"},{"type":"text","text":"a"}],` +
		`"usage":{"server_tool_use":{"web_search_requests":1}}}]`, "0 anthropic: > q | a"},
	{"a call that tau2 has turned into text", `[ASK,{"role":"assistant","content":"a","raw_data":{"message":{"tool_calls":[{"name":"done"}]}}}]`, "0 QA"},
	{"empty columns of a table", `[ASK,{"role":"assistant","content":"a","tool_calls":"","function_call":{"name":null}}]`, "0 QA"},
	{"results that name only their tools", `[ASK,{"role":"assistant","tool_calls":[{"name":"s"},{"name":"t"}]},` +
		`{"role":"tool","tool_name":"t","content":"B"},{"role":"tool","name":"s","content":"A"}]`, "0 openai-chat: > q | s()=A t()=B"},
	{"a response in chunks", `{"request":{"messages":[ASK,SAY,ASK]},"response":[{"choices":[{"delta":{"tool_calls":[{"function":{"name":"t"}}]}}]}]}`,
		`0 QA | > q¶warning line 1: the calls in "response" are in an unknown form and were left out`},
	{"a run under the name of a response", `{"outputs":{"messages":[ASK,` + callX + `,` + answerX + `]}}`, "0 openai-chat: > q | " + calledX},
	{"LangChain: after a plain message", `[ASK,{"type":"ai","content":"","tool_calls":[{"id":"x","name":"t"}]},{"type":"tool","tool_call_id":"x","content":"A"}]`,
		"0 openai-chat: > q | t()=A"},
	{"LangChain: an item of Responses", `[{"type":"ai","content":[{"type":"function_call","call_id":"x","id":"fc","name":"t"}]},{"type":"tool","tool_call_id":"x","content":"A"}]`,
		"0 langchain: > | t()=A"},
	{"LangChain: chunks of calls", `[{"type":"human","content":"q","data":{}},{"type":"AIMessageChunk","content":"a","tool_call_chunks":[{"name":"t"}]}]`,
		`0 langchain: > q | a¶warning line 1, step 1: a call in the unknown form "tool_call_chunks" was left out`},
	{"ShareGPT: a field of calls", `[{"from":"gpt","value":"","tool_calls":[{"function":{"name":"t"}}]},{"from":"tool","value":"A"},` +
		`{"from":"gpt","value":"a","function_call":{"name":"t"}}]`,
		`0 sharegpt: > | t()=A | a¶warning line 1, step 2: a call in the unknown form "function_call" was left out`},
	{"pi: a block of another API", `{"type":"message","message":{"role":"assistant","timestamp":1,"content":[{"type":"tool_use","name":"t"}]}}`,
		`0 pi: > |¶warning line 1, step 1: a call in the unknown form "tool_use" was left out`},
	{"Gemini: a message without parts", `[{"role":"user","parts":["q"]},{"role":"model","parts":["a"]},{"role":"model","content":"b"},{"role":"model"}]`,
		"0 gemini: > q | a¶warning line 1, step 1: something that is not a message was left out"},
	{"Pydantic AI: a result that looks like parts", `[{"kind":"response","parts":[{"part_kind":"tool-call","tool_name":"t"}]},` +
		`{"kind":"request","parts":[{"part_kind":"tool-return","tool_name":"t","content":[{"type":"text","id":4}]}]}]`, `0 pydantic-ai: > | t()=[{"type":"text","id":4}]`},
	{"Cline: reasoning between messages", `[` + clineTask + `,{"type":"reasoning","summary":[]},SAY]`, "0 cline: > q | a"},
	{"parts that are named after their tools", `[{"role":"assistant","parts":[{"type":"step-start"},{"type":"tool-t","toolCallId":"x"}]}]`,
		`0 otel: > |¶warning line 1, step 1: a call in the unknown form "toolCallId" was left out`},
	{"a span's output that was cut", plainSpan("1", "chat", `,"gen_ai.output.messages":"[{\"type\":\"tool_call\",\"na"}`),
		`0 otel: > | [{"type":"tool_call","na¶warning line 1, step 1: the output of the span "n" is in an unknown form, so its calls were left out`},
	{"spans whose results name no call", generation("1", "p", `[ASK]`, callX) + generation("2", "r", `[ASK,`+callX+`,{"role":"t","content":"A"}]`, `SAY`),
		`0 otel: > q | t({"a":1,"b":2})=? | a¶warning line 1, step 1: the call to "t" (id "x1") has no result`},
}

func TestNoCallIsLostInSilence(t *testing.T) { check(t, unreadCases) }
