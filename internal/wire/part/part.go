// Package part reads the messages of every API into parts, and pairs results with
// calls. The adapters, the proxy, llm.ParseHistory and the transcript readers all
// read with it. No two APIs give one spelling two meanings, and gateways mix them, so
// a message is read by what it holds and not by where it came from.
package part

import (
	"bytes"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
)

// Kind says what a [Part] is.
type Kind uint8

// The kinds of part.
const (
	Other     Kind = iota // it is of an unknown type
	Text                  // its body is the text
	Refusal               // its body is the text
	Reasoning             // it is no part of the message's text
	Media                 // it is an image or another file
	Call                  // the client has to run it, and its body is the arguments
	Result                // its body is the content
	Hosted                // it is the call or result of a tool that the server runs
)

// Part is a piece of a message. It points into the JSON that it was read from.
type Part struct {
	Kind Kind
	// Flagged is set for a result whose API says whether it is an error, and Failed
	// if it is one.
	Flagged, Failed bool
	// Type is the API's own word for it.
	Type string
	// ID and Name are those of a call, or of the call that a result answers.
	ID, Name string
	Body     scan.Value
	Raw      []byte
}

// String returns a part's text, a call's arguments or a result's content. A file
// becomes a short placeholder that differs when the file does.
func (p *Part) String() string {
	switch {
	case p.Kind == Media:
		return Placeholder(p.Type, p.Raw)
	case p.Type == bedrockResult:
		return Join(Content(p.Body), "\n")
	case p.Kind == Result:
		return TextOf(p.Body)
	}
	return p.Body.Scalar()
}

// Placeholder stands for content that is not text, such as "[image 1a2b…]".
func Placeholder(kind string, content []byte) string {
	h := fnv.New64a()
	h.Write(content)
	return fmt.Sprintf("[%s %016x]", kind, h.Sum64())
}

// Join returns what some parts say, with sep between them.
func Join(parts []Part, sep string) string {
	var few [4]string
	texts := few[:0]
	for i := range parts {
		if p := &parts[i]; p.Kind == Text || p.Kind == Refusal || p.Kind == Media {
			texts = append(texts, p.String())
		}
	}
	return joinTexts(texts, sep)
}

func joinTexts(texts []string, sep string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), sep)
}

// Has reports whether one of parts is of a kind.
func Has(parts []Part, kind Kind) bool {
	for i := range parts {
		if parts[i].Kind == kind {
			return true
		}
	}
	return false
}

// TextOf reads a content that may be a tool's own JSON. Parts that name their type
// take a line each, without the reasoning. Anything else stays as it was written.
func TextOf(content scan.Value) string {
	if kind := content.Kind(); kind != '[' && kind != '{' {
		return content.Scalar()
	}
	var lines []string
	known := false
	for _, element := range content.List() {
		p := readBlock(element)
		switch {
		case blockKinds[p.Type] == Other || p.Kind >= Call:
			lines = append(lines, element.Scalar())
		case p.Kind == Reasoning:
			known = true
		default:
			known = true
			lines = append(lines, p.String())
		}
	}
	if empty := string(bytes.TrimSpace(content.Raw[1:])) == "]"; !known && !empty {
		return string(content.Raw)
	}
	return joinTexts(lines, "\n")
}

// File returns the name of a medium, and its data in base64 or as a URL.
func (p *Part) File() (name, data string) {
	v := scan.Of(p.Raw)
	holder := v.Either("source", "image_url", "file", "inlineData", "inline_data")
	holder = orElse(holder, v)
	name = v.Either("title", "filename").Text() + v.Get("file").Get("filename").Text()
	return name, holder.Text() + holder.Either("data", "url", "file_data").Text()
}
