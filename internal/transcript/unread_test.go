package transcript_test

import "testing"

const clineTask = `{"role":"user","content":"<task>\nq\n</task>\n<environment_details>\n1\n</environment_details>"}`

// A call is read, or its run is refused.
var unreadCases = []readCase{
	{"events that are calls", `ASK¶{"type":"tool_use","tool_name":"t"}¶{"type":"tool_result","output":"A"}¶{"type":"stats","tool_calls":1}¶SAY`,
		`error f: line 2: a call has the unknown form "tool_use", so the run cannot be replayed`},
	{"an event that holds calls", `[ASK,{"type":"new","data":{"toolCalls":[{"name":"t"}]}},SAY]`,
		`error f: line 1: a call has the unknown form "new", so the run cannot be replayed`},
	{"a result of an unknown type", `[ASK,{"type":"function_call","name":"t"},{"type":"function_call_result","output":"A"}]`,
		`error f: line 1: a call has the unknown form "function_call_result", so the run cannot be replayed`},
	{"a provider's own tool", `[ASK,{"role":"assistant","content":[{"type":"server_tool_use","name":"t"},{"type":"text","text":"a"}],` +
		`"usage":{"server_tool_use":{"web_search_requests":1}}}]`, "0 anthropic: > q | a"},
	{"a call that tau2 has turned into text", `[ASK,{"role":"assistant","content":"a","raw_data":{"message":{"tool_calls":[{"name":"done"}]}}}]`, "0 QA"},
	{"empty columns of a table", `[ASK,{"role":"assistant","content":"a","tool_calls":"","function_call":{"name":null}}]`, "0 QA"},
	{"results that name only their tools", `[ASK,{"role":"assistant","tool_calls":[{"name":"s"},{"name":"t"}]},` +
		`{"role":"tool","tool_name":"t","content":"B"},{"role":"tool","name":"s","content":"A"}]`, "0 openai-chat: > q | s()=A t()=B"},
	{"a response in chunks", `{"request":{"messages":[ASK,SAY,ASK]},"response":[{"choices":[{"delta":{"tool_calls":[{"function":{"name":"t"}}]}}]}]}`,
		`error f: line 1: the calls in "response" have an unknown form, so the run cannot be replayed`},
	{"a run under the name of a response", `{"outputs":{"messages":[ASK,` + callX + `,` + answerX + `]}}`, "0 openai-chat: > q | " + calledX},
	{"LangChain: after a plain message", `[ASK,{"type":"ai","content":"","tool_calls":[{"id":"x","name":"t"}]},{"type":"tool","tool_call_id":"x","content":"A"}]`,
		"0 openai-chat: > q | t()=A"},
	{"LangChain: an item of Responses", `[{"type":"ai","content":[{"type":"function_call","call_id":"x","id":"fc","name":"t"}]},{"type":"tool","tool_call_id":"x","content":"A"}]`,
		"0 langchain: > | t()=A"},
	{"LangChain: chunks of calls", `[{"type":"human","content":"q","data":{}},{"type":"AIMessageChunk","content":"a","tool_call_chunks":[{"name":"t"}]}]`,
		`error f: line 1: a call has the unknown form "tool_call_chunks", so the run cannot be replayed`},
	{"ShareGPT: a field of calls", `[{"from":"gpt","value":"","tool_calls":[{"function":{"name":"t"}}]},{"from":"tool","value":"A"},` +
		`{"from":"gpt","value":"a","function_call":{"name":"t"}}]`,
		`error f: line 1: a call has the unknown form "function_call", so the run cannot be replayed`},
	{"pi: a block of another API", `{"type":"message","message":{"role":"assistant","timestamp":1,"content":[{"type":"tool_use","name":"t"}]}}`,
		"0 pi: > | t()=$"},
	{"Gemini: a message without parts", `[{"role":"user","parts":["q"]},{"role":"model","parts":["a"]},{"role":"model","content":"b"},{"role":"model"}]`,
		"0 gemini: > q | a¶warning line 1, step 1: something that is not a message was left out"},
	{"Pydantic AI: a result that looks like parts", `[{"kind":"response","parts":[{"part_kind":"tool-call","tool_name":"t"}]},` +
		`{"kind":"request","parts":[{"part_kind":"tool-return","tool_name":"t","content":[{"type":"text","id":4}]}]}]`, `0 pydantic-ai: > | t()=[{"type":"text","id":4}]`},
	{"Cline: reasoning between messages", `[` + clineTask + `,{"type":"reasoning","summary":[]},SAY]`, "0 cline: > q | a"},
	{"parts that are named after their tools", `[{"role":"assistant","parts":[{"type":"step-start"},{"type":"tool-t","toolCallId":"x"}]}]`,
		`error f: line 1: a call has the unknown form "toolCallId", so the run cannot be replayed`},
	{"a span's output that was cut", plainSpan("1", "chat", `,"gen_ai.output.messages":"[{\"type\":\"tool_call\",\"na"}`),
		`error f: line 1: the output of the span "n" has an unknown form, so the run cannot be replayed`},
	{"spans whose results name no call", generation("1", "p", `[ASK]`, callX) + generation("2", "r", `[ASK,`+callX+`,{"role":"t","content":"A"}]`, `SAY`),
		`0 otel: > q | t({"a":1,"b":2})=? | a¶warning line 1, step 1: the call to "t" (id "x1") has no result`},
	{"an unknown call beside a known one", `[ASK,{"role":"assistant","content":[{"type":"tool_use","name":"t"},{"type":"toolRequest","name":"u"}]}]`,
		`error f: line 1: a call has the unknown form "toolRequest", so the run cannot be replayed`},
	{"calls in an unknown role", `[ASK,SAY,{"role":"agent","tool_calls":[{"name":"t"}]}]`, `error f: line 1: a call has the unknown form "tool_calls", so the run cannot be replayed`},
	{"a refused run keeps its number", `{"messages":[ASK,{"role":"assistant","content":"a","tool_uses":[{"name":"t"}]}]}¶RUN`, `error f: line 1: a call has the unknown form "tool_uses", so the run cannot be replayed¶1 QA`},
	{"Bedrock: a log of invocations", `{"input":{"inputBodyJson":{"messages":[{"role":"user","content":[{"text":"q"}]}]}},` +
		`"output":{"outputBodyJson":{"output":{"message":{"role":"assistant","content":[{"toolUse":{"name":"t"}}]}},"stopReason":"max_tokens"}}}`,
		"0 bedrock: > q | t()=$ [cut_off]"},
	{"Vercel's AI SDK", `[ASK,{"role":"assistant","content":[{"type":"tool-call","toolCallId":"x","toolName":"t","input":{}}]},` +
		`{"role":"tool","content":[{"type":"tool-result","toolCallId":"x","toolName":"t","output":{"type":"error-text","value":"A"}}]}]`, "0 openai-chat: > q | t({})=!A"},
	{"Ollama: a request and its response", `{"request":{"messages":[ASK]},"response":{"done":true,"message":{"role":"assistant","tool_calls":[{"function":{"name":"t"}}]}}}`,
		"0 openai-chat: > q | t()=$"},
}

// A reply that the user broke off is no answer of the model's.
var interruptedCases = []readCase{
	{"Claude Code", `{"type":"user","message":ASK}¶{"type":"assistant","message":SAY}¶{"type":"user","message":{"role":"user","content":"[Request interrupted by user]"}}`,
		"0 claude-code: > q | a [paused] | > [Request interrupted by user]"},
	{"Codex", `{"type":"response_item","payload":ASK}¶{"type":"response_item","payload":SAY}¶{"type":"event_msg","payload":{"type":"turn_aborted"}}`,
		"0 codex: > q | a [paused]"},
	{"Codex, between turns", `{"type":"response_item","payload":ASK}¶{"type":"response_item","payload":SAY}¶{"type":"event_msg","payload":{"type":"task_complete"}}¶` +
		`{"type":"event_msg","payload":{"type":"turn_aborted"}}`, "0 codex: > q | a"},
	{"Gemini CLI", `{"id":"1","timestamp":1,"type":"user","content":"q"}¶{"id":"2","timestamp":1,"type":"gemini","content":"a"}¶` +
		`{"id":"3","timestamp":1,"type":"info","content":"Request cancelled."}`, "0 gemini: > q | a [paused]"},
}

func TestInterruptedReplies(t *testing.T) { check(t, interruptedCases) }

func TestNoCallIsLostInSilence(t *testing.T) { check(t, unreadCases) }
