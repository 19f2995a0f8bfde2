package provider

import (
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/chat"
	"github.com/agentfsm/agentfsm/internal/wire/messages"
	"github.com/agentfsm/agentfsm/internal/wire/responses"
)

// API is what sets one adapter apart from another.
type API struct {
	codec     wire.Codec
	baseURL   string
	path      string
	keyEnv    string
	keyHeader string
	keyPrefix string
	headers   map[string]string
	urlHint   string
}

const openAIURLHint = "check the base URL: for this API it usually ends in /v1, as in http://localhost:11434/v1"

// The APIs.
var (
	Chat = API{
		codec: chat.Codec{}, baseURL: "https://api.openai.com/v1", path: "chat/completions",
		keyEnv: "OPENAI_API_KEY", keyHeader: "Authorization", keyPrefix: "Bearer ",
		urlHint: openAIURLHint,
	}
	Responses = API{
		codec: responses.Codec{}, baseURL: "https://api.openai.com/v1", path: "responses",
		keyEnv: "OPENAI_API_KEY", keyHeader: "Authorization", keyPrefix: "Bearer ",
		urlHint: openAIURLHint + "; some servers speak only Chat Completions",
	}
	Anthropic = API{
		codec: messages.Codec{}, baseURL: "https://api.anthropic.com", path: "v1/messages",
		keyEnv: "ANTHROPIC_API_KEY", keyHeader: "X-Api-Key",
		headers: map[string]string{"Anthropic-Version": "2023-06-01"},
		urlHint: "check the base URL: for this API it does not end in /v1, as in https://api.anthropic.com",
	}
)
