package environ

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// longValue is the length from which a value under a secret's name is taken for
// one. Shorter ones are settings, or words such as "postgres" that stand everywhere.
const longValue = 12

var secretVariable = regexp.MustCompile(`(?i)key|token|secret|password`)

// Mask hides the values of some variables. The zero value hides nothing.
type Mask struct {
	secrets []secret // the longest value first
}

type secret struct {
	value, mark string
	whole       bool // the value is as the variable has it, and no other spelling
}

var process struct {
	sync.Mutex
	keys        []string // the names given to [MarkKey], in upper case
	environment []string // that mask was made of
	mask        Mask
}

// MarkKey says that a variable holds a model's key.
func MarkKey(name string) {
	process.Lock()
	defer process.Unlock()
	if !isKey(name) {
		process.keys = append(process.keys, strings.ToUpper(name))
		process.environment = nil
	}
}

// isKey ignores the case of names, as Windows does. The caller holds the lock.
func isKey(name string) bool {
	name = strings.ToUpper(name)
	return slices.Contains(adapterKeys, name) || slices.Contains(process.keys, name)
}

// WithoutKeys returns the environment for a child process: ours, less the models' keys.
func WithoutKeys() []string {
	process.Lock()
	defer process.Unlock()
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return isKey(name)
	})
}

// Secrets returns the mask of this process's secret variables as they are now: the
// models' keys, and long values under a name with KEY, TOKEN, SECRET or PASSWORD.
func Secrets() Mask {
	environment := os.Environ()
	process.Lock()
	defer process.Unlock()
	if slices.Equal(environment, process.environment) {
		return process.mask
	}
	process.environment = environment
	process.mask = Mask{}
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		// Local servers are given words for keys, such as "anything".
		if isKey(name) && (len(value) >= longValue || len(value) >= LongSecret && strings.ContainsAny(value, "0123456789")) {
			process.mask.Add(value, text.MaskOf(name))
		} else {
			process.mask.AddIfSecret(name, value)
		}
	}
	return process.mask
}

// AddIfSecret hides a long value whose name says that it is a secret. The path of
// a file that exists, as in SSH_KEY_PATH, is none, nor is the name of another variable.
func (m *Mask) AddIfSecret(name, value string) {
	if len(value) < longValue || !secretVariable.MatchString(name) || os.Getenv(value) != "" {
		return
	}
	if _, err := os.Stat(value); err != nil || !filepath.IsAbs(value) {
		m.Add(value, text.MaskOf(name))
	}
}

// Add hides a value in each form in which a text can show it.
func (m *Mask) Add(value, as string) {
	m.secrets = append(slices.Clip(m.secrets), secret{value, as, true})
	quoted := inJSON(value)
	// Encoders differ: Python's escapes all but ASCII, Go's what HTML would act on, and PHP's the slash.
	others := []string{quoted, inJSON(quoted), text.InASCII(quoted, ""), forHTML.Replace(quoted), strings.ReplaceAll(value, "/", `\/`)}
	others = append(others, url.QueryEscape(value), (&url.URL{Path: value}).EscapedPath())
	// Tools number and search single lines. The armour around a key is common to all keys.
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= longValue && !strings.HasPrefix(line, "-----") {
			others = append(others, line)
		}
	}
	for _, other := range others {
		if !slices.ContainsFunc(m.secrets, func(s secret) bool { return s.value == other }) {
			m.secrets = append(m.secrets, secret{other, as, false})
		}
	}
	slices.SortStableFunc(m.secrets, func(a, b secret) int { return cmp.Compare(len(b.value), len(a.value)) })
}

func inJSON(value string) string {
	var quoted strings.Builder
	enc := json.NewEncoder(&quoted)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(value) // text always has a JSON form
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}

var forHTML = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`)

// Empty reports whether m hides nothing.
func (m Mask) Empty() bool { return len(m.secrets) == 0 }

// Hide returns text with a mark, such as "[masked secret NAME]", in the place of each value.
func (m Mask) Hide(text string) string {
	// One pass over the text keeps a mark from being taken for a value.
	var pairs []string
	for _, s := range m.secrets {
		if strings.Contains(text, s.value) {
			pairs = append(pairs, s.value, s.mark)
		}
	}
	if pairs == nil {
		return text
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// Redact is [Mask.Hide] followed by a user's own functions. If one of them panics,
// none of the text is kept.
func (m Mask) Redact(text string, own ...func(string) string) (redacted string) {
	if text == "" {
		return ""
	}
	defer func() {
		if recover() != nil {
			redacted = "[This text is withheld: the redactor crashed.]"
		}
	}()
	text = m.Hide(text)
	for _, redact := range own {
		text = redact(text)
	}
	return text
}

// HideValues is [Mask.Hide] for the values of a map, which it leaves as it is.
func (m Mask) HideValues(values map[string]string) map[string]string {
	values = maps.Clone(values)
	for key, value := range values {
		values[key] = m.Hide(value)
	}
	return values
}

// HideJSON is [Mask.Hide] for JSON, which stays valid however its strings are
// escaped. Text that is not JSON is taken as it is.
func (m Mask) HideJSON(text string) string {
	if m.Empty() || !strings.Contains(text, `\u`) && m.Hide(text) == text {
		return text
	}
	if !json.Valid([]byte(text)) {
		return m.Hide(text)
	}
	return mapStrings(text, m.Hide)
}

// RestoreJSON undoes [Mask.HideJSON], for the variables that are set.
func (m Mask) RestoreJSON(text string) string {
	for _, s := range m.secrets {
		if s.whole {
			text = strings.ReplaceAll(text, s.mark, inJSON(s.value))
		}
	}
	return text
}

// mapStrings returns valid JSON with f applied to its strings. All else keeps its bytes.
func mapStrings(text string, f func(string) string) string {
	var out strings.Builder
	copied := 0
	dec := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		before := int(dec.InputOffset())
		token, err := dec.ReadToken()
		if err != nil {
			return out.String() + text[copied:]
		}
		if token.Kind() != '"' {
			continue
		}
		if mapped := f(token.String()); mapped != token.String() {
			opening := before + strings.IndexByte(text[before:], '"')
			out.WriteString(text[copied:opening] + `"` + inJSON(mapped) + `"`)
			copied = int(dec.InputOffset())
		}
	}
}

// adapterKeys are the variables from which the adapters take their keys.
var adapterKeys = []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY", "OLLAMA_API_KEY"}
