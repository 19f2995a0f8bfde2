package transcript

import (
	"fmt"

	"github.com/agentfsm/agentfsm/internal/base/scan"
)

// The formats.
const (
	OpenAIChat = "openai-chat"
	Anthropic  = "anthropic"
	ClaudeCode = "claude-code"
	Codex      = "codex"
	Responses  = "responses"
	ATIF       = "atif"
	OpenHands  = "openhands"
	Gemini     = "gemini"
	Pi         = "pi"
	Inspect    = "inspect"
	LangChain  = "langchain"
	PydanticAI = "pydantic-ai"
	OTel       = "otel"
	ShareGPT   = "sharegpt"
	Cline      = "cline"
	Bedrock    = "bedrock"
)

// format says how to know and read one way of recording. A recording is a series
// of pieces (messages, lines, steps or spans), and finding those in a file is the
// same for all formats.
type format struct {
	name string
	// isPiece is given a value and its type field. It is nil for a format whose
	// pieces look like another's, and whose reader tells them apart.
	isPiece func(v scan.Value, kind string) bool
	reader  func(*builder) reader
	// large says that a piece may hold messages, and is no wrapper for all that.
	large bool
	// requests says that a record may be one request of many in a conversation.
	requests bool
	// timed says that the time of a piece is that of its turn.
	timed bool
}

// formats is in the order in which they are tried.
var formats []format

// Some readers look formats up, which rules out a plain initial value.
func init() {
	formats = []format{
		{name: OpenAIChat, isPiece: isMessage, reader: newConversation, requests: true},
		{name: Anthropic, reader: newConversation, requests: true},
		{name: ClaudeCode, isPiece: isClaudeCodeLine, reader: newClaudeCode, timed: true},
		{name: Codex, isPiece: isCodexLine, reader: newCodex, timed: true},
		{name: Responses, isPiece: isLoneItem, reader: newConversation, requests: true},
		{name: ATIF, isPiece: isATIFStep, reader: newATIF},
		{name: OpenHands, isPiece: isOpenHandsEvent, reader: newOpenHands, timed: true},
		{name: Gemini, isPiece: isGeminiPiece, reader: newGemini, requests: true, timed: true},
		{name: Pi, isPiece: isPiLine, reader: newPi, timed: true},
		{name: Inspect, isPiece: isInspectSample, reader: newInspect, large: true},
		{name: LangChain, isPiece: isLangChainMessage, reader: newLangChain, requests: true},
		{name: PydanticAI, isPiece: isPydanticMessage, reader: newPydanticAI},
		{name: OTel, isPiece: isOTelPiece, reader: newOTel, large: true},
		{name: ShareGPT, isPiece: isShareGPTTurn, reader: newShareGPT},
		{name: Cline, reader: newConversation, requests: true},
		{name: Bedrock, reader: newConversation, requests: true},
	}
}

// Formats returns the name of every format.
func Formats() []string {
	names := make([]string, len(formats))
	for i := range formats {
		names[i] = formats[i].name
	}
	return names
}

// formatNamed returns the zero format for an unknown name.
func formatNamed(name string) format {
	for i := range formats {
		if formats[i].name == name {
			return formats[i]
		}
	}
	return format{}
}

// pieceFormat returns the format of which v is one piece, or "".
func pieceFormat(v scan.Value) string {
	v = v.Open()
	kind := v.Get("type").Text()
	for i := range formats {
		if f := &formats[i]; f.isPiece != nil && f.isPiece(v, kind) {
			return f.name
		}
	}
	return ""
}

// reader turns the pieces of one recording (messages, lines, steps or events)
// into its run, followed by those of its sub-agents.
type reader interface {
	// takes reports whether a piece of that format belongs to this recording.
	takes(format string) bool
	// enter and add are each given every piece.
	enter(piece scan.Value)
	add(piece scan.Value)
	// wrapped is given the object that held the pieces, if any, after them.
	wrapped(w wrapper)
	warnAt(line int, text string)
	finish() []Run
}

// isConversation reports whether format is one of the lists of messages that
// [conversation] reads. Until the first call, they can look alike.
func isConversation(format string) bool {
	return format == OpenAIChat || format == Anthropic || format == Responses || format == Bedrock || format == Cline
}

// choose returns the format in which to read a record, given the one asked for.
func choose(detected, asked string) (string, error) {
	switch {
	case asked == "":
		return detected, nil
	case asked == detected, isConversation(detected) && isConversation(asked):
		return asked, nil
	}
	return "", fmt.Errorf("this looks like %s, not %s", detected, asked)
}

// listFormat returns the format of an array of pieces, going by the first few.
func listFormat(list scan.Value) string {
	pieces := list.Elements()
	for _, piece := range pieces[:min(len(pieces), 8)] {
		if format := pieceFormat(piece); format != "" {
			return format
		}
	}
	// Early versions of OpenHands kept pairs of an action and its observation.
	if string(list.Key) == "history" && len(list.First().Elements()) == 2 && pieceFormat(list.First().First()) == OpenHands {
		return OpenHands
	}
	return ""
}
