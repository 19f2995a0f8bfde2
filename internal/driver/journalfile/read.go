package journalfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Cursor is the end of what has been read from a journal's file, or written to
// it. The zero value is the start of any file.
type Cursor struct {
	// Records counts those before the cursor.
	Records int

	runID  string      // from the first record
	offset int64       // after the header or a whole record, before its line break
	lines  int         // line breaks before offset
	file   fs.FileInfo // says which file it is
	size   int64       // of the file, with whatever follows offset
	utf16  bool
	named  bool // the file's name is known to be on the disk
	// oldVersionAt is the offset of the header's version, if that is an older one.
	oldVersionAt int64
}

// Contents are the records that one read found.
type Contents struct {
	Records  []fsm.Record
	Warnings []string
}

// Read reads what follows the cursor in file, as [Cursor.Parse] does. If the
// file has been replaced or cut short meanwhile, it reads from the start.
func (c *Cursor) Read(file *os.File, check func(fsm.Record) error) (Contents, error) {
	info, err := file.Stat()
	if err != nil {
		return Contents{}, err
	}
	if !info.Mode().IsRegular() {
		return Contents{}, errors.New("a journal must be a regular file")
	}
	if !os.SameFile(c.file, info) || info.Size() < c.offset || c.utf16 {
		*c = Cursor{}
	}
	raw := make([]byte, info.Size()-c.offset)
	n, err := file.ReadAt(raw, c.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return Contents{}, err
	}
	raw = raw[:n]
	data := raw
	if c.offset == 0 {
		data = text.Decode(raw)
	}
	c.file = info
	c.size = c.offset + int64(n)
	c.utf16 = !bytes.HasSuffix(raw, data)
	fromStart := c.offset == 0
	contents, err := c.Parse(data, check)
	if digit := headerVersion.FindSubmatchIndex(raw[:min(n, longestHeader)]); fromStart && digit != nil && raw[digit[2]] < '0'+fsm.FormatVersion {
		c.oldVersionAt = int64(digit[2])
	}
	if err == nil && c.offset > 0 {
		c.offset += int64(len(raw) - len(data)) // a byte order mark
	}
	return contents, err
}

// headerVersion finds the version at the start of a file, however that was saved.
var headerVersion = regexp.MustCompile(`^[^}]*"version"\s*:\s*(\d)[^}]*}`)

const longestHeader = 256

// ReadAll reads a whole journal.
func ReadAll(r io.Reader) (Contents, error) {
	data, err := io.ReadAll(text.NewReader(r))
	if err != nil {
		return Contents{}, err
	}
	// Having a machine apply each record finds damage that is still JSON.
	return new(Cursor).Parse(data, fsm.NewMachine().Apply)
}

const space = " \t\r\n"

// Parse reads the UTF-8 text that follows the cursor, and moves the cursor past
// its whole records. It goes by JSON values and not by lines, so it also reads
// what jq printed. A torn last line is dropped, with a warning. Any other damage,
// and a record that check refuses, is an error that names the line. The check
// may be nil.
func (c *Cursor) Parse(data []byte, check func(fsm.Record) error) (Contents, error) {
	var found Contents
	dec := json.NewDecoder(bytes.NewReader(data))
	whole := 0
	for {
		rest := bytes.TrimLeft(data[whole:], space)
		if len(rest) == 0 {
			break
		}
		var err error
		first := c.offset == 0 && whole == 0
		if first {
			err = readHeader(dec)
		} else {
			err = found.readRecord(dec, check)
		}
		if err == nil {
			whole = int(dec.InputOffset())
			continue
		}
		line := 1 + c.lines + bytes.Count(data[:len(data)-len(rest)], []byte("\n"))
		if !torn(rest, first) {
			return Contents{}, fmt.Errorf("line %d: %s", line, text.Line(err.Error()))
		}
		found.Warnings = append(found.Warnings, fmt.Sprintf("line %d is torn, and was dropped", line))
		break
	}
	c.pass(data[:whole], found.Records)
	return found, nil
}

// pass moves the cursor over text that holds these records.
func (c *Cursor) pass(text []byte, records []fsm.Record) {
	if c.Records == 0 && len(records) > 0 && records[0].Config != nil {
		c.runID = records[0].Config.RunID
	}
	c.offset += int64(len(text))
	c.lines += bytes.Count(text, []byte("\n"))
	c.Records += len(records)
}

// ChildPath returns where a sub-agent's journal lies, if the cursor is in the file at path.
func (c *Cursor) ChildPath(path string, step, index int) string {
	name := cmp.Or(url.QueryEscape(c.runID), strings.TrimSuffix(filepath.Base(path), ".jsonl"))
	return Path(filepath.Dir(path), fmt.Sprintf("%s-%d.%d", name, step, index))
}

// torn reports whether rest is a last line whose writing was cut short. A line
// that has its line break is torn only if it is the start of some JSON value:
// otherwise it is a whole record that was damaged, which must not be dropped.
func torn(rest []byte, first bool) bool {
	line := bytes.TrimRight(rest, space)
	switch {
	case first:
		return len(line) < len(Header)-1 && string(line) == Header[:len(line)]
	case bytes.Contains(line, []byte("\n")) || json.Valid(line):
		return false
	case !bytes.Contains(rest, []byte("\n")):
		return true
	}
	return errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

func readHeader(dec *json.Decoder) error {
	var h struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	switch err := dec.Decode(&h); {
	case err != nil || h.Format != Format:
		return errors.New("this is no agentfsm journal: it does not start with the journal's header")
	case h.Version > fsm.FormatVersion:
		return fmt.Errorf("the journal has format version %d, and this program reads up to %d; upgrade agentfsm", h.Version, fsm.FormatVersion)
	case h.Version < 1:
		return fmt.Errorf("there is no format version %d", h.Version)
	}
	return nil
}

func (c *Contents) readRecord(dec *json.Decoder, check func(fsm.Record) error) error {
	var rec fsm.Record
	err := dec.Decode(&rec)
	if err == nil && check != nil {
		err = check(rec)
	}
	if err != nil {
		return fmt.Errorf("the record is damaged: %w", err)
	}
	c.Records = append(c.Records, rec)
	return nil
}
