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

	"github.com/klauspost/compress/zstd"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

// Read yields the runs in r, in order, holding few at a time. The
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
		f.readAny(r)
	}
}

// The first bytes of the files that are packed.
const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
	zipMagic  = "PK\x03\x04"
)

// readAny reads a file that may be compressed, an archive, or one of our own journals.
func (f *file) readAny(r io.Reader) {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(len(zipMagic))
	var plain io.Reader = buffered
	switch magic := string(head); {
	case errors.Is(err, io.EOF):
		err = nil
	case magic == zipMagic:
		f.readArchive(r, buffered)
		return
	case magic == zstdMagic:
		plain = unzstd(buffered)
	case strings.HasPrefix(magic, gzipMagic):
		plain, err = gzip.NewReader(buffered)
	}
	if err != nil {
		f.fail(0, readFailure(err))
		return
	}
	decoded := bufio.NewReader(text.NewReader(plain))
	head, _ = decoded.Peek(decoded.Size()) // The decoder repeats its error to the next reader.
	if scan.Of(head).Get("format").Text() == journalfile.Format {
		f.yield(Run{}, &JournalError{Source: f.source, Journal: decoded})
		return
	}
	f.read(decoded)
}

// unzstd starts no goroutine, so it need not be closed. It refuses data that asks
// for more memory than a record may take.
func unzstd(r io.Reader) io.ReadCloser {
	// Only options that are out of range make this fail.
	d, _ := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(scan.MaxSize))
	return d.IOReadCloser()
}

func readFailure(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the file is cut short: %w", err)
	}
	return err
}
