// Package journal keeps a run's records in a file of JSON Lines: a header with the
// format's version, then one record a line. Every later release reads what this
// one writes.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/journalfile"
)

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// Read reads a journal. A torn last line is dropped, with a warning. Any other
// damage is an error that names the line.
func Read(r io.Reader) (records []fsm.Record, warnings []string, err error) {
	data, err := io.ReadAll(text.NewReader(r))
	if err != nil {
		return nil, nil, err
	}
	c, err := parse(data)
	return c.records, c.warnings, err
}

type contents struct {
	records  []fsm.Record
	warnings []string
	size     int // of the part that is whole, without its last line break
}

const space = " \t\r\n"

// parse goes by JSON values and not by lines, so it also reads what jq printed.
func parse(data []byte) (contents, error) {
	var c contents
	dec, machine := json.NewDecoder(bytes.NewReader(data)), fsm.NewMachine()
	for {
		rest := bytes.TrimLeft(data[c.size:], space)
		line := func() int { return 1 + bytes.Count(data[:len(data)-len(rest)], []byte("\n")) }
		if len(rest) == 0 {
			return c, nil
		}
		var err error
		if c.size == 0 {
			err = readHeader(dec)
		} else {
			err = c.readRecord(dec, machine)
		}
		if err != nil && torn(rest, c.size == 0) {
			c.warnings = append(c.warnings, fmt.Sprintf("line %d is torn, and was dropped", line()))
			return c, nil
		}
		if err != nil {
			return contents{}, fmt.Errorf("line %d: %s", line(), text.Line(err.Error()))
		}
		c.size = int(dec.InputOffset())
	}
}

// torn reports whether rest is a last line whose writing was cut short. A line
// that has its line break is torn only if it is the start of some JSON value:
// otherwise it is a whole record that was damaged, which must not be dropped.
func torn(rest []byte, first bool) bool {
	line := bytes.TrimRight(rest, space)
	switch {
	case first:
		return len(line) < len(journalfile.Header)-1 && string(line) == journalfile.Header[:len(line)]
	case bytes.Contains(line, []byte("\n")) || json.Valid(line):
		return false
	case !bytes.Contains(rest, []byte("\n")):
		return true
	}
	return errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

func readHeader(dec *json.Decoder) error {
	var h header
	switch err := dec.Decode(&h); {
	case err != nil || h.Format != journalfile.Format:
		return errors.New("this is no agentfsm journal: it does not start with the journal's header")
	case h.Version > fsm.FormatVersion:
		return fmt.Errorf("the journal has format version %d, and this program reads up to %d; upgrade agentfsm", h.Version, fsm.FormatVersion)
	case h.Version < 1:
		return fmt.Errorf("there is no format version %d", h.Version)
	}
	return nil
}

// readRecord has a machine apply the record, which finds damage that is still JSON.
func (c *contents) readRecord(dec *json.Decoder, machine *fsm.Machine) error {
	var rec fsm.Record
	err := dec.Decode(&rec)
	if err == nil {
		err = machine.Apply(rec)
	}
	if err != nil {
		return fmt.Errorf("the record is damaged: %w", err)
	}
	c.records = append(c.records, rec)
	return nil
}
