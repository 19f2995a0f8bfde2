package transcript

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/transcript/scan"
)

// Read yields the runs in r, in order, holding no more than two at a time. The
// source names r in runs and errors. The format is one of [Formats], or "" to
// detect it.
//
// An [*Error] stands for a record that cannot be read, and the rest follows it.
// See also [ErrNotTranscript] and [JournalError].
func Read(r io.Reader, source, format string) iter.Seq2[Run, error] {
	return func(yield func(Run, error) bool) {
		if format != "" && !slices.Contains(Formats(), format) {
			yield(Run{}, fmt.Errorf("unknown format %q: use one of %s", format, strings.Join(Formats(), ", ")))
			return
		}
		f := &file{source: source, format: format, yield: yield}
		plain, err := decompress(r)
		if err != nil {
			f.fail(0, err)
			return
		}
		s := scan.New(text.NewReader(plain))
		defer s.Release()
		f.read(s)
	}
}

func decompress(r io.Reader) (io.Reader, error) {
	br := bufio.NewReader(r)
	head, err := br.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(head) != "\x1f\x8b" {
		return br, nil
	}
	plain, err := gzip.NewReader(br)
	return plain, readFailure(err)
}

func readFailure(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the file is cut short: %w", err)
	}
	return err
}
