package transcript

import (
	"cmp"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/chat"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// openHands reads OpenHands' events: actions, and the observations that name
// them as their cause.
type openHands struct {
	*builder
	// notCalls holds the ids of the actions whose observations are no results, and
	// "" if the latest action is one.
	notCalls map[string]bool
	response string // the id of the model's response that the latest reply is from
}

func newOpenHands(b *builder) reader { return &openHands{builder: b, notCalls: map[string]bool{}} }

func isOpenHandsEvent(v scan.Value, _ string) bool {
	return v.Get("action").Kind() == '"' && v.Get("args").Kind() == '{' && v.Has("source", "message") ||
		v.Get("observation").Kind() == '"' && v.Has("extras")
}

// add reads an event, or an action and its observation.
func (o *openHands) add(v scan.Value) {
	for _, event := range v.List() {
		o.enter(event)
		if action := event.Get("action").Scalar(); action != "" {
			o.action(event, action)
		} else if observation := event.Get("observation").Scalar(); observation != "" {
			o.observation(event, observation)
		}
	}
}

func (o *openHands) action(event scan.Value, action string) {
	said := cmp.Or(event.Get("args").Get("content").Text(), event.Get("message").Scalar())
	source := folded(event.Get("source").Scalar())
	byAgent := source == "agent" || source == ""
	isCall := false
	switch action {
	case "system":
		o.system(said)
	case "condensation":
		o.compaction()
	case "recall", "change_agent_state", "null", "initialize", "start":
	case "message":
		if byAgent {
			o.reply(llm.Reply{Text: said})
			o.response = ""
		} else {
			o.prompt(said)
		}
	default:
		isCall = byAgent
		if isCall {
			o.callOf(event, action)
		}
	}
	o.notCalls[event.Get("id").Scalar()], o.notCalls[""] = !isCall, !isCall
}

// callOf adds an action's call, as the model wrote it if that was kept.
func (o *openHands) callOf(event scan.Value, action string) {
	args, about := event.Get("args"), event.Get("tool_call_metadata")
	response := about.Get("model_response")
	reply := llm.Reply{Text: args.Get("thought").Text()}
	call := llm.Call{ID: about.Get("tool_call_id").Scalar(), Name: cmp.Or(about.Get("function_name").Scalar(), action), Args: withoutThought(args, action)}
	if choice := response.Get("choices").First(); choice.Given() {
		message := choice.Get("message")
		reply = llm.Reply{Text: part.TextOf(message.Get("content")), Stop: stopOf(choice), Usage: chat.Usage(response.Get("usage"))}
		for _, written := range part.CallsOf(message) {
			if written.ID == call.ID {
				call.Args = written.String()
			}
		}
	}
	id, siblings := response.Get("id").Scalar(), about.Get("total_calls_in_response").Count()
	sameReply := id != "" && id == o.response && (siblings == 0 || len(o.latest().Calls) < siblings)
	o.response = id
	if !sameReply {
		o.reply(reply)
	}
	o.call(o.last, call, event.Get("id").Scalar())
	if action == "finish" {
		o.excuse(call.Name)
	}
}

// withoutThought returns an action's arguments without the prose around the call,
// which would make equal calls differ.
func withoutThought(args scan.Value, action string) string {
	if action == "think" {
		return string(wire.ObjectOf(args).JSON())
	}
	return string(wire.ObjectOf(args, "thought").JSON())
}

func (o *openHands) observation(event scan.Value, kind string) {
	cause, content, success := event.Get("cause").Scalar(), event.Get("content").Scalar(), event.Get("success").Scalar()
	switch {
	case kind == "null", kind == "agent_state_changed", kind == "recall":
	case kind == "condense":
		o.compaction()
	case kind == "error" && cause == "" && event.Get("tool_call_metadata").Get("tool_call_id").Scalar() == "" && !o.awaitsResult():
		o.warn("an error answers no recorded call, so a rejected reply may be missing: %s", text.Brief(content, 100))
	case !o.notCalls[cause]:
		result := envelope.Unflagged(content)
		result.IsError = kind == "error" || success == "false" || success != "true" && result.IsError
		o.result(cause, result)
	}
}

func (o *openHands) wrapped(w wrapper) {
	o.addMeta(w.outer)
	names := usageNames{"prompt_tokens", "completion_tokens", "cache_read_tokens", "cache_write_tokens", ""}
	o.total = names.read(w.outer.Get("metrics").Get("accumulated_token_usage"))
}
