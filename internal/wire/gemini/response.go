package gemini

import (
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/llm"
)

// Usage reads the token count of one reply. Gemini's SDK for Python spells the names its own way.
func Usage(v scan.Value) llm.Usage {
	thoughts := v.Either("thoughtsTokenCount", "thoughts_token_count").Count()
	return llm.Usage{
		Input:     v.Either("promptTokenCount", "prompt_token_count").Count() + v.Either("toolUsePromptTokenCount", "tool_use_prompt_token_count").Count(),
		Output:    v.Either("candidatesTokenCount", "candidates_token_count").Count() + thoughts,
		CacheRead: v.Either("cachedContentTokenCount", "cached_content_token_count").Count(),
		Reasoning: thoughts,
	}
}
