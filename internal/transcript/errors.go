package transcript

import (
	"errors"
	"fmt"
	"io"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// ErrNotTranscript is matched by the error for input that is empty or holds no
// transcript at all. It is then the only thing that [Read] yields.
var ErrNotTranscript = errors.New("not a transcript")

// ErrUnreadLog is an [ErrNotTranscript] for input that looks like an agent's log
// all the same: one of an unknown format, or of another than was asked for.
var ErrUnreadLog = fmt.Errorf("%w", ErrNotTranscript)

// Error is a fault in a file. Unless it matches [ErrNotTranscript], the file is a
// damaged transcript, or could not be read.
type Error struct {
	Source string
	Line   int // 0 if the fault has no one place
	Err    error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return text.Line(fmt.Sprintf("%s: %v", e.Source, e.Err))
	}
	return text.Line(fmt.Sprintf("%s: line %d: %v", e.Source, e.Line, e.Err))
}

func (e *Error) Unwrap() error { return e.Err }

// JournalError is the only thing that [Read] yields for one of our own journals.
type JournalError struct {
	Source string
	// Journal is the whole of it, as uncompressed UTF-8. It draws on the reader
	// that was given to Read.
	Journal io.Reader
}

func (e *JournalError) Error() string {
	return text.Line(e.Source) + ": an agentfsm journal, not another agent's transcript"
}
