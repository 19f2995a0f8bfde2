package llmtest

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/llm"
)

// geminiDialect wants the signature on each reply's first call back, if the model's name
// starts with gemini-3. It takes names with underscores too, as the real server does.
type geminiDialect struct{ *serving }

func (d geminiDialect) read() {
	for _, p := range d.SystemInstruction.Parts {
		d.req.System += p.Text
	}
	for _, tool := range d.Tools {
		for _, f := range tool.Declarations {
			if f.JSONSchema == nil {
				f.JSONSchema = jsontext.Value(`{"type":"object"}`) // it has Google's own kind of schema, or none
			}
			d.tool(&f, f.JSONSchema)
		}
	}
	d.each("contents", d.Contents, d.readContent)
}

func (d geminiDialect) readContent(content element) {
	d.require(len(content.Parts) > 0, "it has no parts")
	var said llm.Message
	for _, p := range content.Parts {
		switch call, answer := p.FunctionCall, p.FunctionResponse; {
		case p.Thought:
		case call != nil:
			first := d.last().Role != llm.Assistant || len(d.last().Calls) == 0
			signed := p.ThoughtSignature == signatureOf(call.Name) || p.ThoughtSignature == "skip_thought_signature_validator"
			d.require(signed || !first || !strings.HasPrefix(d.Model, "gemini-3"), "the call of %s lacks its thoughtSignature", call.Name)
			d.namedCall(call.ID, call.Name, call.Args)
		case answer != nil:
			d.namedResult(answer.ID, answer.Name, d.resultIn(answer.Response))
		case content.Role == "model":
			d.assistant(p.Text)
		case p.InlineData != nil:
			said.Attachments = append(said.Attachments, llm.Attachment{MediaType: p.InlineData.MIMEType, Data: p.InlineData.Data})
		default:
			said.Text += p.Text
		}
	}
	switch {
	case content.Role == "model":
	case blank(said.Text) && said.Attachments == nil && d.last().Role == llm.Tool:
		d.requireResults() // one turn has to answer all the calls
	default:
		d.user(said.Text, said.Attachments...)
	}
}

// resultIn joins the members of a response, in the order of their names.
func (d geminiDialect) resultIn(response map[string]jsontext.Value) llm.Result {
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(response)) {
		text := string(response[name])
		if response[name].Kind() == '"' {
			text = d.textIn(response[name])
		}
		texts = append(texts, text)
	}
	return llm.Result{Text: strings.Join(texts, "\n"), IsError: response["error"] != nil}
}

func signatureOf(tool string) string {
	return base64.StdEncoding.EncodeToString([]byte("signed " + tool))
}

func (d geminiDialect) chunk(parts ...object) object {
	candidate := object{"content": object{"role": "model", "parts": parts}}
	return object{"responseId": "resp-" + d.id, "modelVersion": d.Model, "candidates": []object{candidate}}
}

func (d geminiDialect) whole(reply llm.Reply) object {
	parts := []object{{"text": reply.Text}}
	if d.Config.ThinkingConfig != nil && !d.streams() {
		parts = slices.Insert(parts, 0, object{"text": thought, "thought": true})
	}
	for i, c := range reply.Calls {
		call := object{"name": c.Name, "args": argumentsOf(c)}
		if c.ID != "" {
			call["id"] = c.ID
		}
		parts = append(parts, object{"functionCall": call})
		if i == 0 && strings.HasPrefix(d.Model, "gemini-3") {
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

func (d geminiDialect) begin() {
	if d.Config.ThinkingConfig != nil {
		d.send(d.chunk(object{"text": thought, "thought": true}))
	}
}

func (d geminiDialect) text(delta string) { d.send(d.chunk(object{"text": delta})) }

func (d geminiDialect) end(reply llm.Reply) {
	reply.Text = ""
	d.send(d.whole(reply))
}
