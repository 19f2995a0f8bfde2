package llmtest

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/llm"
)

// request has the fields of every API's requests, since no two give one name two meanings.
type request struct {
	Model         string `json:"model"`
	Stream        *bool  `json:"stream"`
	StreamOptions *struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`

	System            jsontext.Value `json:"system"`
	Instructions      string         `json:"instructions"`
	SystemInstruction element        `json:"systemInstruction,case:ignore"`
	Messages          []element      `json:"messages"`
	Contents          []element      `json:"contents"`
	Input             jsontext.Value `json:"input"`
	Tools             []function     `json:"tools"`
	Include           []string       `json:"include"`
	Cache             jsontext.Value `json:"cache_control"`
	settingFields
}

// An element is a message, an item of Responses, or a block or part of a content.
type element struct {
	Type    string         `json:"type"`
	ID      string         `json:"id"`
	Role    string         `json:"role"`
	Content jsontext.Value `json:"content"`
	Parts   []element      `json:"parts"`
	Text    string         `json:"text"`
	Cache   jsontext.Value `json:"cache_control"`

	// These are of calls.
	Name         string         `json:"name"`
	Arguments    jsontext.Value `json:"arguments"`
	Input        jsontext.Value `json:"input"`
	ToolCalls    []function     `json:"tool_calls"`
	FunctionCall *function      `json:"functionCall,case:ignore"`

	// These are of results.
	CallID           string         `json:"call_id"`
	ToolCallID       string         `json:"tool_call_id"`
	ToolUseID        string         `json:"tool_use_id"`
	ToolName         string         `json:"tool_name"`
	Output           jsontext.Value `json:"output"`
	IsError          bool           `json:"is_error"`
	FunctionResponse *function      `json:"functionResponse,case:ignore"`

	// These are of reasoning.
	Thinking         jsontext.Value `json:"thinking"`
	Signature        string         `json:"signature"`
	Summary          jsontext.Value `json:"summary"`
	Encrypted        string         `json:"encrypted_content"`
	Thought          bool           `json:"thought"`
	ThoughtSignature string         `json:"thoughtSignature,case:ignore"`

	// These are of attachments.
	ImageURL   jsontext.Value `json:"image_url"`
	Images     [][]byte       `json:"images"`
	File       *element       `json:"file"`
	FileName   string         `json:"filename"`
	FileData   string         `json:"file_data"`
	Title      string         `json:"title"`
	Source     blob           `json:"source"`
	InlineData *blob          `json:"inlineData,case:ignore"`
}

// A function is a tool, or else a call or a result that is no [element].
type function struct {
	Type         string                    `json:"type"`
	ID           string                    `json:"id"`
	Name         string                    `json:"name"`
	Description  string                    `json:"description"`
	Function     *function                 `json:"function"`
	Declarations []function                `json:"functionDeclarations,case:ignore"`
	Parameters   jsontext.Value            `json:"parameters"`
	InputSchema  jsontext.Value            `json:"input_schema"`
	JSONSchema   jsontext.Value            `json:"parametersJsonSchema"`
	Arguments    jsontext.Value            `json:"arguments"`
	Args         jsontext.Value            `json:"args"`
	Response     map[string]jsontext.Value `json:"response"`
	Cache        jsontext.Value            `json:"cache_control"`
}

// nested returns what Chat Completions and Ollama keep under "function".
func (f function) nested() *function { return cmp.Or(f.Function, &function{}) }

type blob struct {
	MediaType string `json:"media_type"`
	MIMEType  string `json:"mimeType,case:ignore"`
	Data      []byte `json:"data"`
}

// decode rejects invalid UTF-8 and lone surrogates, as the real servers do. A value
// that is absent leaves v as it is.
func (c *conversation) decode(value jsontext.Value, v any) {
	if value != nil {
		c.check(json.Unmarshal(value, v, jsontext.AllowDuplicateNames(true)))
	}
}

// textIn reads a value that has to be a string, if it is there.
func (c *conversation) textIn(value jsontext.Value) (text string) {
	c.decode(value, &text)
	return text
}

// blocksIn reads a content that is a string, null or a list.
func (c *conversation) blocksIn(content jsontext.Value) (blocks []element) {
	if content.Kind() == '"' {
		return []element{{Type: "text", Text: c.textIn(content)}}
	}
	c.decode(content, &blocks)
	return blocks
}

// fileTypes are an API's names for an image and a PDF.
type fileTypes struct{ image, pdf string }

// contentIn reads the text of a content, and its attachments.
func (c *conversation) contentIn(content jsontext.Value, types fileTypes) (text string, attachments []llm.Attachment) {
	for _, b := range c.blocksIn(content) {
		if b.Type == types.image || b.Type == types.pdf {
			attachments = append(attachments, c.attachmentIn(b, types))
			continue
		}
		c.require(strings.HasSuffix(b.Type, "text") || b.Type == "thinking" || b.Type == "refusal" || b.Type == "", "a part of type %q cannot stand here", b.Type)
		text += b.Text
	}
	return text, attachments
}

func (c *conversation) attachmentIn(b element, types fileTypes) (a llm.Attachment) {
	switch b.Type {
	case "image", "document":
		a = llm.Attachment{Name: b.Title, MediaType: b.Source.MediaType, Data: b.Source.Data}
	case "image_url":
		var image map[string]string
		c.decode(b.ImageURL, &image)
		a = c.fromDataURL("", image["url"])
	case "input_image":
		a = c.fromDataURL("", c.textIn(b.ImageURL))
	case "file":
		file := cmp.Or(b.File, &element{})
		a = c.fromDataURL(file.FileName, file.FileData)
	case "input_file":
		a = c.fromDataURL(b.FileName, b.FileData)
	}
	c.require(a.IsImage() == (b.Type == types.image), "a part of type %q holds %s", b.Type, a.MediaType)
	c.check(a.Check())
	return a
}

func (c *conversation) fromDataURL(name, url string) llm.Attachment {
	head, encoded, inBase64 := strings.Cut(url, ";base64,")
	mediaType, isData := strings.CutPrefix(head, "data:")
	c.require(inBase64 && isData, "an attachment is not a data URL in base64")
	data, err := base64.StdEncoding.DecodeString(encoded)
	c.check(err)
	return llm.Attachment{Name: name, MediaType: mediaType, Data: data}
}
