package transcript

import (
	"cmp"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// A span's messages are in the form of OpenTelemetry's conventions for GenAI, or in
// that of whichever API or library was traced. So each is read by its own format.

func isGenAIMessage(v scan.Value) bool {
	parts := v.Get("parts").Elements()
	return v.Has("role") && v.Get("parts").Kind() == '[' && (len(parts) == 0 || parts[0].Has("type") && !parts[0].Has("text", "state"))
}

// genAIMessage reads a message of a role and typed parts.
func (b *builder) genAIMessage(v scan.Value) {
	role, parts := part.Role(v.Get("role")), part.Content(v.Either("parts", "content"))
	parts = slices.DeleteFunc(parts, func(p part.Part) bool { return p.Kind == part.Media })
	for i, p := range parts {
		// Some libraries put an object around a result, whose id would make each look new.
		if inner := unquoted(p.Body); p.Kind == part.Result && inner.Has("call_id") && inner.Has("result") {
			parts[i].Body = inner.Get("result")
		}
	}
	said, answers := part.Join(parts, "\n\n"), b.results(parts)
	switch {
	case role == part.Assistant:
		b.reply(llm.Reply{Text: said, Calls: wire.CallsIn(parts), Stop: stopOf(v)})
		b.reportUnread(v, parts)
	case role == part.System:
		b.system(said)
	case answers && said == "":
	case role == part.User:
		b.prompt(said)
	case role == part.Tool && !answers:
		b.result("", envelope.Unflagged(said))
	case !answers:
		b.leaveOut(v, role)
	}
}

func isSDKPart(v scan.Value) bool { return v.Has("toolCallId") && v.Has("toolName") }

// anyMessage reads one message that [messagesIn] has found.
func (b *builder) anyMessage(m scan.Value) {
	if m = m.Open(); isGenAIMessage(m) {
		b.genAIMessage(m)
	} else {
		addAll(formatNamed(pieceFormat(m)).reader(b), m)
	}
}

// messagesIn finds the messages in a span's input or output: a list of them, one
// alone, or a whole request or response.
func messagesIn(v scan.Value, depth int) (messages []scan.Value) {
	v = unquoted(v).Open()
	switch {
	case depth == 0, v.Raw == nil:
		return nil
	case v.Kind() == '[':
		for _, element := range v.Elements() {
			messages = append(messages, messagesIn(element, depth-1)...)
		}
		return messages
	case isToolDefinition(v), v.Get("role").Text() == "tool" && callsAsText(v.Get("content").Text()) != nil:
		return nil
	case isGenAIMessage(v), formatNamed(pieceFormat(v)).requests:
		return []scan.Value{v}
	}
	if choice := v.Either("choices", "candidates").First(); choice.Given() {
		return messagesIn(choice, depth-1)
	}
	return messagesIn(v.Either("messages", "contents", "message", "output", "input", "generations", "content"), depth-1)
}

// isToolDefinition knows the tools that Langfuse lists among a request's messages.
func isToolDefinition(m scan.Value) bool {
	return m.Get("role").Text() == "tool" && !m.Has("tool_call_id") && m.Get("content").Has("function", "input_schema", "parameters")
}

// callsAsText reads a content that is a list of calls in JSON. Koog writes them so,
// and repeats them in later requests in the tool's name.
func callsAsText(content string) []llm.Call {
	list := jsonIn(content, 1)
	if !list.First().Get("function").Has("arguments") {
		return nil
	}
	return readCalls(list)
}

// spanRequest is what counts of a request, which may repeat the whole history or hold only what is new.
type spanRequest struct {
	opening []scan.Value // the messages before the first reply
	news    []scan.Value // the messages after the last reply; none if there is no reply
	repeats bool         // it holds a reply
	calls   []llm.Call   // those of its last reply
}

func readSpanRequest(input scan.Value) (r spanRequest) {
	messages := messagesIn(input, 5)
	isReply := func(m scan.Value) bool { return readAlone(m).steps > 0 }
	first := slices.IndexFunc(messages, isReply)
	r.repeats = first >= 0
	if !r.repeats {
		first = len(messages)
	}
	for _, m := range messages[:first] {
		r.opening = append(r.opening, copyOf(m))
	}
	for _, m := range slices.Backward(messages[first:]) {
		if isReply(m) {
			r.calls = readAlone(m).latest().Calls
			break
		}
		r.news = append(r.news, copyOf(m))
	}
	slices.Reverse(r.news)
	return r
}

// readAlone reads messages apart from any run.
func readAlone(messages ...scan.Value) *builder {
	b := newBuilder(OTel, 1)
	for _, m := range messages {
		b.anyMessage(m)
	}
	b.placeLoose()
	return b
}

// spanReply makes one step of a span's output, however many messages it has.
func (b *builder) spanReply(s *span) {
	read := readAlone(messagesIn(s.output, 5)...)
	reply := llm.Reply{Usage: s.usage}
	var results []Result
	for _, t := range read.run.Turns {
		if calls := callsAsText(t.Reply.Text); calls != nil {
			reply.Calls = append(reply.Calls, calls...)
		} else {
			reply.Text = read.join(reply.Text, t.Reply.Text)
		}
		reply.Calls = append(reply.Calls, t.Reply.Calls...)
		reply.Stop = cmp.Or(t.Reply.Stop, reply.Stop)
		results = append(results, t.Results...)
	}
	plain := unquoted(s.output)
	switch {
	case read.steps > 0:
	case slices.ContainsFunc(plain.Elements(), isSDKPart):
		reply.Calls = readCalls(plain)
	default:
		// An empty text would pass for the model's empty reply.
		reply.Text = cmp.Or(plain.Scalar(), "[not recorded]")
	}
	b.reply(reply)
	copy(b.run.Turns[b.last].Results, results)
	for _, w := range read.run.Warnings {
		b.warn("%s", w.Text)
	}
	// JSON is still text here if an exporter has cut it to a limit.
	unknown := read.steps == 0 && hasAnyPrefix(reply.Text, "[", "{") && logText.MatchString(reply.Text)
	switch {
	case plain.Raw == nil:
		b.warn("the span %s holds no output messages, so its calls are unknown", quote(s.name))
	case unknown:
		b.warn("the output of the span %s has an unknown form"+refusedRun, quote(s.name))
	}
}
