package wire

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/llm"
)

// Fault is an error as a server reported it, not yet classified.
type Fault struct {
	Status  int    // an HTTP status named in the body, or 0
	Message string // may be empty
	// Codes holds the error's type, code and the like, each as a word.
	Codes      []string
	RetryDelay string // Gemini's, such as "12s"
	Param      string // the field of the request that it is about

	// These are set for a reply whose stop reason spoils it.
	Class llm.Class
	Usage llm.Usage
}

func (f *Fault) Error() string { return cmp.Or(f.Message, strings.Join(f.Codes, " ")) }

// FaultIn returns a [*Fault] for the first object whose member "error" holds one, or nil.
func FaultIn(objects ...scan.Value) error {
	for _, object := range objects {
		if member := object.Get("error"); isFault(member) {
			return ParseFault(member.Raw)
		}
	}
	return nil
}

func isFault(member scan.Value) bool {
	return !slices.Contains([]string{"", "null", "false", `""`, "{}"}, string(member.Raw))
}

// ParseFault reads an error's body, or its "error" member. Whatever is not one of
// the known shapes becomes the message.
func ParseFault(body []byte) *Fault {
	f := &Fault{}
	f.read(body, 0)
	if f.Message == "" && len(f.Codes) == 0 {
		f.Message = strings.TrimSpace(string(body))
	}
	return f
}

func (f *Fault) read(value JSON, depth int) {
	if !value.IsValid(lenient) {
		f.say(string(value))
		return
	}
	for _, o := range scan.Of(value).List() { // Gemini wraps its errors in a list
		if o.Kind() != '{' {
			f.say(o.Scalar())
			continue
		}
		f.readCodes(o)
		f.say(cmp.Or(o.Get("message").Scalar(), o.Get("detail").Scalar()))
		f.RetryDelay = cmp.Or(o.Get("retryDelay").Scalar(), f.RetryDelay)
		f.Param = cmp.Or(f.Param, o.Get("param").Scalar())
		if depth == 6 {
			continue
		}
		for _, name := range []string{"error", "details", "metadata", "innererror", "violations"} {
			if inner := o.Get(name); isFault(inner) {
				f.read(inner.Raw, depth+1)
			}
		}
		// OpenRouter passes the upstream error on as text.
		if raw := o.Get("raw").Scalar(); raw != "" {
			f.read(JSON(raw), depth+1)
		}
	}
}

func (f *Fault) readCodes(o scan.Value) {
	// OpenRouter's moderation has no code, only this field.
	if o.Get("flagged_input").Given() {
		f.Codes = append(f.Codes, "flagged_input")
	}
	for _, name := range []string{"type", "code", "status", "status_code", "reason", "error_code", "quotaId"} {
		code := o.Get(name).Scalar()
		if n, err := strconv.Atoi(code); err == nil && n >= 400 && n < 600 {
			f.Status = cmp.Or(f.Status, n)
		} else if code != "" && code != "error" {
			f.Codes = append(f.Codes, code)
		}
	}
}

func (f *Fault) say(message string) {
	const enough = 4096
	message = strings.TrimSpace(message)
	if f.Message == "" {
		f.Message = message
	} else if message != "" && len(f.Message) < enough && !strings.Contains(f.Message, message) {
		f.Message += ": " + message
	}
}
