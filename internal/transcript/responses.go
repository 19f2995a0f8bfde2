package transcript

import (
	"cmp"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/responses"
	"github.com/agentfsm/agentfsm/llm"
)

// item is a Responses item. Beside functions, a recorded agent may run built-in
// tools that the API defines, whose arguments are an action or an operation.
type item struct {
	responses.Item
	Action    wire.String `json:"action"`
	Operation wire.String `json:"operation"`
}

// clientTool returns the name of the built-in tool that an item of this type
// calls, if it is one that the agent runs and not the server.
func clientTool(kind string) string {
	switch name, isCall := strings.CutSuffix(kind, "_call"); name {
	case "local_shell", "shell", "apply_patch", "computer":
		if isCall {
			return name
		}
	}
	return ""
}

// isItem reports whether only a Responses item has this type.
func isItem(kind string) bool {
	return kind == "reasoning" || strings.HasSuffix(kind, "_call") || strings.HasSuffix(kind, "_call_output")
}

func isLoneItem(v scan.Value, kind string) bool { return isItem(kind) && v.Has("call_id", "summary") }

func (b *builder) addItem(v scan.Value) error {
	var it item
	if err := decode(v, &it); err != nil {
		return err
	}
	if !b.item(&it) && (it.Role != "" && it.Content != "" || it.CallID != "" && it.Name != "" || callIn(v, 0) != "") {
		b.warn("a message or call of the unknown type %s was left out", quote(it.Type))
	}
	return nil
}

// item reads one item, and reports whether its type is known. No item says where a
// reply ends, so a reply is all that the model wrote between two things that it did
// not write.
func (b *builder) item(it *item) bool {
	kind := string(it.Type)
	answered, isOutput := strings.CutSuffix(kind, "_output")
	switch {
	case it.IsMessage() && it.Role == "assistant", kind == "reasoning":
		b.openReply()
		if kind != "reasoning" {
			b.latest().Text = b.join(b.latest().Text, it.Text())
		}
	case it.IsMessage() && (it.Role == "system" || it.Role == "developer"):
		b.system(it.Text())
	case it.IsMessage(), kind == "agent_message":
		b.prompt(it.Text())
	case it.IsCall():
		b.openReply()
		b.call(b.last, it.Call(), string(it.CallID))
	case clientTool(kind) != "":
		b.openReply()
		id := string(cmp.Or(it.CallID, it.ID))
		b.call(b.last, llm.Call{ID: id, Name: clientTool(kind), Args: string(cmp.Or(it.Action, it.Operation))}, id)
	case it.IsResult(), isOutput && clientTool(answered) != "":
		b.result(string(cmp.Or(it.CallID, it.ID)), envelope.Unflagged(string(it.Output)))
	case kind == "compaction", kind == "compaction_summary", kind == "context_compaction":
		b.compaction()
	default:
		return false
	}
	return true
}

func (b *builder) openReply() {
	if !b.open {
		b.reply(llm.Reply{})
	}
}

// responseItems reads a response. Harnesses put a whole run in its output, and
// then its usage is the run's.
func (c *conversation) responseItems(v scan.Value) error {
	before := c.steps
	if err := c.addAll(v.Get("output")); err != nil {
		return err
	}
	var used responses.Usage
	if err := decode(v.Get("usage"), &used); err != nil {
		return err
	}
	c.total = used.Usage()
	if c.steps == before+1 {
		c.latest().Usage = c.total
	}
	if c.open {
		c.latest().Stop = responses.Stop(v.Get("status").Text(), v.Get("incomplete_details").Get("reason").Text())
	}
	return nil
}
