package wire

import (
	"strings"

	"github.com/agentfsm/agentfsm/llm"
)

// stopTable lists the stop reasons that are no ordinary end, in lower case.
// Gateways pass their providers' reasons on, so it serves every API. A reason
// with a class spoils its reply, which then counts as an error of that class.
//
// Sources: anthropic 2.25, types/message.py; pydantic-ai 2.82, models/zai.py and
// models/mistral.py; LiteLLM 1.114, litellm_core_utils/core_helpers.py.
var stopTable = map[string]struct {
	stop  llm.Stop
	class llm.Class
}{
	"length":            {stop: llm.CutOff},
	"max_tokens":        {stop: llm.CutOff},
	"max_output_tokens": {stop: llm.CutOff},

	"model_length":                  {llm.CutOff, llm.ContextFull}, // Mistral
	"model_context_window_exceeded": {llm.CutOff, llm.ContextFull}, // Anthropic, Z.ai

	"content_filter":       {stop: llm.Refusal},
	"refusal":              {stop: llm.Refusal},
	"sensitive":            {stop: llm.Refusal}, // Z.ai
	"error_toxic":          {stop: llm.Refusal}, // Cohere
	"content_filtered":     {stop: llm.Refusal}, // Bedrock
	"guardrail_intervened": {stop: llm.Refusal},
	"safety":               {stop: llm.Refusal}, // Gemini
	"recitation":           {stop: llm.Refusal},
	"blocklist":            {stop: llm.Refusal},
	"prohibited_content":   {stop: llm.Refusal},
	"spii":                 {stop: llm.Refusal},
	"image_safety":         {stop: llm.Refusal},

	"schema_enforcement_failed": {class: llm.RejectedCall}, // Anthropic
	"malformed_function_call":   {class: llm.RejectedCall}, // Gemini
	"unexpected_tool_call":      {class: llm.RejectedCall},
	"too_many_tool_calls":       {class: llm.RejectedCall},

	"error":                        {class: llm.Transient},
	"malformed_response":           {class: llm.Transient}, // Gemini
	"network_error":                {class: llm.Transient}, // Z.ai
	"insufficient_system_resource": {class: llm.Transient}, // DeepSeek
	"abort":                        {class: llm.Transient}, // vLLM
}

// reasonKey takes the last word, since Gemini's compatible endpoint writes
// "function_call_filter: MALFORMED_FUNCTION_CALL".
func reasonKey(reason string) string {
	return strings.ToLower(reason[strings.LastIndexByte(reason, ' ')+1:])
}

// Stop converts a stop reason. Servers mix up the ordinary ones, so only the
// content says whether there are calls.
func Stop(reason string) llm.Stop {
	if strings.HasPrefix(reason, "content_filter") {
		return llm.Refusal
	}
	return stopTable[reasonKey(reason)].stop
}

// Spoilt returns a [*Fault] if a reply that ended for this reason must not be
// used, and otherwise nil.
func Spoilt(reason string, usage llm.Usage) error {
	class := stopTable[reasonKey(reason)].class
	if class == "" {
		return nil
	}
	return &Fault{Message: "the reply ended with " + reason, Class: class, Usage: usage}
}
