package transcript

import (
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// pydanticAI reads the requests and responses of Pydantic AI's message history.
type pydanticAI struct{ *builder }

func newPydanticAI(b *builder) reader { return pydanticAI{b} }

func isPydanticMessage(v scan.Value, _ string) bool {
	kind := v.Get("kind").Text()
	return (kind == "request" || kind == "response") && v.Get("parts").Kind() == '['
}

func (p pydanticAI) add(v scan.Value) {
	p.firstMeta(v, "model_name", "provider_name", "run_id", "conversation_id")
	switch v.Get("kind").Text() {
	case "request":
		if p.run.System == "" {
			p.system(v.Get("instructions").Text())
		}
		for _, piece := range v.Get("parts").Elements() {
			p.requestPart(piece)
		}
	case "response":
		p.response(v)
	default:
		p.leaveOut(v, "")
	}
}

func (p pydanticAI) requestPart(piece scan.Value) {
	tool, content := piece.Get("tool_name").Text(), piece.Get("content")
	switch kind := piece.Get("part_kind").Text(); {
	case kind == "system-prompt":
		p.system(part.TextOf(content))
	case kind == "user-prompt":
		p.prompt(part.TextOf(content))
	case kind == "tool-return", kind == "retry-prompt" && tool != "":
		outcome := piece.Get("outcome").Text()
		failed := kind == "retry-prompt" || outcome != "" && outcome != "success"
		p.resultOf(tool, piece.Get("tool_call_id").Scalar(), envelope.Result(llm.Result{Text: content.Scalar(), IsError: failed}))
	case tool != "":
		p.warn("a result of the unknown kind %s was left out", quote(kind))
	}
}

func (p pydanticAI) response(v scan.Value) {
	used := v.Get("usage")
	reply := llm.Reply{
		Stop: stopOf(v),
		Usage: llm.Usage{
			Input: used.Either("input_tokens", "request_tokens").Count(), Output: used.Either("output_tokens", "response_tokens").Count(),
			CacheRead: used.Get("cache_read_tokens").Count(), CacheWrite: used.Get("cache_write_tokens").Count(),
		},
	}
	for _, piece := range v.Get("parts").Elements() {
		switch kind := piece.Get("part_kind").Text(); {
		case kind == "text":
			reply.Text = p.join(reply.Text, piece.Get("content").Text())
		case kind == "tool-call":
			call := llm.Call{ID: piece.Get("tool_call_id").Scalar(), Name: piece.Get("tool_name").Scalar(), Args: piece.Get("args").Scalar()}
			if inner := piece.Get("args").Either("args_json", "args_dict"); inner.Raw != nil { // in early versions
				call.Args = inner.Scalar()
			}
			reply.Calls = append(reply.Calls, call)
		case kind == "compaction":
			p.compaction()
		case piece.Has("tool_name") && !strings.HasPrefix(kind, "builtin-"): // the provider runs those
			p.unknownCall(kind)
		}
	}
	p.reply(reply)
}
