package transcript

import "github.com/agentfsm/agentfsm/internal/base/scan"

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
	// isPiece is given an object and its type field. It is nil for a format whose
	// pieces look like another's, and whose reader tells them apart.
	isPiece func(v scan.Value, kind string) bool
	reader  func(*builder) reader
	// large says that a piece may hold messages, and is no wrapper for all that.
	large bool
	// requests says that a record may be one request of many in a conversation.
	requests bool
}

// formats is in the order in which they are tried.
var formats []format

// Some readers look formats up, which rules out a plain initial value.
func init() {
	formats = []format{
		{name: OpenAIChat, isPiece: isMessage, reader: newConversation, requests: true},
		{name: Anthropic, reader: newConversation, requests: true},
		{name: ClaudeCode, isPiece: isClaudeCodeLine, reader: newClaudeCode},
		{name: Codex, isPiece: isCodexLine, reader: newCodex},
		{name: Responses, isPiece: isLoneItem, reader: newConversation, requests: true},
		{name: ATIF, isPiece: isATIFStep, reader: newATIF},
		{name: OpenHands, isPiece: isOpenHandsEvent, reader: newOpenHands},
		{name: Gemini, isPiece: isGeminiPiece, reader: newGemini, requests: true},
		{name: Pi, isPiece: isPiLine, reader: newPi},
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
	if v.Kind() != '{' {
		return ""
	}
	v = v.Open()
	kind := v.Get("type").Text()
	for i := range formats {
		if f := &formats[i]; f.isPiece != nil && f.isPiece(v, kind) {
			return f.name
		}
	}
	return ""
}
