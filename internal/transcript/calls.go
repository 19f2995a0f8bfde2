package transcript

import (
	"cmp"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/llm"
)

// appendCalls reads a list of calls, or a lone one.
func appendCalls(calls []llm.Call, v scan.Value) []llm.Call {
	v = embedded(v)
	if v.Kind() == '[' {
		for element := range v.Each {
			calls = append(calls, readCall(element))
		}
	} else if scalar(v) != "" {
		calls = append(calls, readCall(v))
	}
	return calls
}

// readCall reads a call that is flat, or whose name and arguments are nested.
func readCall(v scan.Value) llm.Call {
	var flat, nested llm.Call
	for member := range v.Each {
		switch string(member.Key) {
		case "id", "toolCallId":
			flat.ID = cmp.Or(flat.ID, scalar(member))
		case "call_id": // an item of Responses has an id of its own beside it
			flat.ID = cmp.Or(scalar(member), flat.ID)
		case "function", "custom":
			flat.Name = cmp.Or(flat.Name, member.Text()) // Inspect AI puts the name here
			for inner := range member.Each {
				setCallField(&nested, inner)
			}
		default:
			setCallField(&flat, member)
		}
	}
	return llm.Call{ID: flat.ID, Name: cmp.Or(nested.Name, flat.Name), Args: cmp.Or(nested.Args, flat.Args)}
}

func setCallField(call *llm.Call, member scan.Value) {
	switch string(member.Key) {
	case "name", "toolName":
		call.Name = cmp.Or(scalar(member), call.Name)
	case "arguments", "args", "input", "parameters":
		call.Args = cmp.Or(call.Args, scalar(member))
	}
}

// functionCall reads the single call of Chat Completions' first version, if v is one.
func functionCall(v scan.Value) []llm.Call {
	if call := readCall(v); call.Name != "" {
		return []llm.Call{call}
	}
	return nil
}

// keptCalls reads the calls that LangChain keeps as the provider wrote them.
func keptCalls(kwargs scan.Value) []llm.Call {
	if calls := appendCalls(nil, kwargs.Get("tool_calls")); calls != nil {
		return calls
	}
	return functionCall(kwargs.Get("function_call"))
}
