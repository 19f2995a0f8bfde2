package transcript

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/llm"
)

// span is what a trace says of one operation, whichever envelope it came in: OTLP
// JSON, a plain object as SDKs and consoles print it, or an observation of Langfuse.
type span struct {
	trace, id, parent, name string
	start                   int64 // in nanoseconds
	line                    int
	failed                  bool

	isChat, isTool bool

	// Of a request to a model.
	model, system string
	request       spanRequest
	output        scan.Value
	usage         llm.Usage

	// Of a tool's run.
	tool, callID string
	result       scan.Value
}

func isSpan(v scan.Value) bool {
	return v.Has("spanId", "span_id") && v.Has("traceId", "trace_id") && v.Has("name", "attributes") ||
		v.Get("context").Has("span_id") && v.Has("attributes") ||
		v.Has("traceId", "trace_id") && v.Has("startTime", "start_time") && v.Has("parentObservationId", "parent_observation_id", "usageDetails")
}

// spanLists name the lists that lead to spans, from the outermost.
var spanLists = []string{"resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "instrumentationLibrarySpans", "spans", "observations"}

// spansIn yields the spans that v is or holds.
func spansIn(v scan.Value, depth int, yield func(scan.Value) bool) bool {
	if v = v.Open(); isSpan(v) {
		return yield(v)
	}
	if depth == 0 {
		return true
	}
	for _, inner := range orElse(v.Either(spanLists...), v.Get("trace").Get("observations")).Elements() {
		if !spansIn(inner, depth-1, yield) {
			return false
		}
	}
	return true
}

// readSpan copies what it keeps, since spans come in any order and are read at the end.
func readSpan(v scan.Value) *span {
	a := attributesOf(v)
	ids := v
	if v.Get("context").Has("span_id") {
		ids = v.Get("context")
	}
	status := v.Get("status").Either("code", "status_code").Scalar()
	s := &span{
		trace: ids.Either("traceId", "trace_id").Scalar(), id: ids.Either("spanId", "span_id", "id").Scalar(),
		parent: v.Either("parentSpanId", "parent_span_id", "parent_id", "parentObservationId", "parent_observation_id").Scalar(),
		name:   v.Get("name").Text(), start: nanoseconds(v.Either("startTimeUnixNano", "start_time_unix_nano", "startTime", "start_time")), line: v.Line,
		failed: status == "2" || status == "ERROR" || status == "STATUS_CODE_ERROR" || v.Get("level").Text() == "ERROR" || a["error.type"].Raw != nil,
	}
	operation := folded(cmp.Or(v.Get("type").Text(), a.first("openinference.span.kind", "gen_ai.operation.name", "llm.request.type").Text()))
	if operation == "" && a["gen_ai.tool.name"].Raw != nil {
		operation = "tool"
	}
	switch operation {
	case "generation", "llm", "chat", "generate_content", "text_completion":
		s.readChat(v, a)
	case "tool", "execute_tool":
		s.isTool = true
		s.tool = cmp.Or(a.first("gen_ai.tool.name", "tool.name").Text(), s.name)
		s.callID = a["gen_ai.tool.call.id"].Text()
		s.result = copyOf(orElse(v.Either("output"), a.first("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response", "output.value")))
	case "span", "event", "agent", "chain", "invoke_agent", "invoke_workflow": // these may repeat the messages
	default:
		ofAgent := operation == "" && a["gen_ai.agent.name"].Raw != nil
		if !ofAgent && a.first("gen_ai.output.messages", "gcp.vertex.agent.llm_response").Raw != nil {
			s.readChat(v, a)
		}
	}
	return s
}

func (s *span) readChat(v scan.Value, a attributes) {
	s.isChat = true
	s.model = cmp.Or(v.Get("model").Text(), a.first("gen_ai.response.model", "gen_ai.request.model", "llm.model_name").Text())
	for _, piece := range unquoted(a["gen_ai.system_instructions"]).List() {
		s.system += cmp.Or(piece.Get("content").Text(), piece.Text())
	}
	asked, answered := a.events()
	s.request = readSpanRequest(withMessages(
		v.Either("input"), a.first("gen_ai.input.messages", "gcp.vertex.agent.llm_request", "input.value"),
		a.numbered("gen_ai.prompt.", "user"), a.numbered("llm.input_messages.", "user"), asked))
	s.output = copyOf(withMessages(
		v.Either("output"), a.first("gen_ai.output.messages", "gcp.vertex.agent.llm_response", "output.value"),
		a.numbered("gen_ai.completion.", "assistant"), a.numbered("llm.output_messages.", "assistant"), answered))
	used := v.Either("usageDetails", "usage_details", "usage")
	s.usage = llm.Usage{
		Input:  orElse(a.first("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"), used.Get("input")).Count(),
		Output: orElse(a.first("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"), used.Get("output")).Count(),
	}
}

// withMessages returns the first value that holds messages, or else the first that is there.
func withMessages(values ...scan.Value) (chosen scan.Value) {
	values = slices.DeleteFunc(values, func(v scan.Value) bool { return v.Raw == nil })
	for _, v := range values {
		if len(values) > 1 && len(messagesIn(v, 5)) > 0 {
			return v
		}
		chosen = orElse(chosen, v)
	}
	return chosen
}

// nanoseconds reads a time that is a count of them, or a date.
func nanoseconds(v scan.Value) int64 {
	n, err := strconv.ParseInt(v.Scalar(), 10, 64)
	if date := ParseTime(v.Text()); err != nil && !date.IsZero() {
		return date.UnixNano()
	}
	return n // spans without a time keep the file's order
}

// unquoted returns the JSON that a string holds, even if it was quoted twice, or else v.
func unquoted(v scan.Value) scan.Value {
	for v.Kind() == '"' && hasAnyPrefix(v.Text(), "[", "{", `"`) {
		inner := jsonIn(v.Text(), v.Line)
		if inner.Raw == nil {
			break
		}
		v = inner
	}
	return v
}
