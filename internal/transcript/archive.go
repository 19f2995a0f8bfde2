package transcript

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// readArchive reads Inspect AI's .eval file: a zip with a header, and an entry for
// each sample. The buffer has read the start of r.
func (f *file) readArchive(r, buffered io.Reader) {
	archive, err := openZip(r, buffered)
	if err != nil {
		f.fail(0, fmt.Errorf("the zip archive cannot be read: %w", err))
		return
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, unzstd)
	// An entry that was written again, as a retried sample is, counts by its last copy.
	entries := map[string]*zip.File{}
	for _, entry := range archive.File {
		entries[entry.Name] = entry
	}
	headerEntry := cmp.Or(entries["header.json"], entries["_journal/start.json"]) // the latter until the evaluation ends
	if headerEntry == nil {
		f.fail(0, refusal(ErrNotTranscript, errors.New("a zip archive that is no log of Inspect AI")))
		return
	}
	if _, err := choose(Inspect, f.format); err != nil {
		f.fail(0, refusal(ErrUnreadLog, err))
		return
	}
	header, err := readEntry(headerEntry)
	if err != nil {
		f.fail(0, fmt.Errorf("%s: %w", headerEntry.Name, err))
	}
	for _, entry := range archive.File {
		if entries[entry.Name] == entry && strings.HasPrefix(entry.Name, "samples/") && !f.stopped {
			f.readSample(entry, header)
		}
	}
	f.release()
	if f.index == 0 {
		f.fail(0, errors.New("the log holds no sample"))
	}
}

func (f *file) readSample(entry *zip.File, header scan.Value) {
	var sample scan.Value
	var err error
	switch folder, name := path.Split(entry.Name); {
	case folder == "samples/" && name != "":
		sample, err = readEntry(entry)
	case name == "sample.json":
		err = errors.New("a sample that is stored in chunks cannot be read")
	default:
		return
	}
	if err != nil {
		f.fail(0, fmt.Errorf("%s: %w", entry.Name, err))
		f.index++
		return
	}
	r := inspect{newBuilder(Inspect, 1)}
	r.another(1).inspectSample(sample)
	r.wrapped(wrapper{outer: header})
	f.emit(r.finish())
}

// openZip reads a file in place, and holds a stream in memory.
func openZip(r, buffered io.Reader) (*zip.Reader, error) {
	if file, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	}); ok {
		if size, err := file.Seek(0, io.SeekEnd); err == nil {
			return zip.NewReader(file, size)
		}
	}
	data, err := readLimited(buffered)
	if err != nil {
		return nil, err
	}
	return zip.NewReader(bytes.NewReader(data), int64(len(data)))
}

func readEntry(entry *zip.File) (scan.Value, error) {
	r, err := entry.Open()
	if err != nil {
		return scan.Value{}, err
	}
	defer func() { _ = r.Close() }() // nothing was written
	data, err := readLimited(text.NewReader(r))
	if err != nil {
		return scan.Value{}, readFailure(err)
	}
	v := scan.Parse(data, 1)
	if v.Kind() != '{' {
		return scan.Value{}, errors.New("it holds no JSON object")
	}
	return v, nil
}

func readLimited(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, scan.MaxSize+1))
	if len(data) > scan.MaxSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", scan.MaxSize>>20)
	}
	return data, err
}
