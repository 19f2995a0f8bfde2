package part

import (
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
)

// blockKinds gives the kind of each block that names its type, as those of OpenAI's
// APIs and of Messages do.
var blockKinds = map[string]Kind{
	"text": Text, "input_text": Text, "output_text": Text, "refusal": Refusal,
	"thinking": Reasoning, "redacted_thinking": Reasoning, "reasoning": Reasoning, "reasoning_text": Reasoning,
	"image": Media, "image_url": Media, "input_image": Media, "computer_screenshot": Media, "video_url": Media,
	"audio": Media, "input_audio": Media, "file": Media, "input_file": Media, "document": Media,
	"tool_use": Call, "tool_result": Result,
	// These are from OpenTelemetry's conventions, Vercel's AI SDK, LangChain and pi.
	"function_call": Call, "tool_call": Call, "tool-call": Call, "toolCall": Call, "tool_call_response": Result, "tool-result": Result,
}

const bedrockResult = "toolResult"

// Content reads a message's content: null, a string, one block or a list of them.
func Content(v scan.Value) []Part { return appendContent(nil, v) }

func appendContent(parts []Part, v scan.Value) []Part {
	if v.Kind() == '"' { // most are, and this spares them a list
		return append(parts, readBlock(v))
	}
	for _, block := range v.List() {
		parts = append(parts, readBlock(block.Open()))
	}
	return parts
}

func readBlock(v scan.Value) Part {
	if v.Kind() != '{' {
		return Part{Kind: Text, Body: v, Raw: v.Raw}
	}
	p := Part{Type: v.Get("type").Text(), Raw: v.Raw}
	p.Kind = blockKinds[p.Type]
	switch {
	case p.Type == "":
		return readKeyed(v)
	case p.Kind == Text:
		p.Body = filled(v, "text", "content")
	case p.Kind == Refusal:
		p.Body = v.Get("refusal")
	case p.Type == "tool_use":
		p.ID, p.Name, p.Body = v.Get("id").Scalar(), v.Get("name").Scalar(), v.Get("input")
	case p.Type == "tool_result":
		p.ID, p.Body = v.Get("tool_use_id").Scalar(), v.Get("content")
		p.Flagged = true
		p.Failed = v.Get("is_error").True()
	case p.Kind == Call || p.Kind == Result:
		return readLibraryBlock(v, p)
	case strings.HasSuffix(p.Type, "_tool_use") || strings.HasSuffix(p.Type, "_tool_result") || strings.HasPrefix(p.Type, "server_"):
		p.Kind = Hosted
	}
	return p
}

// readLibraryBlock reads a call or a result as libraries record them.
func readLibraryBlock(v scan.Value, p Part) Part {
	call, output := ReadCall(v), v.Get("output")
	p.ID, p.Name, p.Body = call.ID, call.Name, call.Body
	switch {
	case v.Either("builtin", "providerExecuted").True():
		p.Kind = Hosted
	case p.Kind == Result:
		p.Body = orElse(v.Either("response", "result"), output.Get("value"))
		p.Failed = strings.HasPrefix(output.Get("type").Text(), "error")
		p.Flagged = p.Failed
	}
	return p
}

// readKeyed reads a block whose member's name says what it is, as those of Gemini and
// of Bedrock's Converse do. Gemini's SDK for Python spells the names its own way.
func readKeyed(v scan.Value) Part {
	p := Part{Raw: v.Raw}
	for _, member := range v.Members() {
		switch key := string(member.Key); {
		case !member.Given():
		case key == "functionCall" || key == "function_call" || key == "toolUse":
			p = ReadCall(member)
			p.Type, p.Raw = key, v.Raw
			return p
		case key == "functionResponse" || key == "function_response":
			return geminiResult(v, member)
		case key == bedrockResult:
			status := member.Get("status").Text()
			p = Part{Kind: Result, Type: key, ID: member.Get("toolUseId").Scalar(), Body: member.Get("content"), Raw: v.Raw}
			p.Flagged, p.Failed = status != "", status == "error"
			return p
		case keyedKinds[key] != Other && p.Kind == Other:
			p.Kind, p.Body = keyedKinds[key], member
		}
	}
	switch {
	case v.Get("thought").True():
		p.Kind = Reasoning
	case p.Kind == Media:
		p.Type = "inline"
	}
	return p
}

var keyedKinds = map[string]Kind{
	"text": Text, "json": Text, "reasoningContent": Reasoning,
	"inlineData": Media, "inline_data": Media, "fileData": Media, "file_data": Media, "image": Media, "document": Media, "video": Media,
	"executableCode": Hosted, "codeExecutionResult": Hosted, "toolCall": Hosted, "toolResponse": Hosted,
}

// geminiResult reads a function's response. The API gives the names output and error a meaning.
func geminiResult(v, answer scan.Value) Part {
	response := answer.Get("response")
	p := Part{Kind: Result, Type: string(answer.Key), ID: answer.Get("id").Scalar(), Name: answer.Get("name").Text(), Body: response, Raw: v.Raw}
	if failure := response.Get("error"); failure.Scalar() != "" && failure.Scalar() != "false" {
		p.Body = failure
		p.Flagged = true
		p.Failed = true
	} else if only := response.Either("output", "result", "content"); only.Given() && len(response.Members()) == 1 {
		p.Body = only
	}
	return p
}
