// Package environ fills in ${VAR} and ${VAR:-default} from the environment, and
// keeps the values of those and of secret variables out of messages.
package environ

import (
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

var reference = regexp.MustCompile(`\$\{(?:env:)?([A-Za-z_]\w*)(:-[^}]*)?\}`)

// minSecret spares values such as "1", which would match all over a message.
const minSecret = 6

// Expansion remembers the variables that it has read. The zero value is ready.
// Once the reading is over, Conceal is safe for concurrent use.
type Expansion struct {
	shown   Mask
	missing []string
}

// Expand returns s with its references filled in.
func (e *Expansion) Expand(s string) string {
	return reference.ReplaceAllStringFunc(s, func(ref string) string {
		m := reference.FindStringSubmatch(ref)
		if fallback, ok := strings.CutPrefix(m[2], ":-"); ok && os.Getenv(m[1]) == "" {
			return fallback
		}
		return e.Read(m[1])
	})
}

// Read returns a variable. An empty one counts as missing: an empty base URL
// would send the conversation to the vendor.
func (e *Expansion) Read(name string) string {
	value := os.Getenv(name)
	if value == "" {
		e.missing = append(e.missing, name)
	}
	if len(value) >= minSecret {
		e.shown.Add(value, "${"+name+"}")
	}
	// Errors quote a base URL without its user and query.
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		bare := url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimSuffix(u.Path, "/")}
		e.shown.Add(bare.String(), "${"+name+"}")
	}
	return value
}

// Hide makes Conceal show a text that was written out as something else. Any part
// of it that came from a variable is still shown as its reference.
func (e *Expansion) Hide(written, as string) {
	for _, literal := range reference.Split(e.Conceal(written), -1) {
		literal = strings.TrimSpace(literal)
		if len(literal) >= LongSecret {
			e.shown.Add(literal, as)
		}
	}
}

// Err names the variables that were missing, if any.
func (e *Expansion) Err() error {
	if len(e.missing) == 0 {
		return nil
	}
	names := slices.Compact(slices.Sorted(slices.Values(e.missing)))
	return fmt.Errorf("not set in the environment: %s", strings.Join(names, ", "))
}

// Conceal returns message with each value turned back into its reference.
func (e *Expansion) Conceal(message string) string { return e.shown.Hide(message) }

// Names lists the variables that s refers to.
func Names(s string) (names []string) {
	for _, m := range reference.FindAllStringSubmatch(s, -1) {
		names = append(names, m[1])
	}
	return names
}
