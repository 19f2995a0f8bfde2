package wire

import (
	"cmp"
	"encoding/base64"

	"github.com/agentfsm/agentfsm/llm"
)

// Base64 returns an attachment's data as the APIs take it.
func Base64(a llm.Attachment) JSON { return Quote(base64.StdEncoding.EncodeToString(a.Data)) }

// DataURL returns an attachment as a URL.
func DataURL(a llm.Attachment) JSON {
	return Quote("data:" + a.MediaType + ";base64," + base64.StdEncoding.EncodeToString(a.Data))
}

// FileName returns a PDF's name, which OpenAI insists on.
func FileName(a llm.Attachment) JSON { return Quote(cmp.Or(a.Name, "document.pdf")) }
