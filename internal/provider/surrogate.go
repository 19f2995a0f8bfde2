package provider

import (
	"bytes"
	"regexp"
	"slices"
)

var (
	// The backslashes before the escape must pair up, or it is only text.
	endsInHigh  = regexp.MustCompile(`[^\\](?:\\\\)*(\\u[dD][89abAB][[:xdigit:]]{2})"`)
	startsInLow = regexp.MustCompile(`:\s*"(\\u[dD][c-fC-F][[:xdigit:]]{2})`)
)

// halfCharacter is the first escape of a surrogate pair whose second has not come.
// A server that cuts its text by UTF-16 units sends an emoji in two events, and
// each half alone would be read as U+FFFD.
type halfCharacter []byte

// mend moves a first half from the end of one event's text to the start of the next.
func (h *halfCharacter) mend(data []byte) []byte {
	if !bytes.Contains(data, []byte(`\ud`)) && !bytes.Contains(data, []byte(`\uD`)) {
		return data
	}
	if at := startsInLow.FindSubmatchIndex(data); at != nil {
		data = slices.Concat(data[:at[2]], *h, data[at[2]:])
		*h = nil
	}
	if at := endsInHigh.FindSubmatchIndex(data); at != nil {
		*h = slices.Clone(data[at[2]:at[3]])
		data = slices.Concat(data[:at[2]], data[at[3]:])
	}
	return data
}
