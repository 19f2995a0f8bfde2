package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/scan"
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
	// The transcripts are the client's own record of the session, and of a sub-agent.
	Transcript      string `json:"transcript_path"`
	AgentTranscript string `json:"agent_transcript_path"`
	Mode            string `json:"permission_mode"`

	Prompt       string  `json:"prompt"`
	Source       string  `json:"source"`      // who sent the prompt
	Milliseconds float64 `json:"duration_ms"` // for which a call ran
	toolUse
	Batch []toolUse `json:"tool_calls"`
	// LastMessage is the model's answer. Gemini CLI has AllAnswers in its place,
	// which joins every answer to the prompt.
	LastMessage *string `json:"last_assistant_message"`
	AllAnswers  *string `json:"prompt_response"`
	Tasks       []task  `json:"background_tasks"`

	// Other clients load Claude Code's settings too. Copilot CLI gives its events a
	// Timestamp, and the rest name them or their sessions otherwise.
	Timestamp    json.RawMessage `json:"timestamp"`
	OtherName    json.RawMessage `json:"hookEventName"`
	OtherSession json.RawMessage `json:"sessionId"`
	Conversation string          `json:"conversation_id"`
}

// toolUse is a call, with its result if it has ended.
type toolUse struct {
	ID       string          `json:"tool_use_id"` // Gemini CLI has none
	Tool     string          `json:"tool_name"`
	Input    json.RawMessage `json:"tool_input"`
	Response json.RawMessage `json:"tool_response"`
	Failure  json.RawMessage `json:"error"`       // Claude Code has it in place of Response
	Copilot  json.RawMessage `json:"tool_result"` // and Copilot CLI this
}

// parseEvent returns what it could read even with an error, since the answer to a
// fault depends on the event's name.
func parseEvent(input []byte) (event, error) {
	var ev event
	if err := json.Unmarshal(text.Decode(input), &ev); err != nil {
		return ev, fmt.Errorf("standard input is not a hook event: %w", err)
	}
	ev.Session = cmp.Or(ev.Session, ev.Conversation)
	if ev.AllAnswers != nil {
		ev.AllAnswers = new(environ.Secrets().Hide(*ev.AllAnswers)) // They are kept in a file.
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

func (ev *event) turn() string { return cmp.Or(ev.PromptID, ev.TurnID) }

// userText returns what the user typed, or reports false if the client sent the prompt.
func (ev *event) userText() (said string, ok bool) {
	if slices.Contains([]string{"system", "loop_wakeup", "schedule_wakeup", "poll_event"}, ev.Source) {
		return "", false
	}
	return envelope.UserText(ev.Prompt)
}

func (u *toolUse) call() llm.Call {
	var args bytes.Buffer
	if json.Compact(&args, u.Input) != nil {
		return llm.Call{ID: u.ID, Name: u.Tool, Args: "{}"}
	}
	return llm.Call{ID: u.ID, Name: u.Tool, Args: args.String()}
}

// result returns the call's result as nearly as the event tells what the model reads,
// or nil if it has none. It is unsure if it would look the same had the call failed.
func (u *toolUse) result(client *Client) (result *llm.Result, unsure bool) {
	response := scan.Of(u.Response)
	var given llm.Result
	switch failure := scan.Of(u.Failure); {
	case present(failure):
		given = llm.Result{Text: resultOf(failure).Text, IsError: true}
	case u.Response != nil:
		given = resultOf(response)
	case u.Copilot != nil:
		given = resultOf(scan.Of(u.Copilot))
	default:
		return nil, false
	}
	given.IsError = given.IsError || strings.HasPrefix(given.Text, "<tool_use_error>")
	r := envelope.Result(given)
	hidesExit := u.Tool == client.hidesExitOf && r.Text == given.Text
	onlyStarted := scan.Of(u.Input).Either("run_in_background", "is_background").True() ||
		present(response.Get("backgroundTaskId")) || response.Get("status").Text() == "async_launched"
	r.Text = text.Clip(environ.Secrets().Hide(r.Text), text.MaxResult)
	return &r, !r.IsError && (hidesExit || onlyStarted)
}

// resultOf reads a result that is a string, a list of parts or an object. What it
// does not know stays JSON, so that results which differ still do.
func resultOf(v scan.Value) llm.Result {
	r := llm.Result{Text: v.Scalar(), IsError: v.Get("isError").True() || v.Get("interrupted").True()}
	switch {
	case hasParts(v):
		var texts []string
		for part := range v.Each {
			texts = append(texts, resultOf(part).Text)
		}
		r.Text = strings.Join(texts, "\n")
	case isText(v.Get("text_result_for_llm")): // Copilot CLI
		r.Text = v.Get("text_result_for_llm").Text()
		r.IsError = cmp.Or(v.Get("result_type").Text(), "success") != "success"
	case v.Has("llmContent"): // Gemini CLI
		r.Text = resultOf(v.Get("llmContent")).Text
		r.IsError = present(v.Get("error"))
	case present(v.Get("structuredContent")): // an MCP tool
		r.Text = string(v.Get("structuredContent").Raw)
	case hasParts(v.Get("content")):
		r.Text = resultOf(v.Get("content")).Text
	case isText(v.Get("stdout")): // the shell of Claude Code
		r.Text = v.Get("stdout").Text()
		if stderr := v.Get("stderr").Text(); stderr != "" {
			r.Text += "\n" + stderr
		}
	case isText(v.Get("text")): // a part
		r.Text = v.Get("text").Text()
	}
	return r
}

// hasParts tells the parts of a text from the items of a list that a tool returns.
func hasParts(list scan.Value) bool {
	return slices.ContainsFunc(list.Elements(), func(v scan.Value) bool { return isText(v) || isText(v.Get("text")) })
}

func isText(v scan.Value) bool { return v.Kind() == '"' }

func present(v scan.Value) bool { return v.Scalar() != "" }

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
