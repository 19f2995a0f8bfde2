package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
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
	var highest byte
	for _, b := range data {
		highest = max(highest, b)
	}
	if highest <= '~' {
		return data
	}
	acts := func(r rune) bool { return r > '~' && text.Acts(r) }
	var safe []byte
	for {
		i := bytes.IndexFunc(data, acts)
		if i < 0 {
			return append(safe, data...)
		}
		r, size := utf8.DecodeRune(data[i:])
		safe = fmt.Appendf(append(safe, data[:i]...), `\u%04x`, r)
		data = data[i+size:]
	}
}

// isTerminal takes a reader or a writer.
func isTerminal[S any](stream S) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// palette colours text if it is true.
type palette bool

func paletteFor(w io.Writer) palette {
	return palette(isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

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
