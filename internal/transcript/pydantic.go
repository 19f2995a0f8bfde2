package transcript

import (
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/llm"
)

// pydanticAI reads the requests and responses of Pydantic AI's message history.
type pydanticAI struct{ *builder }

func newPydanticAI(b *builder) reader { return pydanticAI{b} }

func isPydanticMessage(v scan.Value, _ string) bool {
	kind := v.Get("kind").Text()
	return (kind == "request" || kind == "response") && v.Get("parts").Kind() == '['
}

func (p pydanticAI) add(v scan.Value) error {
	v = v.Open()
	p.line = v.Line
	p.firstMeta(v, "model_name", "provider_name", "run_id", "conversation_id")
	switch v.Get("kind").Text() {
	case "request":
		if p.run.System == "" {
			p.system(v.Get("instructions").Text())
		}
		for _, part := range v.Get("parts").Elements() {
			p.requestPart(part.Open())
		}
	case "response":
		p.response(v)
	default:
		p.unknownRole("")
	}
	return nil
}

func (p pydanticAI) requestPart(part scan.Value) {
	tool, content := part.Get("tool_name").Text(), part.Get("content")
	switch kind := part.Get("part_kind").Text(); {
	case kind == "system-prompt":
		p.system(textOf(content))
	case kind == "user-prompt":
		p.prompt(textOf(content))
	case kind == "tool-return", kind == "retry-prompt" && tool != "":
		outcome := part.Get("outcome").Text()
		failed := kind == "retry-prompt" || outcome != "" && outcome != "success"
		p.resultOf(tool, scalar(part.Get("tool_call_id")), envelope.Result(llm.Result{Text: scalar(content), IsError: failed}))
	case tool != "":
		p.warn("a result of the unknown kind %s was left out", quote(kind))
	}
}

func (p pydanticAI) response(v scan.Value) {
	used := v.Get("usage").Open()
	reply := llm.Reply{
		Stop: stopOf(v),
		Usage: llm.Usage{
			Input: count(either(used, "input_tokens", "request_tokens")), Output: count(either(used, "output_tokens", "response_tokens")),
			CacheRead: count(used.Get("cache_read_tokens")), CacheWrite: count(used.Get("cache_write_tokens")),
		},
	}
	for _, part := range v.Get("parts").Elements() {
		part = part.Open()
		switch kind := part.Get("part_kind").Text(); {
		case kind == "text":
			reply.Text = p.join(reply.Text, part.Get("content").Text())
		case kind == "tool-call":
			call := llm.Call{ID: scalar(part.Get("tool_call_id")), Name: scalar(part.Get("tool_name")), Args: scalar(part.Get("args"))}
			if inner := either(part.Get("args"), "args_json", "args_dict"); inner.Raw != nil { // in early versions
				call.Args = scalar(inner)
			}
			reply.Calls = append(reply.Calls, call)
		case kind == "compaction":
			p.compaction()
		case part.Has("tool_name") && !strings.HasPrefix(kind, "builtin-"): // the provider runs those
			p.unknownCall(kind)
		}
	}
	p.reply(reply)
}
