package transcript

import (
	"regexp"
	"strings"

	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/transcript/scan"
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

func (s shareGPT) add(v scan.Value) error {
	s.line = v.Line
	from, value := v.Get("from").Text(), textOf(v.Get("value"))
	switch role := shareGPTRoles[folded(from)]; {
	case role == "system":
		s.system(value)
	case role == "result", role == "user" && hasAnyPrefix(value, "<tool_response>"):
		s.results(value)
	case role == "user":
		s.prompt(value)
	case role == "model", role == "call":
		s.model(v, value, role == "call")
	default:
		s.unknownRole(from)
	}
	return nil
}

func (s shareGPT) wrapped(w wrapper) error {
	s.run.System = s.join(w.holder.Get("system").Text(), s.run.System)
	s.addMeta(w.outer, "system", "tools", string(w.pieces.Key))
	return nil
}

func (s shareGPT) model(turn scan.Value, value string, onlyCalls bool) {
	value = withoutThinking(value)
	said, written := cutTagged(value, "tool_call")
	if onlyCalls && len(written) == 0 {
		said, written = "", []string{value}
	}
	reply := llm.Reply{Text: strings.TrimSpace(said)}
	for _, call := range written {
		reply.Calls = append(reply.Calls, writtenCalls(call)...)
	}
	if reply.Calls == nil {
		reply.Calls = appendCalls(nil, turn.Get("tool_calls"))
	}
	s.reply(reply)
	s.reportUnread(turn)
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

var writtenName = regexp.MustCompile(`["']name["']\s*:\s*["']([^"']+)|<function=([^>\s]+)`)

// writtenCalls reads a call or a list of calls from text. Of one that is no JSON,
// such as a Python literal, it finds the name, and takes all of it as the arguments.
func writtenCalls(written string) []llm.Call {
	if calls := appendCalls(nil, jsonIn(written, 1)); calls != nil {
		return calls
	}
	call := llm.Call{Args: strings.TrimSpace(written)}
	if names := writtenName.FindAllStringSubmatch(written, -1); len(names) > 0 {
		// An argument may be called name too, so the one outside the arguments counts.
		name := names[0]
		if hasAnyPrefix(strings.TrimLeft(written, "\\n \n"), "{'arguments'", `{"arguments"`) {
			name = names[len(names)-1]
		}
		call.Name = name[1] + name[2]
	}
	return []llm.Call{call}
}

func (s shareGPT) results(value string) {
	_, tagged := cutTagged(value, "tool_response")
	for _, written := range tagged {
		// The object around the content holds an id, which is new each time.
		object := jsonIn(written, s.line)
		content := object.Get("content")
		if content.Raw == nil || !object.Has("name") {
			s.result("", envelope.Unflagged(strings.TrimSpace(written)))
			continue
		}
		result := envelope.Unflagged(textOf(content))
		result.IsError = result.IsError || content.Get("error").Text() != ""
		s.resultOf(object.Get("name").Text(), "", result)
	}
	if len(tagged) == 0 {
		s.observation(value)
	}
}

// observation reads a result without tags. After several calls, it may be a list with one for each.
func (s shareGPT) observation(value string) {
	if s.open && len(s.latest().Calls) > 1 {
		if each := jsonIn(value, s.line).Elements(); len(each) == len(s.latest().Calls) {
			for _, result := range each {
				s.result("", envelope.Unflagged(textOf(result)))
			}
			return
		}
	}
	s.result("", envelope.Unflagged(value))
}

// cutTagged parts a text into what stands between a tag's pairs and what does not.
// A tag that is never closed reaches to the end, if JSON follows it.
func cutTagged(text, tag string) (outside string, inside []string) {
	var rest strings.Builder
	for {
		before, after, opened := strings.Cut(text, "<"+tag+">")
		body, after, closed := strings.Cut(after, "</"+tag+">")
		if !opened || !closed && !hasAnyPrefix(body, "{") {
			return rest.String() + text, inside
		}
		rest.WriteString(before)
		inside = append(inside, body)
		text = after
	}
}
