package provider

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

const (
	maxErrorBody = 1 << 20
	ollamaPort   = "11434"
	maxMessage   = 700 // characters
	tryAgain     = "try again; if it persists, check the server's log or status page"
)

// fail makes every error, so that none holds a secret or more than a line.
func (c *Client) fail(class llm.Class, message, hint string) *llm.Error {
	return &llm.Error{Class: class, Message: text.Brief(c.hide(message), maxMessage), Hint: text.Brief(hint, maxMessage)}
}

func (c *Client) hide(message string) string { return c.conceal(c.secrets.redact(message)) }

// timedOut returns nil unless the watchdog has ended the request.
func (c *Client) timedOut(watch *watchdog) *llm.Error {
	if stall, ok := errors.AsType[stalled](context.Cause(watch.ctx)); ok {
		return c.fail(llm.Transient, fmt.Sprintf("%s timed out: %v", c.endpoint.Host, stall), "try again, or raise the idle timeout if the model is that slow")
	}
	return nil
}

// unusable explains an error from the body of a successful response.
func (c *Client) unusable(watch *watchdog, err error, header http.Header) *llm.Error {
	if fault, ok := errors.AsType[*wire.Fault](err); ok {
		return c.reported(0, fault, header)
	}
	message, hint := fmt.Sprintf("%s: %v", c.endpoint.Host, err), tryAgain
	switch {
	case errors.Is(err, wire.ErrForeign):
		return c.fail(llm.BadSetup, fmt.Sprintf("%s: %v (it is %s)", c.shownURL, err, cmp.Or(header.Get("Content-Type"), "of no type")), c.api.urlHint)
	case errors.Is(err, errTooLarge):
		return c.fail("", message, "limit the reply's tokens")
	case errors.Is(err, errCut) && c.Stream:
		hint = "try again; if every reply breaks off, turn streaming off (--no-stream)"
	}
	return cmp.Or(c.timedOut(watch), c.wrap(c.fail(llm.Transient, message, hint), err))
}

// wrap keeps err as the cause of e, unless it shows a secret or, as a dial's
// timeout does, would pass for the end of the caller's context.
func (c *Client) wrap(e *llm.Error, err error) *llm.Error {
	if c.hide(err.Error()) == err.Error() && !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, context.Canceled) {
		e.Err = err
	}
	return e
}

// unreachable explains an error from before any response.
func (c *Client) unreachable(err error) *llm.Error {
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err // without the URL, which has its query
	}
	if hungUp(err) {
		return c.wrap(c.fail(llm.Transient, fmt.Sprintf("the connection to %s broke before any reply: %v", c.shownURL, err), tryAgain), err)
	}
	class, hint := llm.Transient, "check the network, and any proxy in HTTPS_PROXY"
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		class, hint = llm.BadSetup, "check the base URL, or trust the server's certificate authority"
	case errors.Is(err, http.ErrSchemeMismatch):
		class, hint = llm.BadSetup, "start the base URL with http://"
	case c.BaseURL == "" && c.api.local == nil:
	case errors.As(err, new(*net.DNSError)):
		hint = "check the host name in the base URL, and the network"
	default:
		hint = "check that the server is running, and that the base URL has its host and port"
	}
	return c.wrap(c.fail(class, fmt.Sprintf("cannot reach %s: %v", c.shownURL, err), hint), err)
}

// hungUp reports whether the server was reached, and the connection then ended.
func hungUp(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op == "read" || op.Op == "write" || op.Op == "readfrom" // the last copies the request's body
	}
	// net/http does not export the last of these.
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || strings.HasSuffix(err.Error(), "server closed idle connection")
}

var htmlTitle = regexp.MustCompile(`(?is)<title[^>]*>(.*?)</title>`)

// refused explains a response that is no success.
func (c *Client) refused(resp *http.Response, body io.Reader) *llm.Error {
	if to, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 {
		e := c.fail(llm.BadSetup, fmt.Sprintf("%s redirects to %s, which is not followed", c.shownURL, public(to)), "if you trust that address, take the base URL from it")
		e.Status = resp.StatusCode
		return e
	}
	// The status says enough if the body breaks off.
	data, _ := io.ReadAll(io.LimitReader(body, maxErrorBody))
	fault := wire.ParseFault(text.Decode(data))
	if strings.HasPrefix(fault.Message, "<") {
		fault.Message = "an HTML page"
		if title := htmlTitle.FindSubmatch(data); title != nil {
			fault.Message = string(title[1])
		}
	}
	return c.reported(resp.StatusCode, fault, resp.Header)
}

// reported explains an error in the server's own words. status is 0 if it came
// inside a successful response.
func (c *Client) reported(status int, f *wire.Fault, header http.Header) *llm.Error {
	found := c.classify(status, f)
	class := found.class
	who, hint := c.endpoint.Host, cmp.Or(found.hint, c.hint(class))
	if class == llm.BadSetup && found.hint == "" {
		who, hint = c.shownURL, c.api.urlHint
	}
	what := "reported an error"
	if status != 0 {
		what = strings.TrimSpace(fmt.Sprintf("answered %d %s", status, http.StatusText(status)))
	}
	e := c.fail(class, strings.TrimSuffix(fmt.Sprintf("%s %s: %v", who, what, f), ": "), hint)
	e.Status = cmp.Or(status, f.Status)
	e.Usage = f.Usage
	if class == llm.Transient {
		e.RetryAfter = retryAfter(header, f, time.Now())
	}
	return e
}

func (c *Client) hint(class llm.Class) string {
	switch class {
	case llm.Transient:
		return tryAgain
	case llm.ContextFull:
		if c.endpoint.Port() == ollamaPort || c.api.local != nil {
			return "Ollama's default context is small: start it with OLLAMA_CONTEXT_LENGTH=32768 or more"
		}
		return "shorten the prompt or the results, or use a model or server with a larger context"
	case llm.RejectedCall:
		return "try again; if it persists, simplify the tool's schema or use another model"
	case llm.BadKey:
		if c.Key == "" && !c.api.sharesKeyWith(c.endpoint) {
			return "this server wants a key, and " + c.api.keyEnv() + " is not sent to it unasked: name its key's variable in model.key_env, or use WithKey"
		}
		if c.Key == "" {
			return "this server wants a key: set " + c.api.keyEnv()
		}
		return "check that the key (by default from " + c.api.keyEnv() + ") is valid for this server and model"
	case llm.NoQuota:
		return "add credit or raise the spending limit of this key's account"
	case llm.UnknownModel:
		return fmt.Sprintf("check the model name %q against the models that this server offers", c.Model)
	}
	return "check that this model and server support the tools and options in use"
}
