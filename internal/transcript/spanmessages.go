package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/transcript/scan"
	"github.com/agentfsm/agentfsm/llm"
)

// A span's messages are in the form of OpenTelemetry's conventions for GenAI, or in
// that of whichever API or library was traced. So each is read by its own format.

func isGenAIMessage(v scan.Value) bool {
	parts := v.Get("parts").Elements()
	return v.Has("role") && v.Get("parts").Kind() == '[' && (len(parts) == 0 || parts[0].Has("type") && !parts[0].Has("text", "state"))
}

// genAIMessage reads a message of a role and typed parts.
func (b *builder) genAIMessage(m scan.Value) {
	var said string
	var calls []llm.Call
	var answers, provided bool
	for _, part := range m.Get("parts").Elements() {
		part = part.Open()
		switch kind := part.Get("type").Text(); {
		case isTrue(part.Get("builtin")), strings.HasPrefix(kind, "server_"): // the provider runs those
			provided = true
		case kind == "text":
			said = b.join(said, scalar(either(part, "content", "text")))
		case kind == "tool_call":
			calls = append(calls, readCall(part))
		case kind == "tool_call_response":
			answers = true
			b.resultOf(part.Get("name").Text(), scalar(part.Get("id")), envelope.Unflagged(textOf(either(part, "response", "result"))))
		}
	}
	switch role := folded(m.Get("role").Text()); {
	case role == "assistant" || role == "model" || role == "ai":
		b.reply(llm.Reply{Text: said, Calls: calls, Stop: stopOf(m)})
		if !provided {
			b.reportUnread(m)
		}
	case role == "system" || role == "developer":
		b.system(said)
	case answers && said == "":
	case role == "user" || role == "human":
		b.prompt(said)
	case role == "tool" && !answers:
		b.result("", envelope.Unflagged(said))
	case !answers:
		b.unknownRole(role)
	}
}

// anyMessage reads one message that [messagesIn] has found.
func (b *builder) anyMessage(m scan.Value) {
	m = m.Open()
	if isGenAIMessage(m) {
		b.genAIMessage(m)
		return
	}
	format := formatNamed(pieceFormat(m))
	if !format.requests || format.reader(b).add(m) != nil {
		b.warn("a damaged message was left out")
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
	case isToolDefinition(v):
		return nil
	case isGenAIMessage(v), formatNamed(pieceFormat(v)).requests:
		return []scan.Value{v}
	}
	if choices := either(v, "choices", "candidates").Elements(); len(choices) > 0 {
		return messagesIn(choices[0], depth-1)
	}
	return messagesIn(either(v, "messages", "contents", "message", "output", "input", "generations", "content"), depth-1)
}

// isToolDefinition knows the tools that Langfuse lists among a request's messages.
func isToolDefinition(m scan.Value) bool {
	return m.Get("role").Text() == "tool" && !m.Has("tool_call_id") && m.Get("content").Has("function", "input_schema", "parameters")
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
		r.opening = copies(messages)
		return r
	}
	last := len(messages) - 1
	for !isReply(messages[last]) {
		last--
	}
	r.opening = copies(messages[:first])
	r.news = copies(messages[last+1:])
	r.calls = readAlone(messages[last]).latest().Calls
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

func copies(values []scan.Value) []scan.Value {
	copied := make([]scan.Value, len(values))
	for i, v := range values {
		copied[i] = copyOf(v)
	}
	return copied
}

// spanReply makes one step of a span's output, however many messages it has.
func (b *builder) spanReply(s *span) {
	read := readAlone(messagesIn(s.output, 5)...)
	reply := llm.Reply{Usage: s.usage}
	var results []Result
	for _, t := range read.run.Turns {
		reply.Text = read.join(reply.Text, t.Reply.Text)
		reply.Calls = append(reply.Calls, t.Reply.Calls...)
		reply.Stop = cmp.Or(t.Reply.Stop, reply.Stop)
		results = append(results, t.Results...)
	}
	plain := unquoted(s.output)
	if read.steps == 0 {
		// An empty text would pass for the model's empty reply.
		reply.Text = cmp.Or(scalar(plain), "[not recorded]")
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
	case unknown, s.numberedCalls && len(reply.Calls) == 0:
		b.warn("the output of the span %s is in an unknown form, so its calls were left out", quote(s.name))
	}
}
