package part

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
)

// The roles.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool"
)

var roles = map[string]string{
	System: System, "developer": System, User: User, "human": User,
	Assistant: Assistant, "model": Assistant, "ai": Assistant, Tool: Tool, "function": Tool, "ipython": Tool,
}

// Role returns the role that a name stands for, or else the name.
func Role(name scan.Value) string {
	if role, ok := roles[string(bytes.Trim(name.Raw, `"`))]; ok {
		return role // this spares the usual spellings a copy
	}
	folded := strings.ToLower(strings.TrimSpace(name.Text()))
	return cmp.Or(roles[folded], folded)
}

// Message is a message of any API, or an item of Responses.
type Message struct {
	// Role is empty for an item that is no message. Such an item is one part.
	Role  string
	Parts []Part
}

// Reader reads the messages of one conversation, in order.
type Reader struct {
	parts []Part
	// hosted holds the ids of the calls that the server ran, since their results look
	// like a client's.
	hosted map[string]bool
}

// Read returns a message whose parts are valid until the next call.
func (r *Reader) Read(v scan.Value) Message {
	v = v.Open()
	role := Role(v.Get("role"))
	if role == "" && v.Get("parts").Given() {
		role = User // Gemini lets the user go without a role
	}
	if role == "" {
		r.parts = append(r.parts[:0], r.readItem(v))
	} else {
		r.parts = appendMessage(r.parts[:0], role, v)
	}
	return Message{Role: role, Parts: r.parts}
}

func appendMessage(parts []Part, role string, v scan.Value) []Part {
	content := filled(v, "parts", "content")
	parts = appendContent(parts, content)
	if role == Tool && !Has(parts, Result) {
		id, name := v.Either("tool_call_id", "toolCallId").Scalar(), v.Either("name", "tool_name").Text()
		return append(parts[:0], Part{Kind: Result, ID: id, Name: name, Body: content, Raw: v.Raw})
	}
	if refusal := v.Get("refusal"); !isEmpty(refusal) {
		parts = append(parts, Part{Kind: Refusal, Body: refusal, Raw: refusal.Raw})
	}
	for _, image := range v.Get("images").Elements() {
		parts = append(parts, Part{Kind: Media, Type: "image", Raw: image.Raw})
	}
	calls := CallsOf(v)
	if len(calls) > 0 {
		// A gateway that translates between APIs can leave the calls in the content too.
		parts = slices.DeleteFunc(parts, func(p Part) bool { return p.Kind == Call })
	}
	return append(parts, calls...)
}

// CallsOf returns the calls that stand beside a message's content, as those of Chat
// Completions and Ollama do, or else the single call of the former's first version.
func CallsOf(message scan.Value) []Part {
	if calls := Calls(message.Either("tool_calls", "toolCalls")); calls != nil {
		return calls
	}
	return slices.DeleteFunc(Calls(message.Get("function_call")), func(call Part) bool { return call.Name == "" && call.String() == "" })
}

func isEmpty(v scan.Value) bool { return !v.Given() || string(v.Raw) == `""` || string(v.Raw) == "[]" }

// orElse returns v, unless it is absent, null, or an empty string or list.
func orElse(v, other scan.Value) scan.Value {
	if isEmpty(v) && other.Given() {
		return other
	}
	return v
}

// filled returns the first of the named members that is not empty, or else an empty one.
func filled(v scan.Value, names ...string) (found scan.Value) {
	for i := 0; i < len(names) && isEmpty(found); i++ {
		if member := v.Get(names[i]); member.Given() {
			found = member
		}
	}
	return found
}

// Calls reads a list of calls, or a lone one.
func Calls(v scan.Value) (calls []Part) {
	if len(v.Raw) <= len(`""`) {
		return nil
	}
	for _, call := range v.Embedded().List() {
		calls = append(calls, ReadCall(call.Open()))
	}
	return calls
}

// ArgumentMembers are where calls have their arguments.
var ArgumentMembers = []string{"arguments", "input", "args", "parameters", "action", "actions", "operation"}

// ReadCall reads a call that is flat, or whose name and arguments are nested.
func ReadCall(v scan.Value) Part {
	// An item of Responses has an id of its own beside its call_id.
	call := Part{Kind: Call, ID: filled(v, "call_id", "id", "toolCallId", "toolUseId", "tool_call_id").Scalar(), Raw: v.Raw}
	call.Name = v.Get("function").Text() // Inspect AI puts the name here
	// Some servers write it in two places, and leave one of them blank.
	for _, holder := range []scan.Value{v, v.Get("custom"), v.Get("function")} {
		if holder.Given() {
			call.Name = cmp.Or(filled(holder, "name", "toolName", "tool_name", "function_name").Scalar(), call.Name)
			call.Body = orElse(filled(holder, ArgumentMembers...), call.Body)
		}
	}
	return call
}

// SystemOf returns the content of the system prompt that stands beside a request's messages.
func SystemOf(request scan.Value) scan.Value {
	system := request.Either("system", "instructions", "systemInstruction", "system_instruction")
	return orElse(system.Get("parts"), system)
}
