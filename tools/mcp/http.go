package mcp

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// overHTTP returns a transport whose requests and connections end when life does.
func overHTTP(life context.Context, server Server) sdk.Transport {
	base := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
	context.AfterFunc(life, base.CloseIdleConnections)
	// The SDK follows no redirect to another origin, so the headers stay with this server.
	client := &http.Client{Transport: sender{life, base, server.Headers}}
	return &sdk.StreamableClientTransport{Endpoint: server.URL, HTTPClient: client, DisableStandaloneSSE: true}
}

// sender adds headers to each request, notes its fate, and ends it when life ends.
type sender struct {
	life    context.Context
	base    http.RoundTripper
	headers map[string]string
}

func (s sender) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, _ := endWith(req.Context(), s.life) // The response's body outlasts this function.
	fate := fateIn(ctx)
	if req.Method != http.MethodPost || fate.Load() == delivered {
		// This request resumes a call's stream or follows it in some other way.
		fate = fateIn(context.Background())
	}
	fate.Store(turnedAway)
	req = req.Clone(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { fate.Store(delivered) },
	}))
	for name, value := range s.headers {
		req.Header.Set(name, value)
	}
	resp, err := s.base.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	switch resp.StatusCode {
	case http.StatusNotFound, http.StatusBadRequest:
		fate.Store(turnedAway)
		// By the specification, 404 says that a session has expired. Many servers say so with 400.
		if req.Header.Get("Mcp-Session-Id") != "" && (resp.StatusCode == http.StatusNotFound || mentionsSession(resp)) {
			fate.Store(connectionLost)
		}
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusRequestEntityTooLarge, http.StatusTooManyRequests,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect: // After a redirect, the next request decides.
		fate.Store(turnedAway)
	}
	return resp, nil
}

// mentionsSession reads the body of a refusal, and leaves it to be read again.
func mentionsSession(resp *http.Response) bool {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20)) // What has arrived will do.
	_ = resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return bytes.Contains(bytes.ToLower(body), []byte("session"))
}
