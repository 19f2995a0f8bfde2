package wire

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
	ThinkingBudget                                // takes a budget for its thinking, and no level
	SignsUnasked                                  // may reason without being asked to, and signs that for the tools that it was shown
	SignedThinkingOnly                            // rejects the unsigned thinking that imitators send and want back
	NoEncryptedReasoning                          // rejects a request for encrypted reasoning
	NoReasoningFields                             // takes none of the fields in which other servers send reasoning
	OnlyReasoningField                            // takes of those only the one named reasoning
	SignedCalls                                   // wants a signature on the first call of each reply, or a stand-in for it
	ReasoningOnEveryReply                         // wants reasoning_content also on replies that it did not write
)

// Has reports whether the set holds quirk.
func (q Quirks) Has(quirk Quirks) bool { return q&quirk != 0 }
