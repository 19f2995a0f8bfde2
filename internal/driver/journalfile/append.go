package journalfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/agentfsm/agentfsm/fsm"
)

// LostError says that something else has deleted, replaced or changed a journal's
// file under its writer. The file at that path may lack records of side effects.
type LostError struct {
	Path string
	// Saved names a file with all the records, if they could be saved.
	Saved string
}

func (e *LostError) Error() string {
	message := e.Path + " was deleted, replaced or changed under the run"
	if e.Saved == "" {
		return message + ", so to resume from it could repeat side effects"
	}
	return message + "; the records are saved in " + e.Saved
}

// Writable says why no record can be appended to the file that was read.
func (c *Cursor) Writable() error {
	if c.utf16 {
		return errors.New("line 1: the journal was saved as UTF-16; save it as UTF-8 to go on with it")
	}
	return nil
}

// AppendAll writes records at the cursor, in the place of a torn last line. The
// caller holds the file's lock and has read the file to its end. With sync,
// it waits for the disk. It returns a [*LostError] if the file has another
// size than it had, or if path no longer leads to it.
func (c *Cursor) AppendAll(file *os.File, path string, records []fsm.Record, sync bool) error {
	info, err := file.Stat()
	if err := errors.Join(err, c.Writable()); err != nil {
		return err
	}
	if info.Size() != c.size {
		return &LostError{Path: path}
	}
	if first := records[0].Seq; first != c.Records+1 {
		return fmt.Errorf("%s: %w", path, NotNext(first))
	}
	if err := c.raiseVersion(file); err != nil {
		return err
	}
	var line bytes.Buffer
	if c.offset == 0 {
		line.WriteString(Header)
	} else {
		// This takes the place of the last line break, which an editor may have dropped.
		line.WriteByte('\n')
	}
	if err := Encode(&line, records...); err != nil {
		return err
	}
	if err := c.write(file, line.Bytes(), sync); err != nil {
		return err
	}
	c.size = c.offset + int64(line.Len())
	c.pass(line.Bytes()[:line.Len()-1], records)
	if sync && !c.named {
		SyncFolder(filepath.Dir(path))
		c.named = true
	}

	// Looking after the write leaves no moment in which a record goes astray.
	if now, err := os.Stat(path); err != nil || !os.SameFile(now, info) {
		return &LostError{Path: path}
	}
	return nil
}

// raiseVersion gives an older file's header today's version, so that the release which
// began it refuses the records that it would misread. Each version is one digit.
func (c *Cursor) raiseVersion(file *os.File) error {
	if c.oldVersionAt == 0 {
		return nil
	}
	if _, err := file.WriteAt([]byte{'0' + fsm.FormatVersion}, c.oldVersionAt); err != nil {
		return err
	}
	c.oldVersionAt = 0
	return nil
}

func (c *Cursor) write(file *os.File, line []byte, sync bool) error {
	if whole := c.offset + 1; c.size > whole {
		if err := file.Truncate(whole); err != nil {
			return err
		}
		c.size = whole
	}
	_, err := file.WriteAt(line, c.offset)
	if err == nil && sync {
		err = file.Sync()
	}
	if err != nil {
		// If this fails too, the next reader drops the torn line.
		_ = file.Truncate(c.size)
	}
	return err
}

// Save copies a lost journal from the file that is still open to a new one, and
// returns its path. That is beside the old path if it can be, since sub-agents'
// journals are looked for there. The path is empty if the records are gone.
func (c *Cursor) Save(file *os.File, path string) string {
	if info, err := file.Stat(); err != nil || info.Size() != c.size {
		return ""
	}
	for _, folder := range []string{filepath.Dir(path), os.TempDir()} {
		saved, err := os.CreateTemp(folder, "saved-*.jsonl")
		if err != nil {
			continue
		}
		_, err = io.Copy(saved, io.NewSectionReader(file, 0, c.size))
		if errors.Join(err, saved.Sync(), saved.Close()) == nil {
			SyncFolder(folder)
			return saved.Name()
		}
		_ = os.Remove(saved.Name())
	}
	return ""
}
