package llm

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
)

// MaxAttachment is the most bytes that one [Attachment] may have. Providers have
// limits of their own, which can be lower.
const MaxAttachment = 10 << 20

// Attachment is an image or a PDF in a prompt or a result.
type Attachment struct {
	// Name is shown to people and, for a PDF, to the model. It may be empty.
	Name string `json:"name,omitempty"`
	// MediaType is image/png, image/jpeg, image/gif, image/webp or application/pdf.
	MediaType string `json:"media_type"`
	// Data must not be changed once the attachment has been passed on.
	Data []byte `json:"data,omitempty"`
}

// ReadAttachment reads a file or an upload, and tells its media type from the data,
// since providers check that the two agree. It fails for any other kind of file, and
// reads no more than it must to tell that one is too large.
func ReadAttachment(name string, r io.Reader) (Attachment, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxAttachment+1))
	if err != nil {
		return Attachment{}, err
	}
	a := Attachment{Name: name, MediaType: mediaType(data), Data: data}
	if err := a.Check(); err != nil {
		return Attachment{}, err
	}
	return a, nil
}

// Check says why a cannot be sent to a model, if it cannot.
func (a Attachment) Check() error {
	name := "the attachment"
	if a.Name != "" {
		name = fmt.Sprintf("the attachment %q", a.Name)
	}
	switch found := mediaType(a.Data); {
	case len(a.Data) == 0:
		return fmt.Errorf("%s is empty", name)
	case found == "":
		return fmt.Errorf("%s is not a PNG, JPEG, GIF, WebP or PDF file", name)
	case found != a.MediaType:
		return fmt.Errorf("%s holds %s, but its media type is %q", name, found, a.MediaType)
	case len(a.Data) > MaxAttachment:
		return fmt.Errorf("%s is larger than %d MiB", name, MaxAttachment>>20)
	}
	return nil
}

// IsImage reports whether a is an image, and so no PDF.
func (a Attachment) IsImage() bool { return a.MediaType != pdf }

// String describes a, as in "chart.png (image/png, 5120 bytes)".
func (a Attachment) String() string {
	return fmt.Sprintf("%s (%s, %d bytes)", cmp.Or(a.Name, "attachment"), a.MediaType, len(a.Data))
}

const pdf = "application/pdf"

func mediaType(data []byte) string {
	starts := func(magic string) bool { return bytes.HasPrefix(data, []byte(magic)) }
	switch {
	case starts("\x89PNG\r\n\x1a\n"):
		return "image/png"
	case starts("\xff\xd8\xff"):
		return "image/jpeg"
	case starts("GIF87a"), starts("GIF89a"):
		return "image/gif"
	case starts("RIFF") && len(data) >= 12 && string(data[8:12]) == "WEBP":
		return "image/webp"
	case bytes.HasPrefix(bytes.TrimLeft(data, "\ufeff \t\r\n"), []byte("%PDF-")):
		return pdf
	}
	return ""
}

// Attachments returns the images and PDFs that come with r.
func (r Result) Attachments() []Attachment {
	if r.Attached == nil {
		return nil
	}
	return *r.Attached
}

// WithAttachments returns r with these attachments in place of its own.
func (r Result) WithAttachments(attachments ...Attachment) Result {
	r.Attached = nil
	if len(attachments) > 0 {
		r.Attached = new(slices.Clone(attachments))
	}
	return r
}
