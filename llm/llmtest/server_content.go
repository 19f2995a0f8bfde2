package llmtest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// A part is one element of a list of content, in any of the APIs.
type part struct {
	Type     string         `json:"type"`
	Text     string         `json:"text"`
	ImageURL jsontext.Value `json:"image_url"`
	file
	File   file   `json:"file"`
	Title  string `json:"title"`
	Source source `json:"source"`
}

type file struct {
	Name string `json:"filename"`
	Data string `json:"file_data"`
}

type source struct {
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// attachment reads a part whose type is one of kinds, which are an API's names for
// an image and a PDF. For a text it returns nil.
func (p part) attachment(kinds []string) (a *llm.Attachment, err error) {
	if !slices.Contains(kinds, p.Type) {
		if !strings.HasSuffix(p.Type, "text") && p.Type != "thinking" && p.Type != "refusal" && p.Type != "" {
			err = fmt.Errorf("a part of type %q cannot stand here", p.Type)
		}
		return nil, err
	}
	var image struct {
		URL string `json:"url"`
	}
	switch p.Type {
	case "image", "document":
		a = &llm.Attachment{Name: p.Title, MediaType: p.Source.MediaType, Data: p.Source.Data}
	case "image_url":
		_ = decode(p.ImageURL, &image) // another shape leaves no URL
		a, err = fromDataURL("", image.URL)
	case "input_image":
		_ = decode(p.ImageURL, &image.URL)
		a, err = fromDataURL("", image.URL)
	case "file":
		a, err = fromDataURL(p.File.Name, p.File.Data)
	case "input_file":
		a, err = fromDataURL(p.Name, p.Data)
	}
	if err != nil {
		return nil, err
	}
	if a.IsImage() != (p.Type == kinds[0]) {
		return nil, fmt.Errorf("a part of type %q holds %s", p.Type, a.MediaType)
	}
	return a, a.Check()
}

func fromDataURL(name, url string) (*llm.Attachment, error) {
	head, encoded, ok := strings.Cut(url, ";base64,")
	mediaType, isData := strings.CutPrefix(head, "data:")
	if !ok || !isData {
		return nil, errors.New("an attachment is not a data URL in base64")
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	return &llm.Attachment{Name: name, MediaType: mediaType, Data: data}, err
}

// contentOf reads content that is a string, null or a list of parts, which may be
// attachments of those kinds.
func contentOf(content jsontext.Value, kinds ...string) (text string, attachments []llm.Attachment, err error) {
	if content.Kind() != '[' {
		if content != nil {
			err = decode(content, &text)
		}
		return text, nil, err
	}
	var parts []part
	if err := decode(content, &parts); err != nil {
		return "", nil, err
	}
	for _, p := range parts {
		a, err := p.attachment(kinds)
		if err != nil {
			return "", nil, err
		}
		text += p.Text
		if a != nil {
			attachments = append(attachments, *a)
		}
	}
	return text, attachments, nil
}

// textOf reads content that may hold no attachment.
func textOf(content jsontext.Value) (string, error) {
	text, _, err := contentOf(content)
	return text, err
}

// attachToResults gives results back the attachments that a user's message brings
// for them in Chat Completions. It reports whether content is such a message.
func (c *conversation) attachToResults(content jsontext.Value) bool {
	var parts []part
	n := len(c.req.Messages)
	if n < 3 || c.last().Text != wire.NoReply || decode(content, &parts) != nil || len(parts) == 0 || !strings.HasPrefix(parts[0].Text, wire.OfCall) {
		return false
	}
	calls, results := c.req.Messages[n-3].Calls, c.req.Messages[n-2].Results
	i := -1
	for _, p := range parts {
		a, _ := p.attachment(chatKinds) // the message has been checked
		if a == nil {
			i = slices.IndexFunc(calls, func(call llm.Call) bool { return wire.OfCall+call.ID == p.Text })
		} else if i >= 0 {
			results[i] = results[i].WithAttachments(append(results[i].Attachments(), *a)...)
		}
	}
	c.req.Messages = c.req.Messages[:n-1]
	return true
}

// The APIs' names for an image and a PDF.
var (
	chatKinds      = []string{"image_url", "file"}
	responsesKinds = []string{"input_image", "input_file"}
	messagesKinds  = []string{"image", "document"}
)
