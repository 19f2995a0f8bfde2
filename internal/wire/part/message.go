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
	var f fields
	f.find(v.Members())
	m := Message{Role: Role(f.role), Parts: r.parts[:0]}
	if m.Role == "" && string(f.content.Key) == "parts" {
		m.Role = User // Gemini lets the user go without a role
	}
	if m.Role == "" {
		m.Parts = append(m.Parts, r.readItem(v))
	} else {
		m.readFields(&f, v.Raw)
	}
	r.parts = m.Parts
	return m
}

// fields are the members of a message that are given. Messages are nearly all of a
// transcript, and to find these in one pass is markedly faster than to ask for each.
type fields struct {
	role, content, refusal, images, calls, function, callID, name scan.Value
}

func (f *fields) find(members []scan.Value) {
	for i := range members {
		member := &members[i]
		if !member.Given() {
			continue
		}
		switch string(member.Key) {
		case "role":
			f.role = *member
		case "content", "parts":
			if f.content.Raw == nil || string(member.Raw) != "[]" && string(member.Raw) != `""` {
				f.content = *member
			}
		case "refusal":
			f.refusal = *member
		case "images":
			f.images = *member
		case "tool_calls", "toolCalls":
			f.calls = *member
		case "function_call":
			f.function = *member
		case "tool_call_id", "toolCallId":
			f.callID = *member
		case "name", "tool_name":
			f.name = *member
		}
	}
}

func (m *Message) readFields(f *fields, raw []byte) {
	m.Parts = appendContent(m.Parts, f.content)
	if m.Role == Tool && !Has(m.Parts, Result) {
		m.Parts = append(m.Parts[:0], Part{Kind: Result, ID: f.callID.Scalar(), Name: f.name.Text(), Body: f.content, Raw: raw})
		return
	}
	if len(f.refusal.Raw) > len(`""`) {
		m.Parts = append(m.Parts, Part{Kind: Refusal, Body: f.refusal, Raw: f.refusal.Raw})
	}
	for _, image := range f.images.Elements() {
		m.Parts = append(m.Parts, Part{Kind: Media, Type: "image", Raw: image.Raw})
	}
	inContent := len(m.Parts)
	m.Parts = f.appendCalls(m.Parts)
	// A gateway that translates between APIs can leave the calls in the content too.
	if len(m.Parts) > inContent && Has(m.Parts[:inContent], Call) {
		others := slices.DeleteFunc(slices.Clone(m.Parts[:inContent]), func(p Part) bool { return p.Kind == Call })
		m.Parts = append(others, m.Parts[inContent:]...)
	}
}

// CallsOf returns the calls that stand beside a message's content, as those of Chat
// Completions and Ollama do, or else the single call of the former's first version.
func CallsOf(message scan.Value) []Part {
	var f fields
	f.find(message.Members())
	return f.appendCalls(nil)
}

func (f *fields) appendCalls(parts []Part) []Part {
	before := len(parts)
	parts = AppendCalls(parts, f.calls)
	if len(parts) == before && f.function.Given() {
		if call := ReadCall(f.function); call.Name != "" || call.String() != "" {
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
	if len(v.Raw) <= len(`""`) {
		return parts
	}
	for call := range v.Embedded().Opened {
		parts = append(parts, ReadCall(call))
	}
	return parts
}

// ArgumentMembers are where calls have their arguments.
var ArgumentMembers = []string{"arguments", "input", "args", "parameters", "action", "actions", "operation"}

// ReadCall reads a call that is flat, or whose name and arguments are nested.
func ReadCall(v scan.Value) Part {
	call := Part{Kind: Call, Raw: v.Raw}
	var function, custom scan.Value
	members := v.Members()
	for i := range members {
		switch member := &members[i]; string(member.Key) {
		case "id", "toolCallId", "toolUseId", "tool_call_id":
			if call.ID == "" {
				call.ID = member.Scalar()
			}
		case "call_id": // an item of Responses has an id of its own beside it
			if id := member.Scalar(); id != "" {
				call.ID = id
			}
		case "function":
			function = *member
		case "custom":
			custom = *member
		default:
			call.takeField(member, false)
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
	call.Body = call.Body.Closed()
	return call
}

func (p *Part) takeField(member *scan.Value, overrides bool) {
	switch key := string(member.Key); {
	case key == "name" || key == "toolName" || key == "tool_name" || key == "function_name":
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
