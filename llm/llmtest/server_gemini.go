package llmtest

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/llm"
)

// geminiDialect wants the signature on each reply's first call back, if the model's name
// starts with gemini-3. It takes names with underscores too, as the real server does.
type geminiDialect struct {
	serial
	model  string
	stream bool
	thinks bool
}

type geminiContent struct {
	Role  string `json:"role"`
	Parts []struct {
		Text      string `json:"text"`
		Thought   bool   `json:"thought"`
		Signature string `json:"thoughtSignature,case:ignore"`
		Inline    *struct {
			MediaType string `json:"mimeType,case:ignore"`
			Data      []byte `json:"data"`
		} `json:"inlineData,case:ignore"`
		Call     *geminiFunction `json:"functionCall,case:ignore"`
		Response *geminiFunction `json:"functionResponse,case:ignore"`
	} `json:"parts"`
}

// geminiFunction is a declaration, a call or a response.
type geminiFunction struct {
	ID          string                    `json:"id"`
	Name        string                    `json:"name"`
	Description string                    `json:"description"`
	Schema      jsontext.Value            `json:"parametersJsonSchema"`
	Args        jsontext.Value            `json:"args"`
	Response    map[string]jsontext.Value `json:"response"`
}

func (d *geminiDialect) parse(body []byte) (llm.Request, bool, error) {
	var r struct {
		System   geminiContent   `json:"systemInstruction,case:ignore"`
		Contents []geminiContent `json:"contents"`
		Tools    []struct {
			Declarations []geminiFunction `json:"functionDeclarations,case:ignore"`
		} `json:"tools"`
		Config struct {
			Thinking jsontext.Value `json:"thinkingConfig"`
		} `json:"generationConfig"`
	}
	var c conversation
	err := decode(body, &r)
	d.thinks = r.Config.Thinking != nil
	for _, p := range r.System.Parts {
		c.req.System += p.Text
	}
	for _, tool := range r.Tools {
		for _, f := range tool.Declarations {
			if f.Schema == nil {
				f.Schema = jsontext.Value(`{"type":"object"}`) // it has Google's own kind of schema, or none
			}
			err = cmp.Or(err, c.tool(f.Name, f.Description, f.Schema))
		}
	}
	for i, content := range r.Contents {
		if fault := d.add(&c, content); fault != nil {
			err = cmp.Or(err, fmt.Errorf("contents[%d]: %w", i, fault))
		}
	}
	return c.req, d.stream, cmp.Or(err, c.finish(d.model))
}

func (d *geminiDialect) add(c *conversation, content geminiContent) (err error) {
	if len(content.Parts) == 0 {
		return errors.New("it has no parts")
	}
	var said llm.Message
	for _, p := range content.Parts {
		switch {
		case p.Thought:
		case p.Call != nil:
			first := c.last().Role != llm.Assistant || len(c.last().Calls) == 0
			if first && strings.HasPrefix(d.model, "gemini-3") && p.Signature != signatureOf(p.Call.Name) && p.Signature != "skip_thought_signature_validator" {
				return fmt.Errorf("the call of %s lacks its thoughtSignature", p.Call.Name)
			}
			err = cmp.Or(err, c.namedCall(p.Call.ID, p.Call.Name, p.Call.Args))
		case p.Response != nil:
			err = cmp.Or(err, c.namedResult(p.Response.ID, p.Response.Name, geminiResult(p.Response.Response)))
		case content.Role == "model":
			err = cmp.Or(err, c.assistant(p.Text))
		case p.Inline != nil:
			said.Attachments = append(said.Attachments, llm.Attachment{MediaType: p.Inline.MediaType, Data: p.Inline.Data})
		default:
			said.Text += p.Text
		}
	}
	switch {
	case err != nil || content.Role == "model":
		return err
	case blank(said.Text) && said.Attachments == nil && c.last().Role == llm.Tool:
		return c.settled() // one turn has to answer all the calls
	}
	return c.user(said.Text, said.Attachments...)
}

// geminiResult joins the members of a response, in the order of their names.
func geminiResult(response map[string]jsontext.Value) llm.Result {
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(response)) {
		text := string(response[name])
		_ = decode(response[name], &text) // what is no string stays as it is
		texts = append(texts, text)
	}
	return llm.Result{Text: strings.Join(texts, "\n"), IsError: response["error"] != nil}
}

func signatureOf(tool string) string {
	return base64.StdEncoding.EncodeToString([]byte("signed " + tool))
}

func (d *geminiDialect) chunk(parts ...object) object {
	candidate := object{"content": object{"role": "model", "parts": parts}}
	return object{"responseId": "resp-" + d.id(), "modelVersion": d.model, "candidates": []object{candidate}}
}

func (d *geminiDialect) whole(reply llm.Reply) object {
	parts := []object{{"text": reply.Text}}
	if d.thinks && !d.stream {
		parts = slices.Insert(parts, 0, object{"text": thought, "thought": true})
	}
	for i, c := range reply.Calls {
		call := object{"name": c.Name, "args": argumentsOf(c)}
		if c.ID != "" {
			call["id"] = c.ID
		}
		parts = append(parts, object{"functionCall": call})
		if i == 0 && strings.HasPrefix(d.model, "gemini-3") {
			parts[len(parts)-1]["thoughtSignature"] = signatureOf(c.Name)
		}
	}
	whole, u := d.chunk(parts...), reply.Usage
	whole["candidates"].([]object)[0]["finishReason"] = cmp.Or(map[llm.Stop]string{llm.CutOff: "MAX_TOKENS", llm.Refusal: "SAFETY"}[reply.Stop], "STOP")
	whole["usageMetadata"] = object{
		"promptTokenCount": u.Input, "cachedContentTokenCount": u.CacheRead, "totalTokenCount": u.Tokens(),
		"candidatesTokenCount": u.Output - u.Reasoning, "thoughtsTokenCount": u.Reasoning,
	}
	return whole
}

func (d *geminiDialect) begin(send sender) {
	if d.thinks {
		send(d.chunk(object{"text": thought, "thought": true}))
	}
}

func (d *geminiDialect) text(send sender, delta string) { send(d.chunk(object{"text": delta})) }

func (d *geminiDialect) end(send sender, reply llm.Reply) {
	reply.Text = ""
	send(d.whole(reply))
}
