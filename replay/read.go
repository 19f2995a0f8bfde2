// Package replay shows where the guards would have acted on a recorded run.
//
// [Read] finds the runs in a transcript of any known format, or in a journal.
// [Run.Replay] feeds one to the real machine as a shadow run: the guards see every
// reply and result, their verdicts are reported as findings, and the machine then
// follows what was recorded. No model is called and no tool is run.
package replay

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/transcript"
)

// JournalFormat is the format of our own journals.
const JournalFormat = "agentfsm"

// Option changes how [Read] reads.
type Option func(*options)

type options struct{ format string }

// WithFormat reads the input as the format that "agentfsm replay --format" knows by that
// name. The empty name detects it.
func WithFormat(name string) Option { return func(o *options) { o.format = name } }

// Read yields the runs in r, in order, and keeps none of them. It detects the
// format, gzip, zstd and UTF-16 by content. The source names r in runs and errors.
//
// An error stands for one record that cannot be read, and names its line. Whatever
// can still be read follows it.
func Read(r io.Reader, source string, opts ...Option) iter.Seq2[Run, error] {
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	return func(yield func(Run, error) bool) {
		if formats := append(transcript.Formats(), JournalFormat); o.format != "" && !slices.Contains(formats, o.format) {
			yield(Run{}, fmt.Errorf("unknown format %q: use one of %s", o.format, strings.Join(formats, ", ")))
			return
		}
		foreign := o.format
		if foreign == JournalFormat {
			foreign = ""
		}
		for t, err := range transcript.Read(r, source, foreign) {
			run := fromTranscript(t)
			if found, ok := errors.AsType[*transcript.JournalError](err); ok {
				run, err = readJournal(found.Journal, source)
			}
			if err == nil && o.format != "" && (o.format == JournalFormat) != (run.Format == JournalFormat) {
				yield(Run{Source: source}, &transcript.Error{Source: source, Err: fmt.Errorf("this looks like %s, not %s", run.Format, o.format)})
				return
			}
			if !yield(run, err) {
				return
			}
		}
	}
}
