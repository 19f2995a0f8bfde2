package wire

import "regexp"

// Quirks is a set of ways in which a server or model departs from its API.
type Quirks uint32

// The quirks.
const (
	MaxCompletionTokens        Quirks = 1 << iota // rejects max_tokens, while many servers know nothing else
	IDsUpTo40                                     // a call's id has at most 40 bytes
	IDsOfNine                                     // a call's id is nine letters and digits
	NoStreamOptions                               // rejects the field, and sends usage unasked
	NoSeed                                        // rejects a seed
	RandomSeed                                    // calls the seed random_seed
	NoTemperature                                 // rejects a temperature
	NoTemperatureWhileThinking                    // takes one only while it does not reason
	NoToolChoice                                  // takes no tool choice but auto
	NoForcedCall                                  // cannot be made to call a tool
	NoForcedCallWhileThinking                     // can be made to only while it does not reason
	ThinksByDefault                               // reasons unless the effort is none
	AlwaysThinks                                  // cannot be told not to reason
	ThinksBetweenTools                            // has between_tools in place of disabled thinking
	SignedThinkingOnly                            // rejects the unsigned thinking that imitators send and want back
	NoEncryptedReasoning                          // rejects a request for encrypted reasoning
	NoReasoningFields                             // takes none of the fields in which other servers send reasoning
	OnlyReasoningField                            // takes of those only the one named reasoning
	SignedCalls                                   // wants a signature on the first call of each reply, or a stand-in for it
	ReasoningOnEveryReply                         // wants reasoning_content also on replies that it did not write
)

// Has reports whether the set holds quirk.
func (q Quirks) Has(quirk Quirks) bool { return q&quirk != 0 }

const (
	byOpenAI = `(^|\.)api\.openai\.com$|\.openai\.azure\.com$`
	// A router puts the vendor before a model's name, as in "openai/o3".
	named = `(^|[/.:])`
)

// quirkTable says who has which quirk. A row holds where both of its patterns
// match, and an empty pattern matches anything. The sources were read, and no
// vendor's API was called. The paths are those of pydantic-ai 2.82.
var quirkTable = []struct {
	host, model string
	quirks      Quirks
}{
	// Source: OpenAI's API reference and error messages.
	{host: byOpenAI, quirks: MaxCompletionTokens | IDsUpTo40 | NoReasoningFields},
	{model: `^(ft:)?(gpt-[34]|gpt-5-chat|chatgpt-)`, quirks: NoEncryptedReasoning},
	// Source: profiles/openai.py.
	{model: named + `(o\d|gpt-[5-9])`, quirks: MaxCompletionTokens | NoTemperatureWhileThinking},
	{model: named + `(o\d|gpt-5($|-|\.[5-9])|gpt-5\.\d-(pro|chat|codex)|gpt-[6-9])`, quirks: ThinksByDefault},

	// Source: profiles/anthropic.py.
	{host: `^api\.anthropic\.com$`, quirks: SignedThinkingOnly},
	{model: named + `claude-`, quirks: NoTemperatureWhileThinking},
	{model: named + `claude-(opus-4[-.][78]|[a-z]+-[5-9])`, quirks: NoTemperature},
	{model: named + `claude-((fable|mythos)-5[-.][1-9]|(opus|sonnet)-5[-.]5)`, quirks: NoForcedCall},
	{model: named + `claude-(fable|mythos|opus-5[-.]5)`, quirks: AlwaysThinks},
	{model: named + `claude-sonnet-5[-.]5`, quirks: ThinksBetweenTools},

	// Source: models/mistral.py, and Mistral's error messages.
	{host: `^api\.mistral\.ai$`, quirks: IDsOfNine | NoStreamOptions | RandomSeed | NoReasoningFields},
	// Source: Groq's error messages.
	{host: `^api\.groq\.com$`, quirks: OnlyReasoningField},
	// Source: providers/deepseek.py and providers/together.py.
	{host: `^api\.deepseek\.com$`, quirks: ReasoningOnEveryReply},
	{model: `(?i)` + named + `deepseek-(reasoner|flash|v4)`, quirks: ThinksByDefault | NoForcedCallWhileThinking},
	// Source: providers/moonshotai.py, providers/meta.py and profiles/qwen.py.
	{host: `^api\.moonshot\.(ai|cn)$`, quirks: NoForcedCall},
	{host: `^api\.meta\.ai$`, quirks: NoToolChoice},
	{model: `^qwen-3-coder`, quirks: NoForcedCall},
	// Source: models/google.py.
	{model: named + `gemini-([3-9]|[a-z-]+-latest)`, quirks: SignedCalls},
	// Source: github.com/mcpchecker/mcpchecker/pull/188.
	{host: `^generativelanguage\.googleapis\.com$`, quirks: NoSeed},
}

// QuirksOf returns the quirks of a model on a server. It compiles the table's
// patterns, which a program that asks no model need not pay for when it starts.
func QuirksOf(host, model string) Quirks {
	var quirks Quirks
	for _, row := range quirkTable {
		if regexp.MustCompile(row.host).MatchString(host) && regexp.MustCompile(row.model).MatchString(model) {
			quirks |= row.quirks
		}
	}
	return quirks
}
