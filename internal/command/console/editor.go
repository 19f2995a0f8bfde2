package console

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// editor is the line editor of x/term, with its keys and its history, but without
// its drawing: that takes every character for one column, and cannot be hidden.
type editor struct {
	line   string
	cursor int // in bytes

	terminal *term.Terminal
	// keys ends each ReadLine with an error once it is used up. The line stays as it is.
	keys bytes.Buffer
	// pastes holds pairs of a label in a line and the text that it stands for.
	pastes []string
}

const (
	// longestLine is below the length at which the library drops further keys.
	longestLine = 2000
	// probe is a key that changes nothing, and so makes the library tell its line.
	probe     = "\x00"
	eraseLine = "\x05\x15" // Ctrl-E and Ctrl-U
)

func newEditor() *editor {
	e := new(editor)
	e.terminal = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{&e.keys, io.Discard}, "")
	e.terminal.AutoCompleteCallback = func(line string, cursor int, _ rune) (string, int, bool) {
		e.line = line
		e.cursor = cursor
		return "", 0, false
	}
	return e
}

// press returns the line if the key enters it.
func (e *editor) press(key string) (line string, entered bool) {
	if utf8.RuneCountInString(e.line) >= longestLine {
		e.feed(eraseLine + e.label(e.expanded(e.line)))
	}
	switch {
	case strings.HasPrefix(key, pasteStart):
		key = e.pasted(key[len(pasteStart):])
	case key == "\n":
		key = "\r"
	case key == escape, strings.ContainsRune(key, utf8.RuneError):
		return "", false // the library would wait for the rest of these
	case strings.HasPrefix(key, escape+"O"):
		key = escape + "[" + key[2:] // an arrow key's other spelling
	}
	line, entered = e.feed(key)
	return e.expanded(line), entered
}

func (e *editor) clear() { e.feed(eraseLine) }

func (e *editor) feed(keys string) (line string, entered bool) {
	e.keys.WriteString(keys + probe)
	for {
		whole, err := e.terminal.ReadLine()
		if err != nil {
			return line, entered
		}
		line = whole
		entered = true
	}
}

// pasted returns what to type for a paste: itself if it is a plain short line, and
// otherwise a label.
func (e *editor) pasted(paste string) string {
	paste = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(paste, "\uFFFD"))
	if len(paste) < longestLine && text.Line(paste) == paste && !strings.ContainsRune(paste, utf8.RuneError) {
		return paste
	}
	return e.label(paste)
}

func (e *editor) label(content string) string {
	lines := strings.Count(strings.TrimRight(content, "\n"), "\n") + 1
	label := fmt.Sprintf("[paste %d, %s]", len(e.pastes)/2+1, text.Count(lines, "line"))
	e.pastes = append(e.pastes, label, content)
	return label
}

func (e *editor) expanded(line string) string { return strings.NewReplacer(e.pastes...).Replace(line) }

const (
	ctrlC      = "\x03"
	ctrlD      = "\x04"
	escape     = "\x1b"
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"

	longestPaste = 64 << 20
)

var (
	sequence           = regexp.MustCompile(`^\x1b(\[[0-9;]*[a-zA-Z~]|O[A-Z])`)
	unfinishedSequence = regexp.MustCompile(`^\x1b(\[[0-9;]*|O)?$`)
)

// newKeyScanner yields one key at a time: a character, an escape sequence, or a
// whole paste without its end mark.
func newKeyScanner(r io.Reader) *bufio.Scanner {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, longestPaste)
	scanner.Split(splitKey)
	return scanner
}

func splitKey(data []byte, _ bool) (advance int, key []byte, err error) {
	switch {
	case bytes.HasPrefix(data, []byte(pasteStart)):
		paste, _, whole := bytes.Cut(data, []byte(pasteEnd))
		if !whole {
			return 0, nil, nil
		}
		return len(paste) + len(pasteEnd), paste, nil
	case !utf8.FullRune(data), unfinishedSequence.Match(data):
		return 0, nil, nil
	case bytes.HasPrefix(data, []byte("\r\n")):
		return 2, data[:1], nil
	}
	size := len(sequence.Find(data))
	if size == 0 {
		_, size = utf8.DecodeRune(data)
	}
	return size, data[:size], nil
}
