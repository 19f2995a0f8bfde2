// Package console lets a person type on a terminal while a program prints to it.
// It takes no more of the screen than the line that is being typed.
package console

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Input is something that the person did.
type Input struct {
	Line string
	// Prompt is the one at which the line was entered.
	Prompt    string
	Interrupt bool // Ctrl-C, in place of a line
}

// Console is a terminal in raw mode. It is safe for concurrent use.
type Console struct {
	in, out *os.File
	saved   *term.State
	inputs  chan Input

	mu     sync.Mutex
	editor *editor
	// usual stands before a line that is typed unasked. It appears with the first key.
	usual   string
	asked   string // the prompt of [Console.Ask], until it is answered
	closed  bool
	drawn   bool
	row     int    // of the cursor, counted from the prompt's
	midLine bool   // output has left the cursor there
	held    []byte // the start of a line of output, which the typed line is in the way of
}

// The terminal is told to mark pasted text, so that a line break in it sends nothing.
const (
	markPastes   = "\x1b[?2004h"
	unmarkPastes = "\x1b[?2004l"
)

// Open takes over a terminal until Close.
func Open(in, out *os.File, usualPrompt string) (*Console, error) {
	saved, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return nil, fmt.Errorf("the terminal cannot be set up: %w", err)
	}
	c := &Console{in: in, out: out, saved: saved, usual: usualPrompt, inputs: make(chan Input), editor: newEditor()}
	c.print(markPastes)
	// A read cannot be cancelled, so this lasts until the next key or the process's end.
	go c.read()
	return c, nil
}

// Close gives the terminal back as it was.
func (c *Console) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	c.print(string(c.held))
	c.endLine()
	c.print(unmarkPastes)
	c.closed = true
	return term.Restore(int(c.in.Fd()), c.saved)
}

// Inputs is closed at Ctrl-D on an empty line, and when the terminal goes away.
func (c *Console) Inputs() <-chan Input { return c.inputs }

// Ask shows a prompt until a line is entered at it. The empty prompt takes it back.
func (c *Console) Ask(prompt string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	c.asked = prompt
	c.draw()
}

// Write prints above the typed line. While there is one, only whole lines appear.
func (c *Console) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = append(c.held, data...)
	if !c.drawn || bytes.IndexByte(data, '\n') >= 0 {
		c.erase()
		c.draw()
	}
	return len(data), nil
}

func (c *Console) read() {
	defer close(c.inputs)
	keys := newKeyScanner(c.in)
	for keys.Scan() {
		input, err := c.press(keys.Text())
		if errors.Is(err, io.EOF) {
			return
		}
		if input != nil {
			c.inputs <- *input
		}
	}
}

// press returns the input that a key completes, if any, or io.EOF.
func (c *Console) press(key string) (*Input, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	typed := c.editor.line
	if key == ctrlD && typed == "" {
		return nil, io.EOF
	}
	if key == ctrlC && (typed == "" || c.asked != c.usual) {
		return &Input{Interrupt: true}, nil
	}
	c.erase()
	defer c.draw()
	if key == ctrlC {
		c.editor.clear()
		return nil, nil
	}
	line, entered := c.editor.press(key)
	if !entered {
		return nil, nil
	}
	c.endLine()
	input := &Input{Line: line, Prompt: c.prompt()}
	c.print(input.Prompt + text.Line(typed) + "\n")
	c.asked = ""
	return input, nil
}

func (c *Console) prompt() string { return cmp.Or(c.asked, c.usual) }

// erase takes the typed line off the screen.
func (c *Console) erase() {
	if !c.drawn {
		return
	}
	c.print(moved(c.row, 'A') + "\r\x1b[J")
	c.drawn = false
	c.midLine = false
}

// draw prints the output that is due, and then the typed line if there is one.
func (c *Console) draw() {
	visible := c.asked != "" || c.editor.line != ""
	due := len(c.held)
	if visible {
		due = bytes.LastIndexByte(c.held, '\n') + 1
	}
	if due > 0 {
		c.print(string(c.held[:due]))
		c.midLine = c.held[due-1] != '\n'
		c.held = c.held[due:]
	}
	if !visible {
		return
	}
	c.endLine()
	width, _, err := term.GetSize(int(c.out.Fd()))
	if err != nil || width < 2 {
		width = 80
	}
	whole := c.prompt() + text.Line(c.editor.line)
	lastRow, lastColumn := place(whole, width)
	row, column := place(c.prompt()+text.Line(c.editor.line[:c.editor.cursor]), width)
	if lastRow > 0 && lastColumn == 0 {
		whole += "\n" // a terminal stays on a full row until more is printed
	}
	if c.editor.cursor < len(c.editor.line) {
		whole += moved(lastRow-row, 'A') + "\r" + moved(column, 'C')
	}
	c.print(whole)
	c.drawn = true
	c.row = row
}

func (c *Console) endLine() {
	if c.midLine {
		c.print("\n")
	}
	c.midLine = false
}

// print adds the carriage returns that raw mode leaves out. A terminal that cannot
// be written to has gone, which the reader reports.
func (c *Console) print(s string) {
	if !c.closed {
		_, _ = io.WriteString(c.out, strings.ReplaceAll(s, "\n", "\r\n"))
	}
}

// place returns where the cursor stands after s, on a terminal of that width.
func place(s string, width int) (row, column int) {
	for _, r := range s {
		n := text.Columns(string(r))
		if column+n > width {
			row++
			column = 0
		}
		column += n
	}
	if column == width {
		return row + 1, 0
	}
	return row, column
}

// moved returns the code that moves the cursor n cells: up for 'A', and right for 'C'.
func moved(n int, direction rune) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%d%c", n, direction)
}
