package transcript

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/chat"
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

type openHandsEvent struct {
	ID          wire.String `json:"id"`
	Source      wire.String `json:"source"`
	Message     wire.String `json:"message"`
	Action      wire.String `json:"action"`
	Observation wire.String `json:"observation"`
	Cause       wire.String `json:"cause"`
	Content     wire.String `json:"content"`
	Success     wire.String `json:"success"`
	Call        struct {
		Name     wire.String `json:"function_name"`
		ID       wire.String `json:"tool_call_id"`
		Siblings wire.Count  `json:"total_calls_in_response"`
		Response struct {
			ID      wire.String `json:"id"`
			Choices []struct {
				choice
				Message chat.Message `json:"message"`
			} `json:"choices"`
			Usage *chat.Usage `json:"usage"`
		} `json:"model_response"`
	} `json:"tool_call_metadata"`
}

func newOpenHands(b *builder) reader { return &openHands{builder: b, notCalls: map[string]bool{}} }

func isOpenHandsEvent(v scan.Value, _ string) bool {
	return v.Get("action").Kind() == '"' && v.Get("args").Kind() == '{' && v.Has("source", "message") ||
		v.Get("observation").Kind() == '"' && v.Has("extras")
}

func (o *openHands) add(v scan.Value) error {
	if v.Kind() == '[' { // an action and its observation
		for _, half := range v.Elements() {
			if err := o.event(half); err != nil {
				return err
			}
		}
		return nil
	}
	return o.event(v)
}

func (o *openHands) event(v scan.Value) error {
	var e openHandsEvent
	if err := decode(v, &e); err != nil {
		return err
	}
	o.line = v.Line
	e.Source = wire.String(folded(string(e.Source)))
	if e.Action != "" {
		o.action(&e, v.Get("args").Open())
	} else if e.Observation != "" {
		o.observation(&e)
	}
	return nil
}

func (o *openHands) action(e *openHandsEvent, args scan.Value) {
	said := cmp.Or(args.Get("content").Text(), string(e.Message))
	byAgent := e.Source == "agent" || e.Source == ""
	isCall := false
	switch e.Action {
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
			o.callOf(e, args)
		}
	}
	o.notCalls[string(e.ID)], o.notCalls[""] = !isCall, !isCall
}

// callOf adds an action's call, as the model wrote it if that was kept.
func (o *openHands) callOf(e *openHandsEvent, args scan.Value) {
	response := &e.Call.Response
	reply := llm.Reply{Text: args.Get("thought").Text()}
	call := llm.Call{ID: string(e.Call.ID), Name: string(cmp.Or(e.Call.Name, e.Action)), Args: withoutThought(args, e.Action)}
	if len(response.Choices) > 0 {
		first := &response.Choices[0]
		reply = llm.Reply{Text: first.Message.Text(), Stop: wire.Stop(string(first.FinishReason)), Usage: response.Usage.Usage()}
		for _, written := range first.Message.Calls() {
			if written.ID == call.ID {
				call.Args = written.Args
			}
		}
	}
	sameReply := response.ID != "" && string(response.ID) == o.response &&
		(e.Call.Siblings == 0 || len(o.latest().Calls) < int(e.Call.Siblings))
	o.response = string(response.ID)
	if !sameReply {
		o.reply(reply)
	}
	o.call(o.last, call, string(e.ID))
	if e.Action == "finish" {
		o.excuseFinish()
	}
}

// withoutThought returns an action's arguments without the prose around the call,
// which would make equal calls differ.
func withoutThought(args scan.Value, action wire.String) string {
	var kept []byte
	for _, member := range args.Members() {
		if string(member.Key) != "thought" || action == "think" {
			kept, _ = jsontext.AppendQuote(append(kept, ','), member.Key) // mends invalid UTF-8
			kept = append(append(kept, ':'), member.Raw...)
		}
	}
	return "{" + string(kept[min(len(kept), 1):]) + "}"
}

func (o *openHands) observation(e *openHandsEvent) {
	switch {
	case e.Observation == "null", e.Observation == "agent_state_changed", e.Observation == "recall":
	case e.Observation == "condense":
		o.compaction()
	case e.Observation == "error" && e.Cause == "" && e.Call.ID == "" && !o.awaitsResult():
		o.warn("an error answers no recorded call, so a rejected reply may be missing: %s", text.Brief(string(e.Content), 100))
	case !o.notCalls[string(e.Cause)]:
		result := envelope.Unflagged(string(e.Content))
		result.IsError = e.Observation == "error" || e.Success == "false" || e.Success != "true" && result.IsError
		o.result(string(e.Cause), result)
	}
}

// awaitsResult reports whether the latest reply has calls, and nothing has followed it.
func (o *openHands) awaitsResult() bool {
	return o.open && len(o.latest().Calls) > 0
}

func (o *openHands) wrapped(w wrapper) error {
	o.addMeta(w.outer)
	var total struct {
		Prompt     wire.Count `json:"prompt_tokens"`
		Completion wire.Count `json:"completion_tokens"`
		CacheRead  wire.Count `json:"cache_read_tokens"`
		CacheWrite wire.Count `json:"cache_write_tokens"`
	}
	err := decode(w.outer.Get("metrics").Get("accumulated_token_usage"), &total)
	o.total = llm.Usage{Input: int(total.Prompt), Output: int(total.Completion), CacheRead: int(total.CacheRead), CacheWrite: int(total.CacheWrite)}
	return err
}
