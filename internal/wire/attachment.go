package wire

import (
	"cmp"
	"encoding/base64"
	"fmt"

	"github.com/agentfsm/agentfsm/llm"
)

// Blocks are the templates in which an API spells what a user sends. Text is given the
// text. Image and PDF are given a file's media type, its data in base64, and its name.
type Blocks struct{ Text, Image, PDF string }

// Of returns a block for the text, unless that is blank, and one for each attachment.
func (b Blocks) Of(text string, attachments []llm.Attachment) (blocks []JSON) {
	if !Blank(text) {
		blocks = append(blocks, Format(b.Text, Quote(text)))
	}
	for _, a := range attachments {
		template := b.PDF
		if a.IsImage() {
			template = b.Image
		}
		name := Quote(cmp.Or(a.Name, "document.pdf")) // OpenAI insists on one
		blocks = append(blocks, fmt.Appendf(nil, template, a.MediaType, base64.StdEncoding.EncodeToString(a.Data), []byte(name)))
	}
	return blocks
}

// Content returns a list of blocks, or else a lone text as a string, since many servers
// know nothing else.
func (b Blocks) Content(text string, attachments []llm.Attachment) JSON {
	if len(attachments) == 0 {
		return Quote(text)
	}
	return Array(b.Of(text, attachments)...)
}
