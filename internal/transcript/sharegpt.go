package transcript

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// shareGPT reads turns of from and value. Calls and results are turns of their own,
// as in LLaMA-Factory, or stand between tags in a turn's text, as in Hermes.
type shareGPT struct{ *builder }

func newShareGPT(b *builder) reader { return shareGPT{b} }

func isShareGPTTurn(v scan.Value, _ string) bool {
	return v.Has("value") && shareGPTRoles[folded(v.Get("from").Text())] != ""
}

var shareGPTRoles = map[string]string{
	"system": "system", "human": "user", "user": "user",
	"gpt": "model", "assistant": "model", "chatgpt": "model", "bard": "model", "bing": "model", "model": "model",
	"function_call": "call", "function-call": "call", "tool_call": "call",
	"observation": "result", "tool": "result", "function": "result", "function_response": "result", "function-response": "result", "tool_response": "result",
}

func (s shareGPT) add(v scan.Value) {
	from, value := v.Either("from", "role").Text(), part.TextOf(v.Either("value", "content"))
	switch role := shareGPTRoles[folded(from)]; {
	case role == "system":
		s.system(value)
	case role == "result", role == "user" && hasAnyPrefix(value, "<tool_response>"):
		s.results(v, value)
	case role == "user":
		s.prompt(value)
	case role == "model", role == "call":
		s.model(v, value, role == "call")
	default:
		s.leaveOut(v, from)
	}
}

func (s shareGPT) wrapped(w wrapper) {
	s.run.System = s.join(w.holder.Get("system").Text(), s.run.System)
	s.addMeta(w.outer, "system", "tools", string(w.pieces.Key))
}

func (s shareGPT) model(turn scan.Value, value string, onlyCalls bool) {
	value = withoutThinking(value)
	said, written := cutTagged(value, "tool_call")
	if len(written) == 0 {
		said, written = cutTagged(strings.TrimSuffix(value, "<|endoftext|>"), "functioncall")
	}
	if onlyCalls && len(written) == 0 {
		said, written = "", []string{value}
	}
	var calls []llm.Call
	for _, call := range written {
		calls = append(calls, writtenCalls(call)...)
	}
	if calls == nil {
		calls = readCalls(turn.Get("tool_calls"))
	}
	if listed := listedCalls(said); calls == nil && listed != nil {
		said, calls = "", listed
	}
	// Turns of calls with no result between them are one reply.
	if !onlyCalls || !s.awaitsResult() {
		s.reply(llm.Reply{Text: strings.TrimSpace(said)})
	}
	for _, call := range calls {
		s.call(s.last, call, call.ID)
	}
	s.reportUnread(turn, nil)
}

// listedCall matches a name and its keyword arguments, which may hold texts and one more level of parentheses.
const listedCall = `(\w[^(),=\n]*)\(((?:[^\s=()"']+ ?=(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\([^()]*\)|[^()"'])*)?)\)`

var (
	oneListedCall = regexp.MustCompile(listedCall)
	listOfCalls   = regexp.MustCompile(`^\s*\[(?:` + listedCall + `(?:,\s*)?)+\]\s*$`)
)

// listedCalls reads a turn that is nothing but calls in Python's syntax, such as [f(a=1), g()].
func listedCalls(said string) (calls []llm.Call) {
	if !listOfCalls.MatchString(said) {
		return nil
	}
	for _, match := range oneListedCall.FindAllStringSubmatch(said, -1) {
		calls = append(calls, llm.Call{Name: match[1], Args: match[2]})
	}
	return calls
}

// withoutThinking drops the reasoning with which a turn starts, where a model may
// draft its calls. It stays if it holds the turn's only calls.
func withoutThinking(value string) string {
	thought, rest, closed := strings.Cut(value, "</think>")
	drafted := hasAnyPrefix(thought, "<think>") && strings.Contains(rest, "<tool_call>")
	if !closed || strings.Contains(thought, "</tool_call>") && !drafted {
		return value
	}
	return rest
}

var writtenName = regexp.MustCompile(`["']name["']\s*:\s*["']([^"']+)|<function=([^>\s]+)|^\s*([\w.-]+)\s*(?:<arg_key>|$)`)

// writtenCalls reads a call or a list of calls from text. Of one that is no JSON,
// such as a Python literal, it finds the name, and takes all of it as the arguments.
func writtenCalls(written string) []llm.Call {
	if calls := readCalls(jsonIn(written, 1)); calls != nil {
		return calls
	}
	call := llm.Call{Args: strings.TrimSpace(written)}
	if names := writtenName.FindAllStringSubmatch(written, -1); len(names) > 0 {
		// An argument may be called name too, so the one outside the arguments counts.
		name := names[0]
		if hasAnyPrefix(strings.TrimLeft(written, "\\n \n"), "{'arguments'", `{"arguments"`) {
			name = names[len(names)-1]
		}
		call.Name = name[1] + name[2] + name[3]
	}
	return []llm.Call{call}
}

func (s shareGPT) results(turn scan.Value, value string) {
	_, tagged := cutTagged(value, "tool_response")
	for _, written := range tagged {
		// The object around the content holds an id, which is new each time.
		object := jsonIn(written, s.line)
		content := object.Get("content")
		if content.Raw == nil || !object.Has("name") {
			s.result("", envelope.Unflagged(strings.TrimSpace(written)))
			continue
		}
		result := envelope.Unflagged(part.TextOf(content))
		code := content.Get("exit_code")
		result.IsError = result.IsError || content.Get("error").Text() != "" || code.Kind() == '0' && code.Scalar() != "0"
		s.resultOf(object.Get("name").Text(), "", result)
	}
	if len(tagged) == 0 {
		s.observation(turn, value)
	}
}

// observation reads a result without tags. After several calls, it may be a list with one for each.
func (s shareGPT) observation(turn scan.Value, value string) {
	tool, id := turn.Get("name").Text(), turn.Get("tool_call_id").Scalar()
	if tool == "" && id == "" && s.open && len(s.latest().Calls) > 1 {
		if each := jsonIn(value, s.line).Elements(); len(each) == len(s.latest().Calls) {
			for _, result := range each {
				s.result("", envelope.Unflagged(part.TextOf(result)))
			}
			return
		}
	}
	s.resultOf(tool, id, envelope.Unflagged(value))
}

// cutTagged parts a text into what stands between a tag's pairs and what does not.
// A tag that is never closed reaches to the end, if JSON follows it.
func cutTagged(text, tag string) (outside string, inside []string) {
	var rest strings.Builder
	for {
		before, after, opened := strings.Cut(text, "<"+tag+">")
		body, after, closed := cutOutsideJSON(after, "</"+tag+">")
		if !opened || !closed && !hasAnyPrefix(body, "{") {
			return rest.String() + text, inside
		}
		rest.WriteString(before)
		if strings.TrimSpace(body) != "" || tag == "tool_response" { // an empty pair only mentions calls
			inside = append(inside, body)
		}
		text = after
	}
}

// cutOutsideJSON is [strings.Cut], but passes over the JSON with which a text starts, whose strings may hold anything.
func cutOutsideJSON(text, mark string) (before, after string, found bool) {
	value, _ := jsontext.NewDecoder(strings.NewReader(text)).ReadValue() // empty if there is none
	end := strings.Index(text, string(value)) + len(value)
	before, after, found = strings.Cut(text[end:], mark)
	return text[:end+len(before)], after, found
}
