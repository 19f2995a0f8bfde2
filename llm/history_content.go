package llm

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// content is what [ParseHistory] keeps of a message's content.
type content struct {
	texts       []string
	attachments []Attachment
	calls       []Call
	results     []part
}

func (c content) result(isError bool) Result {
	return Result{Text: strings.Join(c.texts, "\n"), IsError: isError}.WithAttachments(c.attachments...)
}

// part has the fields of a part of content in all the shapes.
type part struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Refusal string `json:"refusal"`

	// These are OpenAI's.
	ImageURL json.RawMessage `json:"image_url"`
	File     filePart        `json:"file"`
	filePart

	// These are Anthropic's.
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Content   json.RawMessage `json:"content"`
	IsError   bool            `json:"is_error"`
	Title     string          `json:"title"`
	Source    json.RawMessage `json:"source"`
}

type filePart struct {
	Filename string `json:"filename"`
	FileData string `json:"file_data"`
}

// readContent reads null, a string or a list of parts.
func readContent(raw json.RawMessage, role Role) (content, error) {
	var c content
	if raw == nil {
		return c, nil
	}
	parts := []part{{Type: "text"}}
	var err error
	if bytes.HasPrefix(raw, []byte("[")) {
		parts = nil
		err = json.Unmarshal(raw, &parts)
	} else {
		err = json.Unmarshal(raw, &parts[0].Text)
	}
	if err != nil {
		return c, fmt.Errorf("the content is neither text nor a list of parts: %w", err)
	}
	for i, p := range parts {
		if err := c.add(p, role); err != nil {
			return c, fmt.Errorf("part %d: %w", i+1, err)
		}
	}
	return c, nil
}

func (c *content) add(p part, role Role) error {
	switch p.Type {
	case "text", "input_text", "output_text", "refusal":
		if text := cmp.Or(p.Text, p.Refusal); text != "" {
			c.texts = append(c.texts, text)
		}
		return nil
	case "thinking", "redacted_thinking":
		return nil
	case "tool_use":
		if role == Assistant {
			c.calls = append(c.calls, Call{ID: p.ID, Name: p.Name, Args: string(p.Input)})
			return nil
		}
	case "tool_result":
		if role == User {
			c.results = append(c.results, p)
			return nil
		}
	case "image", "document", "image_url", "input_image", "file", "input_file":
		if role == User || role == Tool {
			return c.attach(p)
		}
	}
	return fmt.Errorf("the type %q is not read in a message of the role %s", p.Type, role)
}

func (c *content) attach(p part) error {
	// A field of another shape leaves no data, which is reported below.
	var source struct{ Type, Data string }
	_ = json.Unmarshal(p.Source, &source)
	var image struct{ URL string }
	if json.Unmarshal(p.ImageURL, &image) != nil {
		_ = json.Unmarshal(p.ImageURL, &image.URL)
	}
	if source.Type == "text" {
		c.texts = append(c.texts, source.Data)
		return nil
	}
	encoded := cmp.Or(source.Data, image.URL, p.FileData, p.File.FileData)
	if strings.HasPrefix(encoded, "data:") {
		_, encoded, _ = strings.Cut(encoded, ",")
	}
	if encoded == "" || strings.Contains(encoded, "://") {
		return errors.New("it points to a file, which is not fetched; put the file's data in its place")
	}
	a, err := ReadAttachment(cmp.Or(p.Title, p.Filename, p.File.Filename), base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	c.attachments = append(c.attachments, a)
	return err
}
