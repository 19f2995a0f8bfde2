package provider

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// leaveOutRefused takes out of req what a failure blames, and reports whether it
// did. An attachment that the user has just sent stays, and the failure is made to
// say that it is to blame. All others go, or else one picture that a tool returned
// would end a conversation for good.
func leaveOutRefused(req *llm.Request, failure *llm.Error) bool {
	first := slices.IndexFunc(req.Messages, hasAttachments)
	if first >= 0 && blamesAttachment(failure) {
		if first == len(req.Messages)-1 && req.Messages[first].Role == llm.User {
			failure.Class = llm.BadSetup
			failure.Hint = wire.AttachmentHint
			return false
		}
		req.Messages = slices.Concat(req.Messages[:first], withoutAttachments(req.Messages[first:]))
		return true
	}
	before := req.Settings
	req.Settings = withoutRefused(before, failure)
	return req.Settings != before
}

// refusesNoEffort reports whether a failure says that the model cannot stop thinking. No
// list of names could know that of a new model, or of one behind a deployment's name.
func (c *Client) refusesNoEffort(req llm.Request, failure *llm.Error) bool {
	triedNone := c.api.mayAlwaysThink && !c.Has(wire.AlwaysThinks) && cmp.Or(req.Settings.Effort, c.Effort) == "none"
	return triedNone && failure.Status == http.StatusBadRequest && aboutThinking.In(failure.Message) && !aboutHistory.In(failure.Message)
}

func blamesAttachment(failure *llm.Error) bool {
	return failure.Hint == wire.AttachmentHint || failure.Class == "" && aboutAttachment.In(failure.Message)
}

func hasAttachments(m llm.Message) bool {
	return len(m.Attachments) > 0 || slices.ContainsFunc(m.Results, func(r llm.Result) bool { return r.Attached != nil })
}

// withoutAttachments returns copies of messages that name their attachments in
// their place. A last message of the user's keeps its own.
func withoutAttachments(messages []llm.Message) (copies []llm.Message) {
	for i, original := range messages {
		m := copyMessage(original)
		if i < len(messages)-1 || m.Role != llm.User {
			m.Text += notShown(m.Attachments)
			m.Attachments = nil
		}
		for j, r := range m.Results {
			m.Results[j].Text += notShown(r.Attachments())
			m.Results[j].Attached = nil
		}
		if m.Payload != nil {
			// It was signed for a history that held the attachments.
			m.Payload.Stale = true
		}
		copies = append(copies, m)
	}
	return copies
}

func notShown(attachments []llm.Attachment) (lines string) {
	for _, a := range attachments {
		lines += fmt.Sprintf("\n[%v is not shown: this model did not accept the attachments.]", a)
	}
	return lines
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
