package transcript_test

import (
	"fmt"
	"strings"
	"testing"
)

// calling writes an assistant's message that calls t(1), t(2) and so on.
func calling(ids ...string) string {
	var calls []string
	for i, id := range ids {
		calls = append(calls, fmt.Sprintf(`{"id":%q,"function":{"name":"t","arguments":"%d"}}`, id, i+1))
	}
	return `{"role":"assistant","tool_calls":[` + strings.Join(calls, ",") + "]}¶"
}

func answer(id, s string) string {
	return fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"content":%q}¶`, id, s)
}

var conversationCases = []readCase{
	{"equal ids in one reply", "ASK" + calling("x", "x") + answer("x", "A") + answer("x", "B"), "0 openai-chat: > q | t(1)=A t(2)=B"},
	{"no ids", "ASK" + calling("", "") + answer("", "A") + answer("", " ERROR b"), "0 openai-chat: > q | t(1)=A t(2)=! ERROR b"},
	{"an id outranks order", "ASK" + calling("x", "y") + answer("", "B") + answer("x", "A"), "0 openai-chat: > q | t(1)=A t(2)=B"},
	{"results after two replies", "ASK" + calling("x") + calling("y") + answer("x", "A") + answer("y", "B"), "0 openai-chat: > q | t(1)=A | t(1)=B"},
	{"an id used again after a loss", "ASK" + calling("x") + calling("x") + answer("x", "B"),
		`0 openai-chat: > q | t(1)=? | t(1)=B¶warning line 1, step 1: the call to "t" (id "x") has no result`},
	{"a wrong id", "ASK" + calling("x") + answer("z", "A"),
		`0 openai-chat: > q | t(1)=A¶warning line 2, step 1: a result that names no call (id "z") was given to "t", by order`},
	{"a result twice", "ASK" + calling("x") + answer("x", "A") + answer("x", "B"),
		`0 openai-chat: > q | t(1)=A¶warning line 3, step 1: a second result for the call "x" was left out`},
	{"a stray result", "ASK" + answer("x", "A") + "SAY", `0 QA¶warning line 1: a result that answers no call was left out (id "x")`},
	{"an end on a call", "ASK" + calling("x") + `{"role":"exit","content":"bye"}`, "0 openai-chat: > q | t(1)=$"},
	{"an end between results", "ASK" + calling("x", "y") + answer("x", "A"),
		`0 openai-chat: > q | t(1)=A t(2)=$¶warning line 1, step 1: the call to "t" (id "y") has no result`},
	{"gaps", `[SAY,SAY,{"role":"user","content":""},{"role":"assistant","content":null}]`, "0 openai-chat: > | a | > | a | > [no text] |"},
	{"a simulated user's calls", `[SAY,{"role":"user","tool_calls":[{"id":"u","name":"reboot"}]},{"role":"tool","id":"u","content":"ok"},
		{"role":"assistant","tool_calls":[{"id":"u","name":"t","arguments":{"n":1}}]},{"role":"tool","id":"v","requestor":"user","content":"no"},
		{"role":"tool","id":"u","content":"Error rate: 0","error":false}]`, `0 openai-chat: > | a | > [the user calls reboot] | t({"n":1})=Error rate: 0`},
	{"demonstrations and id lists", `{"history":[{"role":"assistant","content":"demo","is_demo":true},ASK,` + calling("x") +
		`,{"role":"tool","tool_call_ids":["x"],"content":"A"}]}`, "0 openai-chat: > q | t(1)=A"},
	{"the first API's calls", `[ASK,{"role":"assistant","function_call":{"name":"t","arguments":"1"}},{"role":"function","content":"A"}]`, "0 openai-chat: > q | t(1)=A"},
	{"an action in prose", `[ASK,{"role":"assistant","content":"a","action":"ls"}]`,
		"0 QA¶warning line 1, step 1: the agent's actions are written in prose, not as tool calls, so no guard sees them"},
	{"a call in prose", `[ASK,{"role":"assistant","content":"<tool_call>"}]`,
		"0 openai-chat: > q | <tool_call>¶warning line 1, step 1: the agent's actions are written in prose, not as tool calls, so no guard sees them"},
	{"unknown things", `[ASK,{"role":"critic","content":"x"},null,{"role":"assistant","content":[{"type":"text","text":"a"},{"type":"new"}]}]`,
		`0 QA¶warning line 1: a message with the unknown role "critic" was left out¶` +
			`warning line 1: something that is not a message was left out`},
	{"unexpected types", `[{"role":"user","content":7},{"role":"assistant","usage":"n/a","extra":[],"tool_calls":[{"function":"x","id":5,"name":"t"}]},
		{"role":"tool","tool_call_id":5,"content":{"ok":true}}]`, `0 openai-chat: > 7 | t()={"ok":true}`},
	{"a call without a name", `[ASK,{"role":"assistant","tool_calls":[{"id":"x","tool":"t"}]}]`,
		`0 openai-chat: > q | ()=$¶warning line 1, step 1: a call (id "x") has no name, so the guards cannot tell its tool from others`},
	{"a name in place of a function", `[ASK,{"role":"assistant","tool_calls":[{"function":"t","arguments":{}}]}]`, "0 openai-chat: > q | t({})=$"},
	{"calls that LangChain kept", `[ASK,{"role":"assistant","content":"","additional_kwargs":{"tool_calls":[{"function":{"name":"t"}}]}}]`, "0 openai-chat: > q | t()=$"},
	{"calls in an unknown field", `[ASK,{"role":"assistant","content":"a","more":{"tool_uses":[{"name":"t"}]},"my_tool_calls":[]}]`,
		`error f: line 1: a call has the unknown form "tool_uses", so the run cannot be replayed`},
	{"calls in parts without a type", `[ASK,{"role":"assistant","content":[{"toolUse":{"name":"t"}}]}]`,
		"0 bedrock: > q | t()=$"},
	{"a run's input beside its output", `{"inputs":{"messages":[ASK]},"outputs":RUN}`, "0 QA"},
	{"roles in capitals", `[{"role":"User","content":"q"},{"role":"ASSISTANT ","content":"a"}]`, "0 QA"},
	{"an unknown kind of call", `[ASK,SAY,{"type":"new","call_id":"x","name":"t"}]`,
		`error f: line 1: a call has the unknown form "new", so the run cannot be replayed`},
	{"broken text", "[{\"role\":\"user\",\"content\":\"\\ud83d \\ud83d\\ude00 \xe9 \\q\"},SAY]", `0 openai-chat: > � 😀 � \q | a`},
	{"text only, with Anthropic's system", `{"system":"s","messages":[ASK,SAY]}`, "0 anthropic: > q | a"},
	{"Anthropic's blocks", `[ASK,{"role":"assistant","content":[{"type":"server_tool_use","id":"s","name":"web"},{"type":"tool_use","id":"x","name":"t","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"x","content":"Errors: 0"},{"type":"text","text":"<system-reminder>x"},{"type":"text","text":"stop"}]}]`,
		"0 anthropic: > q | t({})=Errors: 0 | > stop"},
	{"bare items", `[ASK,SAY,{"type":"web_search_call","id":"w"},{"type":"local_shell_call","call_id":"x","action":{"command":["ls"]}},
		{"type":"function_call_output","call_id":"x","output":"A"},{"type":"compaction"},{"type":"reasoning","summary":[]},SAY]`,
		`0 responses: > q | a local_shell({"command":["ls"]})=A | ~ | a`},
}

func TestConversations(t *testing.T) { check(t, conversationCases) }

// logged writes a line of Claude Code's, whose message has the text s.
func logged(kind, s, more string) string {
	return fmt.Sprintf(`{"type":%q,"message":{"id":%q,"content":%[2]q}%s}¶`, kind, s, more)
}

func side(uuid, parent string) string {
	return fmt.Sprintf(`,"isSidechain":true,"uuid":%q,"parentUuid":%s`, uuid, parent)
}

func event(id int, source, rest string) string {
	return fmt.Sprintf(`{"id":%d,"source":%q,"extras":{},%s}¶`, id, source, rest)
}

var agentCases = []readCase{
	{"Claude Code: lines twice", strings.Repeat(logged("user", "q", `,"uuid":"1"`)+logged("assistant", "a", `,"uuid":"2"`), 2) + logged("assistant", "a", ""),
		"0 claude-code: > q | a"},
	{"Claude Code: local commands", logged("user", "<command-name>/cost", "") + logged("user", "<local-command-stdout>$1", "") + logged("user", "q", "") +
		logged("assistant", "a", "") + logged("user", "<command-name>/review", "") + logged("user", "Review it", `,"isMeta":true`) + logged("assistant", "b", ""),
		"0 claude-code: > q | a | > <command-name>/review | b"},
	{"Claude Code: synthetic replies", logged("user", "q", "") + logged("assistant", "API Error: 529", `,"isApiErrorMessage":true`) +
		`{"type":"assistant","message":{"model":"<synthetic>","content":"No response requested."}}¶{"type":"brand-new","messages":[]}¶` + logged("assistant", "a", ""),
		"0 claude-code: > q | a¶warning line 2: a request failed and has no reply: API Error: 529"},
	{"Claude Code: a message of an unknown type", logged("assistant", "a", "") + `{"type":"new","message":SAY}`,
		`0 claude-code: > | a¶warning line 2, step 1: a message on a line of the unknown type "new" was left out`},
	{"Claude Code: compaction", logged("user", "q", "") + logged("assistant", "a", "") + `{"type":"system","subtype":"compact_boundary"}¶` +
		logged("user", "So far…", `,"isCompactSummary":true`) + logged("assistant", "b", ""), "0 claude-code: > q | a | ~ | > | b"},
	{"Claude Code: sidechains", logged("user", "q", "") + logged("user", "x", side("x", "null")) + logged("user", "y", side("y", "null")) +
		logged("assistant", "X", side("X", `"x"`)) + logged("assistant", "Y", side("Y", `"y"`)) + logged("assistant", "a", ""),
		"0 claude-code: > q | a¶1 claude-code: > x | X¶2 claude-code: > y | Y"},
	{"Claude Code: stream-json", `{"type":"system","subtype":"init","session_id":"s"}¶` + logged("assistant", "x", `,"parent_tool_use_id":"t"`) +
		logged("assistant", "a", `,"parent_tool_use_id":null`), "0 claude-code: > | a¶1 claude-code: > | x"},
	{"Codex: an early rollout", `{"id":"s","timestamp":"t","instructions":null}¶{"record_type":"state"}¶ASK¶SAY`, "0 codex: > q | a"},
	{"Codex: a line twice, and compaction", strings.Repeat(`{"timestamp":"t","type":"response_item","payload":SAY}¶`, 2) + `{"type":"compacted","payload":{}}`,
		"0 codex: > | a | ~"},
	{"Claude Code: words typed in mid-turn", logged("user", "q", "") + `{"type":"api-request-blob","message":ASK}¶` +
		`{"type":"attachment","attachment":{"type":"queued_command","commandMode":"prompt","prompt":[{"type":"text","text":"more"}]}}¶` +
		`{"type":"attachment","attachment":{"type":"queued_command","commandMode":"task-notification","prompt":"ended"}}¶` + logged("assistant", "a", ""),
		"0 claude-code: > q | > more | a"},
	{"Codex: a sub-agent's own lines", `{"ordinal":0,"type":"session_meta","payload":{"subagent_history_start_ordinal":2}}¶` +
		`{"ordinal":1,"type":"response_item","payload":SAY}¶{"ordinal":2,"type":"response_item","payload":ASK}¶` +
		`{"ordinal":3,"type":"response_item","payload":{"type":"additional_tools","role":"developer"}}¶{"ordinal":4,"type":"response_item","payload":SAY}`,
		"0 codex: > q | a"},
	{"Codex: the header of a result", `{"type":"session_meta","payload":{}}¶{"type":"function_call","call_id":"x","name":"t"}¶` +
		`{"type":"function_call_output","call_id":"x","output":"Chunk ID: 1\nProcess exited with code 1\nOutput:\nA"}`, "0 codex: > | t()=!A"},
	{"ATIF: one observation for a step", `{"steps":[{"step_id":1,"source":"agent","tool_calls":[{"function_name":"s"},{"function_name":"t"}],
		"observation":{"results":[{"content":"A"}]}},{"source":"system","extra":{"context_management":{"type":"compaction"}}}]}`, "0 atif: > | s()=A t()=A | ~"},
	{"ATIF: prose, and a sub-agent", `{"schema_version":"ATIF-v1.7","steps":[{"source":"agent","message":"ls","observation":{"results":[{"content":"A"}]}}],
		"subagent_trajectories":[{"steps":[{"source":"agent","message":"x"}]}]}`,
		"0 atif: > | ls | > A¶warning line 1, step 1: the agent's actions are written in prose, not as tool calls, so no guard sees them¶1 atif: > | x"},
	{"OpenHands: no metadata", event(1, "agent", `"action":"run","args":{"command":"ls","thought":"hm"}`) + event(2, "agent", `"observation":"run","cause":1,"content":"A","success":false`) +
		event(3, "agent", `"action":"finish","args":{}`) + event(4, "user", `"action":"run","args":{}`) + event(5, "user", `"observation":"run","cause":4`) +
		event(6, "user", `"action":"message","args":{"content":"q"}`) + event(7, "agent", `"action":"condensation","args":{}`),
		`0 openhands: > | hm run({"command":"ls"})=!A | finish({})=? | > q | ~`},
	{"OpenHands: pairs", `{"history":[[` + event(1, "agent", `"action":"run","args":{}`) + `,{"observation":"run","content":"A","extras":{}}]]}`, "0 openhands: > | run({})=A"},
	{"OpenHands: a rejected reply", event(1, "agent", `"action":"message","args":{"content":"a"}`) + event(2, "agent", `"observation":"error","content":"bad"`),
		"0 openhands: > | a¶warning line 2, step 1: an error answers no recorded call, so a rejected reply may be missing: bad"},
}

func TestAgentLogs(t *testing.T) { check(t, agentCases) }
