package wire

import (
	"encoding/base64"

	"github.com/agentfsm/agentfsm/llm"
)

// Base64 returns an attachment's data as the APIs take it.
func Base64(a llm.Attachment) string { return base64.StdEncoding.EncodeToString(a.Data) }

// DataURL returns an attachment as a URL.
func DataURL(a llm.Attachment) string { return "data:" + a.MediaType + ";base64," + Base64(a) }

// FileName returns a PDF's name, which OpenAI insists on.
func FileName(a llm.Attachment) string {
	if a.Name == "" {
		return "document.pdf"
	}
	return a.Name
}
