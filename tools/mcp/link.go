package mcp

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"os"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentfsm/agentfsm/internal/base/excerpt"
	"github.com/agentfsm/agentfsm/internal/base/proc"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// grace is how long a server gets to end after its input is closed, and again after
// it is asked to.
const grace = 2 * time.Second

// link is the way to a server.
type link struct {
	transport sdk.Transport
	stderr    *excerpt.Buffer
	// cut ends the link by force, so that whatever waits on it returns.
	cut func()
	// sweep frees what is left once the transport is closed.
	sweep func()
}

func newLink(s Server) (link, error) {
	life, cut := context.WithCancel(context.Background())
	l := link{stderr: excerpt.New(text.MaxResult), cut: cut}
	if s.URL != "" {
		base := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
		// The SDK follows no redirect to another origin, so the headers stay with this server.
		client := &http.Client{Transport: sender{life, base, s.Headers}}
		l.transport = &sdk.StreamableClientTransport{Endpoint: s.URL, HTTPClient: client, DisableStandaloneSSE: true}
		l.sweep = base.CloseIdleConnections
		return l, nil
	}
	if s.Cwd != "" {
		// Otherwise the error of a missing folder would blame the command.
		if _, err := os.Stat(s.Cwd); err != nil {
			cut()
			return link{}, fmt.Errorf("cwd: %w", err)
		}
	}
	cmd := proc.Command(life, s.Command, s.Args...)
	cmd.Dir, cmd.Stderr = s.Cwd, l.stderr
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		cmd.Env = append(cmd.Env, name+"="+s.Env[name])
	}
	l.transport = stdio{cmd}
	l.sweep = func() {
		// A launcher such as npx can end and leave the real server behind.
		if cmd.Process != nil {
			_ = cmd.Cancel()
		}
	}
	return l, nil
}

// explain adds to err what the server has written beside its messages.
func (l link) explain(err error) error {
	if said := strings.TrimSpace(l.stderr.String()); said != "" {
		return fmt.Errorf("%w\nits log:\n%s", err, text.Block(said))
	}
	return err
}

// sender adds headers to each request, notes its fate, and ends it when life ends.
type sender struct {
	life    context.Context
	base    http.RoundTripper
	headers map[string]string
}

func (s sender) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	stop := context.AfterFunc(s.life, cancel)
	release := func() {
		stop()
		cancel()
	}
	delivery := deliveryOf(ctx)
	if req.Method != http.MethodPost || delivery.fate() == delivered {
		// This request resumes a call's stream or follows it in some other way.
		delivery = deliveryOf(context.Background())
	}
	delivery.set(turnedAway)
	req = req.Clone(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { delivery.set(delivered) },
	}))
	for name, value := range s.headers {
		req.Header.Set(name, value)
	}
	resp, err := s.base.RoundTrip(req)
	if err != nil {
		release()
		return nil, err
	}
	delivery.set(fateOf(resp, req.Header.Get("Mcp-Session-Id") != ""))
	resp.Body = body{resp.Body, release}
	return resp, nil
}

// body releases its request's context when it is closed.
type body struct {
	io.ReadCloser
	release func()
}

func (b body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
