package provider

import "github.com/agentfsm/agentfsm/llm"

const (
	bytesPerToken = 4
	// No context is smaller than this, and local servers' are multiples of it.
	smallestWindow = 1024
	// No server limits a reply to fewer tokens than this unless it is asked to.
	fewTokens = 64
)

// filledContext reports whether a reply was cut off because the context was full.
// Local servers say "length" for that as they do for the limit on a reply, and a
// nudge to be brief would only make the next prompt longer. size is that of the
// request in bytes, and limit its limit on the reply, or 0.
func filledContext(reply llm.Reply, size, limit int) bool {
	if reply.Stop != llm.CutOff {
		return false
	}
	input, output := reply.Usage.Input, reply.Usage.Output
	if input == 0 {
		// Without counts, only a short text shows that little was written.
		written := len(reply.Text) > 0 && len(reply.Calls) == 0 && reply.Payload == nil
		return written && len(reply.Text) < fewTokens && size/bytesPerToken >= smallestWindow && (limit == 0 || limit > fewTokens)
	}
	// Servers count a token or two for the end of the text, or do not.
	const slack = 2
	if limit > 0 && output+slack >= limit || input+output+slack < smallestWindow {
		return false
	}
	if output+slack < fewTokens {
		return true
	}
	// A longer reply counts if it ends exactly where a window would, unless its
	// own length is a round number, which suggests a limit that the server set.
	atWindow := (input+output+slack)%smallestWindow <= 2*slack
	return atWindow && output < input && output%fewTokens != 0 && output%100 != 0
}
