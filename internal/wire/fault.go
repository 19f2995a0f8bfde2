package wire

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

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

// IsFault reports whether the "error" member of a response holds an error.
func IsFault(member jsontext.Value) bool {
	switch string(member) {
	case "", "null", "false", `""`, "{}":
		return false
	}
	return true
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

func (f *Fault) read(value jsontext.Value, depth int) {
	var objects List[Object] // Gemini wraps its errors in a list
	if Unmarshal(value, &objects) != nil {
		var s String
		if Unmarshal(value, &s) != nil {
			s = String(value)
		}
		f.say(string(s))
		return
	}
	for _, o := range objects {
		f.readCodes(o)
		f.say(cmp.Or(o.Text("message"), o.Text("detail")))
		f.RetryDelay = cmp.Or(o.Text("retryDelay"), f.RetryDelay)
		f.Param = cmp.Or(f.Param, o.Text("param"))
		if depth == 6 {
			continue
		}
		for _, name := range []string{"error", "details", "metadata", "innererror", "violations"} {
			if inner := o.Get(name); IsFault(inner) {
				f.read(inner, depth+1)
			}
		}
		// OpenRouter passes the upstream error on as text.
		if raw := o.Text("raw"); raw != "" {
			f.read(jsontext.Value(raw), depth+1)
		}
	}
}

func (f *Fault) readCodes(o Object) {
	// OpenRouter's moderation has no code, only this field.
	if o.Get("flagged_input") != nil {
		f.Codes = append(f.Codes, "flagged_input")
	}
	for _, name := range []string{"type", "code", "status", "status_code", "reason", "error_code", "quotaId"} {
		code := o.Text(name)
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
