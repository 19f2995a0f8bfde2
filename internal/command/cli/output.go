package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Warn prints a warning to standard error.
func Warn(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s\n", text.Line(fmt.Sprintf(format, args...)))
}

// complain prints an error that does not end the command.
func complain(cmd *cobra.Command, problem string) {
	fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", cmd.Root().Name(), text.Line(problem))
}

// WriteJSON writes v as one line that is safe on a terminal.
func WriteJSON[T any](w io.Writer, v T) error { return newEncoder(w, "").Encode(v) }

func newEncoder(w io.Writer, indent string) *json.Encoder {
	enc := json.NewEncoder(safeWriter{w})
	enc.SetEscapeHTML(false)
	enc.SetIndent("", indent)
	return enc
}

// terminalSafe escapes the control characters that JSON lets through.
func terminalSafe(data []byte) []byte {
	if !slices.ContainsFunc(data, func(b byte) bool { return b > '~' }) {
		return data
	}
	safe := make([]byte, 0, len(data))
	for _, r := range string(data) {
		if r > '~' && text.Acts(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe
}

// isTerminal takes a reader or a writer.
func isTerminal[S any](stream S) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// takesCodes reports whether w is a terminal that obeys escape codes.
func takesCodes(w io.Writer) bool { return isTerminal(w) && os.Getenv("TERM") != "dumb" }

// palette colours text if it is true.
type palette bool

func paletteFor(w io.Writer) palette { return palette(takesCodes(w) && os.Getenv("NO_COLOR") == "") }

const (
	bold   = "1"
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

func (p palette) paint(code, s string) string {
	if !p {
		return s
	}
	return "\x1b[" + code + "m" + s + "\x1b[0m"
}

// ShellQuote makes s one word of a command that is printed for someone to run.
func ShellQuote(s string) string {
	plain := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_./:=@+,", r)
	}
	if s != "" && strings.TrimFunc(s, plain) == "" {
		return s
	}
	if escaped := text.Line(s); escaped != s {
		return "$'" + text.Line(strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(s)) + "'"
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// safeWriter is for JSON that a library writes, a whole value at a time.
type safeWriter struct{ io.Writer }

func (w safeWriter) Write(data []byte) (int, error) {
	_, err := w.Writer.Write(terminalSafe(data))
	return len(data), err
}

// statusLine shows on a terminal how far a long command has come. It stands in for
// standard error, so that no message lands on that line.
type statusLine struct {
	stderr io.Writer
	drawn  bool
	due    time.Time
}

func newStatusLine(cmd *cobra.Command) *statusLine {
	s := &statusLine{stderr: cmd.ErrOrStderr(), due: time.Now().Add(statusInterval)}
	cmd.SetErr(s)
	return s
}

const (
	statusInterval = 100 * time.Millisecond
	eraseLine      = "\r\x1b[K"
)

func (s *statusLine) show(format string, args ...any) {
	if time.Now().Before(s.due) {
		return
	}
	s.due = time.Now().Add(statusInterval)
	if takesCodes(s.stderr) {
		fmt.Fprintf(s.stderr, eraseLine+format, args...)
		s.drawn = true
	}
}

// erase makes way for what is written to standard output.
func (s *statusLine) erase() {
	if s.drawn {
		fmt.Fprint(s.stderr, eraseLine)
	}
	s.drawn = false
}

func (s *statusLine) Write(message []byte) (int, error) {
	s.erase()
	return s.stderr.Write(message)
}
