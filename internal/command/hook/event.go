package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/llm"
)

// event is what a client writes to a hook's standard input. The clients spell
// their fields alike, so one type reads them all.
type event struct {
	Name    string `json:"hook_event_name"`
	Session string `json:"session_id"`
	Agent   string `json:"agent_id"` // of a sub-agent
	Cwd     string `json:"cwd"`
	// One of these names the user's turn, except in Gemini CLI.
	PromptID string `json:"prompt_id"`
	TurnID   string `json:"turn_id"`

	Prompt string `json:"prompt"`
	toolUse
	Batch []toolUse `json:"tool_calls"`
	// LastMessage is the model's answer. Gemini CLI has AllAnswers in its place,
	// which joins every answer to the prompt.
	LastMessage *string `json:"last_assistant_message"`
	AllAnswers  *string `json:"prompt_response"`
}

// toolUse is a call, with its result if it has ended.
type toolUse struct {
	ID       string          `json:"tool_use_id"` // Gemini CLI has none
	Tool     string          `json:"tool_name"`
	Input    json.RawMessage `json:"tool_input"`
	Response json.RawMessage `json:"tool_response"`
	Failure  json.RawMessage `json:"error"` // Claude Code has it in place of Response
}

// parseEvent returns what it could read even with an error, since the answer to a
// fault depends on the event's name.
func parseEvent(input []byte) (event, error) {
	var ev event
	if err := json.Unmarshal(text.Decode(input), &ev); err != nil {
		return ev, fmt.Errorf("standard input is not a hook event: %w", err)
	}
	if ev.Name == "" {
		return ev, errors.New("the event on standard input has no hook_event_name")
	}
	return ev, nil
}

// check says what the event lacks to be one of that kind.
func (ev *event) check(k kind) error {
	switch {
	case ev.Session == "":
		return fmt.Errorf("the event %s has no session_id", ev.Name)
	case (k == beforeCall || k == afterCall) && ev.Tool == "":
		return fmt.Errorf("the event %s has no tool_name", ev.Name)
	}
	return nil
}

func (u *toolUse) call() llm.Call {
	var args bytes.Buffer
	if json.Compact(&args, u.Input) != nil {
		return llm.Call{ID: u.ID, Name: u.Tool, Args: "{}"}
	}
	return llm.Call{ID: u.ID, Name: u.Tool, Args: args.String()}
}

// result returns the call's result as nearly as the event tells what the model reads.
func (u *toolUse) result() llm.Result {
	r := resultOf(u.Response)
	if present(u.Failure) {
		r = llm.Result{Text: resultOf(u.Failure).Text, IsError: true}
	}
	r.IsError = r.IsError || strings.HasPrefix(r.Text, "<tool_use_error>")
	r = envelope.Result(r)
	r.Text = text.Clip(r.Text, text.MaxResult)
	return r
}

// resultOf reads a result that is a string, a list of parts or an object. What it
// does not know stays JSON, so that results which differ still do.
func resultOf(raw json.RawMessage) llm.Result {
	var plain string
	if !present(raw) || json.Unmarshal(raw, &plain) == nil {
		return llm.Result{Text: plain}
	}
	var parts []json.RawMessage
	if json.Unmarshal(raw, &parts) == nil {
		var texts []string
		for _, part := range parts {
			texts = append(texts, resultOf(part).Text)
		}
		return llm.Result{Text: strings.Join(texts, "\n")}
	}
	var object struct {
		Text       *string         `json:"text"`       // a part
		LLMContent json.RawMessage `json:"llmContent"` // Gemini CLI
		Error      json.RawMessage `json:"error"`
		Stdout     *string         `json:"stdout"` // the shell of Claude Code
		Stderr     string          `json:"stderr"`
		IsError    bool            `json:"isError"` // an MCP tool
	}
	_ = json.Unmarshal(raw, &object) // a field of another type is not one of these
	switch {
	case object.LLMContent != nil:
		return llm.Result{Text: resultOf(object.LLMContent).Text, IsError: present(object.Error)}
	case object.Stdout != nil && object.Stderr != "":
		return llm.Result{Text: *object.Stdout + "\n" + object.Stderr}
	}
	return llm.Result{Text: *cmp.Or(object.Stdout, object.Text, new(string(raw))), IsError: object.IsError}
}

func present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

// reply returns the answer with which the model stops. earlier is the AllAnswers of
// the stop before, for the same prompt.
func (ev *event) reply(earlier string) llm.Reply {
	switch {
	case ev.LastMessage != nil:
		return llm.Reply{Text: *ev.LastMessage}
	case ev.AllAnswers == nil:
		// To leave the text empty would tell the guards that the model said nothing.
		return llm.Reply{Text: "[The client did not pass the answer on.]"}
	}
	latest := *ev.AllAnswers
	if earlier != "" {
		latest = strings.TrimPrefix(latest, earlier+"\n")
	}
	if latest == "[no response text]" {
		return llm.Reply{}
	}
	return llm.Reply{Text: latest}
}
