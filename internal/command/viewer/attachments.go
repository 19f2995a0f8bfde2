package viewer

import (
	"encoding/base64"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
)

type attachment struct {
	Label string `json:"label"`
	// Image is a data URL, if the page is to show the picture.
	Image string `json:"image,omitempty"`
}

// mostImageBytes bounds the pictures of one run. Those past it are only named.
const mostImageBytes = 16 << 20

// album counts the bytes of a run's pictures.
type album struct{ size int }

func (b *album) add(all []llm.Attachment) (shown []attachment) {
	for _, a := range all {
		next := attachment{Label: text.Line(a.String())}
		// A recording can claim any media type for any data.
		if a.Check() == nil && a.IsImage() && b.size+len(a.Data) <= mostImageBytes {
			b.size += len(a.Data)
			next.Image = "data:" + a.MediaType + ";base64," + base64.StdEncoding.EncodeToString(a.Data)
		}
		shown = append(shown, next)
	}
	return shown
}
