package transcript

import (
	"fmt"

	"github.com/agentfsm/agentfsm/internal/base/scan"
)

// reader turns the pieces of one recording (messages, lines, steps or events)
// into its run, followed by those of its sub-agents.
type reader interface {
	// takes reports whether a piece of that format belongs to this recording.
	takes(format string) bool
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
