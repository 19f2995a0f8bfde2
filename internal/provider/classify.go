package provider

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// These tell what an error is about, where its words are not among the known ones.
var (
	// A 404 that names neither is for the path. Azure calls a model a deployment.
	aboutModel = wire.AnyOf(`model`, `deployment`)
	// An option is rejected if a 400 names it, or has these words for any field.
	knownOption = wire.AnyOf(`\b(temperature|top_[pk]|(random_)?seed|tool[_ ]choice|reasoning[_. ]effort|output_config|stream_options)\b`,
		`\bmax_(completion_|output_)?tokens\b`, `\bthinking(\.\w+|[_ ]?(level|budget|mode))`, `\b(adaptive|support) thinking`, `\bthink value`)
	rejectedField = wire.AnyOf(`(unsupported|unknown|unrecognized|unexpected)[ _](request )?(param|value|argument|field|keyword)`,
		`extra inputs are not permitted`, `extra_forbidden`, `unknown name .{1,80}cannot find field`, `property \S+ is unsupported`)
	// llama.cpp and some gateways say this with a 500.
	unsupportedParam = wire.AnyOf(`unsupported ?param`, `not support param`)
	// An error's param names an option, unless it is one of these. LiteLLM writes None.
	noOption = wire.AnyOf(`^(|none|null|model|messages|input|prompt|contents|instructions|system|tools)$`, `\W`)
	// This is enough to blame the attachments of a request that has some.
	aboutAttachment = wire.AnyOf(`image|\bpdf|\bfile|vision|modal|\bmedia\b|media_type|\bmime|base64|content[ _](type|part)`)
	aboutThinking   = wire.AnyOf(`thinking|between_tools`)
	// A complaint about the conversation is about no option, whatever it names.
	aboutHistory = wire.AnyOf(`\b(messages|input|contents)[.\[]\d`)
)

// maxMatched is how many characters of an error, from its start and its end, are classified.
const maxMatched = 4000

// A diagnosis is what an error that a server reported comes to.
type diagnosis struct {
	class llm.Class
	hint  string // if the class's own does not fit
}

// classify takes the status of the response, which is 0 for an error inside a
// successful one.
func (c *Client) classify(status int, f *wire.Fault) diagnosis {
	if f.Class != "" {
		return diagnosis{class: f.Class}
	}
	status = cmp.Or(status, f.Status, impliedStatus(f.Codes))
	if status == http.StatusPaymentRequired {
		return diagnosis{class: llm.NoQuota}
	}
	// A long error quotes the request, and matching all of it would take seconds.
	said := text.Clip(strings.Join(append([]string{f.Message}, f.Codes...), " code:"), maxMatched)
	if class, hint := wire.Meaning(said, status == http.StatusTooManyRequests); class != "" {
		return diagnosis{class, hint}
	}
	switch status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return c.rejectedOption(f.Param, said)
	case http.StatusRequestEntityTooLarge:
		return diagnosis{class: llm.ContextFull}
	case http.StatusUnauthorized, http.StatusForbidden:
		return diagnosis{class: llm.BadKey}
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		if status == http.StatusNotFound && aboutModel.In(said) {
			return diagnosis{class: llm.UnknownModel}
		}
		return diagnosis{class: llm.BadSetup}
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return diagnosis{class: llm.Transient}
	}
	if status >= 500 && unsupportedParam.In(said) {
		return c.rejectedOption(f.Param, said)
	}
	if status >= 500 {
		return diagnosis{class: llm.Transient}
	}
	return diagnosis{}
}

// rejectedOption finds the option that a rejection is about, if it is about one.
// No nudge can mend that.
func (c *Client) rejectedOption(param, message string) diagnosis {
	said := param + " " + message
	if aboutHistory.In(said) {
		return diagnosis{}
	}
	for _, field := range c.Extra {
		if regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.ToValidUTF8(field.Name, "")) + `\b`).MatchString(said) {
			return diagnosis{llm.BadSetup, fmt.Sprintf("change or remove the extra body field %q", field.Name)}
		}
	}
	name := strings.ToLower(knownOption().FindString(said))
	switch {
	case name == "stream_options":
		return diagnosis{llm.BadSetup, "set the extra body field stream_options to null, or turn streaming off"}
	case strings.Contains(name, "think") || strings.Contains(name, "effort") || name == "output_config":
		return diagnosis{llm.BadSetup, "change or remove the option reasoning_effort: this model does not take it as it is"}
	case name != "":
		return diagnosis{llm.BadSetup, "change or remove the option " + name + ": this model does not take it as it is"}
	case !noOption.In(param):
		return diagnosis{llm.BadSetup, "remove the option " + param + "; an extra body field of that name, set to null, leaves it out"}
	case rejectedField.In(said) || unsupportedParam.In(said):
		return diagnosis{llm.BadSetup, "remove the option that the server names; an extra body field of that name, set to null, leaves it out"}
	}
	return diagnosis{}
}

// impliedStatus stands in where an error comes with no status. A server that
// breaks off a reply which it had begun has most likely failed itself.
func impliedStatus(codes []string) int {
	for _, code := range slices.Backward(codes) {
		switch code := strings.ToLower(code); {
		case code == "authentication_error":
			return http.StatusUnauthorized
		case code == "permission_error":
			return http.StatusForbidden
		case code == "not_found_error":
			return http.StatusNotFound
		case strings.HasPrefix(code, "rate_limit") || code == "too_many_requests":
			return http.StatusTooManyRequests
		case strings.HasPrefix(code, "invalid_") || strings.HasPrefix(code, "unsupported_") || code == "badrequesterror":
			return http.StatusBadRequest
		}
	}
	return http.StatusInternalServerError
}

// retryAfter returns the delay that a server asks for, or 0.
func retryAfter(h http.Header, f *wire.Fault, now time.Time) time.Duration {
	if d, ok := amount(h.Get("Retry-After-Ms"), time.Millisecond); ok {
		return d
	}
	if d, ok := amount(h.Get("Retry-After"), time.Second); ok {
		return d
	}
	if when, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		if date, err := http.ParseTime(h.Get("Date")); err == nil {
			now = date // the server's clock need not agree with ours
		}
		return min(max(when.Sub(now), 0), maxDelay)
	}
	d, _ := amount(strings.TrimSuffix(f.RetryDelay, "s"), time.Second)
	return d
}

const maxDelay = 24 * time.Hour

func amount(s string, unit time.Duration) (time.Duration, bool) {
	n, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
	if err != nil || n < 0 || math.IsNaN(n) {
		return 0, false
	}
	return time.Duration(min(n*float64(unit), float64(maxDelay))), true
}
