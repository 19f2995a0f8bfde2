package part

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
)

// clientTools are the tools of Responses that a client runs, even where a recording has
// lost the call_id that says so.
var clientTools = []string{"function", "custom_tool", "local_shell", "shell", "apply_patch", "computer"}

// readItem reads an item of Responses that is no message. A call to a built-in tool,
// such as "shell_call", is named by its type.
func (r *Reader) readItem(v scan.Value) Part {
	kind := v.Get("type").Text()
	p := Part{Type: kind, Raw: v.Raw, ID: v.Get("call_id").Scalar()}
	if strings.HasPrefix(kind, "local_shell_call") {
		p.ID = cmp.Or(p.ID, v.Get("id").Scalar())
	}
	call, isOutput := strings.CutSuffix(kind, "_output")
	tool, isCall := strings.CutSuffix(call, "_call")
	clients := isCall && slices.Contains(clientTools, tool) || v.Get("call_id").Given()
	switch {
	case kind == "reasoning":
		p.Kind = Reasoning
	case !isCall && (!isOutput || !clients):
	case !clients || isOutput && r.hosted[p.ID] || kind == "program_output":
		p.Kind = Hosted
		delete(r.hosted, p.ID)
	case v.Get("execution").Text() == "server" || strings.HasPrefix(v.Get("environment").Get("type").Text(), "container"):
		p.Kind = Hosted
		if r.hosted == nil {
			r.hosted = map[string]bool{}
		}
		r.hosted[p.ID] = true
	case isOutput:
		p.Kind = Result
		p.Body = v.Get("output")
	default:
		p.Kind = Call
		p.Body = v.Either(ArgumentMembers...)
		p.Name = v.Get("name").Scalar()
		if tool != "function" && tool != "custom_tool" {
			p.Name = cmp.Or(p.Name, tool)
		}
	}
	return p
}
