package part

import (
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

// Role returns the role that a name stands for, or else the name.
func Role(name scan.Value) string {
	// The usual roles are spared a copy.
	switch string(name.Raw) {
	case `"assistant"`:
		return Assistant
	case `"tool"`:
		return Tool
	case `"user"`:
		return User
	}
	switch role := strings.ToLower(strings.TrimSpace(name.Text())); role {
	case "developer":
		return System
	case "human":
		return User
	case "model", "ai":
		return Assistant
	case "function", "ipython":
		return Tool
	default:
		return role
	}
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
	m := Message{Role: Role(v.Get("role")), Parts: r.parts[:0]}
	if m.Role == "" && v.Has("parts") {
		m.Role = User // Gemini lets the user go without a role
	}
	if m.Role == "" {
		m.Parts = append(m.Parts, r.readItem(v))
	} else {
		m.readMembers(v)
	}
	r.parts = m.Parts
	return m
}

func (m *Message) readMembers(v scan.Value) {
	content := orElse(v.Get("content"), v.Get("parts"))
	m.Parts = appendContent(m.Parts, content)
	if m.Role == Tool && !Has(m.Parts, Result) {
		id, name := v.Either("tool_call_id", "toolCallId").Scalar(), v.Either("name", "tool_name").Text()
		m.Parts = append(m.Parts[:0], Part{Kind: Result, ID: id, Name: name, Body: content, Raw: v.Raw})
		return
	}
	if refusal := v.Get("refusal"); refusal.Text() != "" {
		m.Parts = append(m.Parts, Part{Kind: Refusal, Body: refusal, Raw: refusal.Raw})
	}
	for _, image := range v.Get("images").Elements() {
		m.Parts = append(m.Parts, Part{Kind: Media, Type: "image", Raw: image.Raw})
	}
	inContent := len(m.Parts)
	m.Parts = appendCallsOf(m.Parts, v)
	// A gateway that translates between APIs can leave the calls in the content too.
	if len(m.Parts) > inContent && Has(m.Parts[:inContent], Call) {
		others := slices.DeleteFunc(slices.Clone(m.Parts[:inContent]), func(p Part) bool { return p.Kind == Call })
		m.Parts = append(others, m.Parts[inContent:]...)
	}
}

// CallsOf returns the calls that stand beside a message's content, as those of Chat
// Completions and Ollama do, or else the single call of the former's first version.
func CallsOf(message scan.Value) []Part { return appendCallsOf(nil, message) }

func appendCallsOf(parts []Part, message scan.Value) []Part {
	before := len(parts)
	parts = AppendCalls(parts, message.Either("tool_calls", "toolCalls"))
	if function := message.Get("function_call"); len(parts) == before && function.Given() {
		if call := ReadCall(function); call.Name != "" || call.String() != "" {
			parts = append(parts, call)
		}
	}
	return parts
}

// orElse returns v, unless it is absent, null, or an empty string or list.
func orElse(v, other scan.Value) scan.Value {
	if v.Given() && string(v.Raw) != `""` && string(v.Raw) != "[]" || !other.Given() {
		return v
	}
	return other
}

// AppendCalls reads a list of calls, or a lone one.
func AppendCalls(parts []Part, v scan.Value) []Part {
	v = v.Embedded()
	if v.Kind() == '[' {
		for element := range v.Each {
			parts = append(parts, ReadCall(element))
		}
	} else if v.Scalar() != "" {
		parts = append(parts, ReadCall(v))
	}
	return parts
}

// ArgumentMembers are where calls have their arguments.
var ArgumentMembers = []string{"arguments", "input", "args", "parameters", "action", "actions", "operation"}

// ReadCall reads a call that is flat, or whose name and arguments are nested.
func ReadCall(v scan.Value) Part {
	call := Part{Kind: Call, Raw: v.Raw}
	var function, custom scan.Value
	for member := range v.Each {
		switch string(member.Key) {
		case "id", "toolCallId", "toolUseId":
			if call.ID == "" {
				call.ID = member.Scalar()
			}
		case "call_id": // an item of Responses has an id of its own beside it
			if id := member.Scalar(); id != "" {
				call.ID = id
			}
		case "function":
			function = member
		case "custom":
			custom = member
		default:
			call.takeField(&member, false)
		}
	}
	if call.Name == "" {
		call.Name = function.Text() // Inspect AI puts the name here
	}
	// Some servers write both, and leave one of them blank.
	for _, nested := range []scan.Value{custom, function} {
		for member := range nested.Each {
			call.takeField(&member, true)
		}
	}
	return call
}

func (p *Part) takeField(member *scan.Value, overrides bool) {
	switch key := string(member.Key); {
	case key == "name" || key == "toolName":
		if name := member.Scalar(); name != "" {
			p.Name = name
		}
	case !slices.Contains(ArgumentMembers, key):
	case overrides:
		p.Body = orElse(*member, p.Body)
	default:
		p.Body = orElse(p.Body, *member)
	}
}

// SystemOf returns the content of the system prompt that stands beside a request's messages.
func SystemOf(request scan.Value) scan.Value {
	system := request.Either("system", "instructions", "systemInstruction", "system_instruction")
	return orElse(system.Get("parts"), system)
}
