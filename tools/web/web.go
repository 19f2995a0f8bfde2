// Package web gives an agent http_get, which fetches a URL from the public
// internet.
package web

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/tools"
)

const (
	description = "Fetch an http or https URL with GET, and return the status line and the body as text."

	timeout      = 30 * time.Second
	maxRedirects = 10
	maxHeader    = 256 << 10
)

// Options configures [New]. The zero value is the safest.
type Options struct {
	// AllowPrivate lets the tool reach loopback, private and link-local
	// addresses. Only then does it use HTTP_PROXY and HTTPS_PROXY, because
	// a proxy would connect to addresses that the tool cannot see.
	AllowPrivate bool
}

type arguments struct {
	URL string `json:"url" jsonschema_description:"The whole URL, starting with https:// or http://."`
}

// New returns the tool named http_get, which is read-only and needs approval.
// Any status is a result; only a request that gets no response is an error.
func New(opts Options) tools.Tool {
	return newTool(newTransport(opts, (*net.Dialer).DialContext), timeout)
}

type dialFunc func(d *net.Dialer, ctx context.Context, network, address string) (net.Conn, error)

func newTransport(opts Options, dial dialFunc) *http.Transport {
	dialer := &net.Dialer{Timeout: timeout, Control: refusePrivate}
	transport := &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return dial(dialer, ctx, network, address)
		},
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    timeout,
		MaxResponseHeaderBytes: maxHeader,
		// A tool has no Close, so it must leave no connection behind.
		DisableKeepAlives: true,
	}
	if opts.AllowPrivate {
		dialer.Control = nil
		transport.Proxy = http.ProxyFromEnvironment
	}
	return transport
}

func newTool(transport http.RoundTripper, limit time.Duration) tools.Tool {
	client := &http.Client{Transport: transport, Timeout: limit, CheckRedirect: checkRedirect}
	return tools.New("http_get", description, func(ctx context.Context, in arguments) (string, error) {
		result, err := get(ctx, client, strings.TrimSpace(in.URL))
		if err == nil {
			return result, nil
		}
		if e, ok := errors.AsType[*url.Error](err); ok {
			err = e.Err
			if e.Timeout() {
				err = fmt.Errorf("it timed out; try again later, or use another URL (%w)", err)
			}
		}
		return "", fmt.Errorf("cannot get %q: %w", text.Head(in.URL, 500), err)
	}, tools.ReadOnly(), tools.Approval())
}

func checkURL(u *url.URL) error {
	if u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("only http and https work; give a whole URL, such as https://example.com/page")
	}
	return nil
}

func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("it redirects more than %d times; use another URL", maxRedirects)
	}
	// The last URL may hold a secret that is not the next host's business.
	req.Header.Del("Referer")
	if err := checkURL(req.URL); err != nil {
		return fmt.Errorf("it redirects to %q: %w", text.Head(req.URL.Redacted(), 500), err)
	}
	return nil
}

func get(ctx context.Context, client *http.Client, address string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	if err := checkURL(req.URL); err != nil {
		return "", err
	}
	// Servers reject a bare space, and Go escapes it only in the path.
	req.URL.RawQuery = strings.ReplaceAll(req.URL.RawQuery, " ", "%20")
	req.Header.Set("User-Agent", "agentfsm")
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	result := resp.Proto + " " + text.Brief(resp.Status, 200)
	if resp.Request.Response != nil {
		result += "\nRedirected to " + text.Brief(resp.Request.URL.Redacted(), 2000)
	}
	if body := bodyText(resp); body != "" {
		result += "\n\n" + body
	}
	return result, nil
}
