package provider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/llm"
)

// leaveOutRefused takes out of req what a failure blames, and reports whether it
// did. If that is an attachment which the user has just sent, it stays, and the
// failure is made to say so.
func leaveOutRefused(req *llm.Request, failure *llm.Error) bool {
	if blamesAttachment(failure) && slices.ContainsFunc(req.Messages, hasAttachments) {
		failure.Class = llm.BadSetup
		failure.Hint = attachmentHint
		if last := req.Messages[len(req.Messages)-1]; len(last.Attachments) > 0 {
			return false
		}
		// Otherwise one picture that a tool returned would end a conversation for good.
		req.Messages = withoutAttachments(req.Messages)
		return true
	}
	before := req.Settings
	req.Settings = withoutRefused(before, failure)
	return req.Settings != before
}

func blamesAttachment(failure *llm.Error) bool {
	return failure.Hint == attachmentHint || failure.Class == "" && aboutAttachment.in(failure.Message)
}

func hasAttachments(m llm.Message) bool {
	return len(m.Attachments) > 0 || slices.ContainsFunc(m.Results, func(r llm.Result) bool { return r.Attached != nil })
}

// withoutAttachments returns a history that names its attachments in their place.
func withoutAttachments(messages []llm.Message) []llm.Message {
	named := func(text string, attachments []llm.Attachment) string {
		for _, a := range attachments {
			text += fmt.Sprintf("\n[%v is not shown: this model did not accept the attachments.]", a)
		}
		return text
	}
	messages = slices.Clone(messages)
	for i := range messages {
		m := &messages[i]
		m.Text = named(m.Text, m.Attachments)
		m.Attachments = nil
		m.Results = slices.Clone(m.Results)
		for j, r := range m.Results {
			m.Results[j].Text = named(r.Text, r.Attachments())
			m.Results[j].Attached = nil
		}
	}
	return messages
}

// withoutRefused returns s without the setting that a server's rejection names.
func withoutRefused(s llm.Settings, failure *llm.Error) llm.Settings {
	if failure.Class != llm.BadSetup || failure.Status == 0 {
		return s
	}
	said := strings.ToLower(failure.Message + " " + failure.Hint)
	if strings.Contains(said, "tool_choice") || strings.Contains(said, "tool choice") {
		s.ToolChoice = ""
		s.Tool = ""
	}
	if strings.Contains(said, "temperature") {
		s.Temperature = nil
	}
	if strings.Contains(said, "seed") {
		s.Seed = nil
	}
	return s
}
