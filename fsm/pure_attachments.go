package fsm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/llm"
)

// imageBulk is the length of a text that takes up as much of a context as a large
// image does, which is about 1,500 tokens.
const imageBulk = 6000

// attachmentBulk estimates the same for any attachments. Each page of a PDF costs
// its text and its picture, so there the file's size is the only guide.
func attachmentBulk(attachments []llm.Attachment) (bytes int) {
	for _, a := range attachments {
		if a.IsImage() {
			bytes += imageBulk
		} else {
			bytes += max(imageBulk, len(a.Data)/4)
		}
	}
	return bytes
}

// resultBulk returns about how many bytes it would free to stub a result.
func resultBulk(r llm.Result) int {
	bytes := attachmentBulk(r.Attachments())
	if len(r.Text) > longResult {
		bytes += len(r.Text)
	}
	return bytes
}

// withStubs returns text with a line for each attachment that is removed.
func withStubs(text string, attachments []llm.Attachment) string {
	for _, a := range attachments {
		text += fmt.Sprintf("\n[%v was removed to free context.]", a)
	}
	return text
}

// captioned gives attachments that come without words a text, since a prompt
// without one only lets a run go on.
func captioned(text string, attachments []llm.Attachment) string {
	if strings.TrimSpace(text) == "" && len(attachments) > 0 {
		return "(see the attachment)"
	}
	return text
}

// checkAttachments keeps out of a run what would make each later request fail.
func checkAttachments(ev *Event) error {
	if len(ev.Attachments) > 0 && ev.Text == "" {
		return errors.New("attachments need a text to come with")
	}
	all := slices.Clip(ev.Attachments)
	if ev.Result != nil {
		all = append(all, ev.Result.Attachments()...)
	}
	for i, msg := range ev.History {
		if len(msg.Attachments) > 0 && msg.Role != llm.User {
			return fmt.Errorf("history[%d] has attachments but is not the user's", i)
		}
		all = append(all, msg.Attachments...)
		for _, r := range msg.Results {
			all = append(all, r.Attachments()...)
		}
	}
	for _, a := range all {
		if err := a.Check(); err != nil {
			return err
		}
	}
	return nil
}
