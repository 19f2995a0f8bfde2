// Package mcp gives an agent the tools of a Model Context Protocol server, over
// stdio or streamable HTTP.
//
// A server is trusted no further than its answers: each of its tools needs
// approval and counts as having side effects, whatever its annotations say.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/tools"
)

const (
	// connectTimeout is long enough for a launcher to download its server.
	connectTimeout = time.Minute
	// maxTools ends a list that has no last page.
	maxTools = 10_000
)

// Session is a connection to one server. It is safe for concurrent use.
type Session struct {
	name      string
	link      link
	variables environ.Expansion
	client    *sdk.ClientSession
	tools     []tools.Tool
	close     func() error
}

// Connect starts or reaches server and lists its tools. It gives up when ctx
// ends or after a minute; once it has returned, ctx no longer matters. The name
// becomes the prefix of the tools' names.
func Connect(ctx context.Context, name string, server Server) (*Session, error) {
	s := &Session{name: name}
	s.close = sync.OnceValue(s.shutDown)
	if err := s.connect(ctx, server); err != nil {
		return nil, fmt.Errorf("MCP server %q: %w", name, s.conceal(err))
	}
	return s, nil
}

func (s *Session) connect(ctx context.Context, server Server) error {
	if s.name == "" {
		return errors.New("its name is empty")
	}
	server, err := server.expanded(&s.variables)
	if err != nil {
		return err
	}
	if s.link, err = newLink(server); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	keep := context.AfterFunc(ctx, s.link.cut)
	err = s.greet(ctx)
	if !keep() {
		err = fmt.Errorf("gave up waiting for its answer: %w", ctx.Err())
	}
	if err != nil {
		// The first error is the one that explains.
		_ = s.Close()
		return s.link.explain(err)
	}
	return nil
}

func (s *Session) greet(ctx context.Context) (err error) {
	// No capabilities: a server gets no roots, sampling or questions to the user.
	client := sdk.NewClient(&sdk.Implementation{Name: "agentfsm", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	if s.client, err = client.Connect(ctx, s.link.transport, nil); err != nil {
		return fmt.Errorf("cannot connect: %w", err)
	}
	if hello := s.client.InitializeResult(); hello != nil && hello.Capabilities != nil && hello.Capabilities.Tools == nil {
		return nil
	}
	var listed []*sdk.Tool
	for t, err := range s.client.Tools(ctx, nil) {
		if err != nil {
			return fmt.Errorf("cannot list its tools: %w", err)
		}
		if len(listed) == maxTools {
			return fmt.Errorf("it lists more than %d tools", maxTools)
		}
		listed = append(listed, t)
	}
	s.tools = s.adopt(listed)
	return nil
}

// Tools returns the tools that the server had when it was connected, sorted by
// the server's names for them. Each is named SERVER__TOOL, changed as far as it
// must be to be unique and legal for every provider.
func (s *Session) Tools() []tools.Tool { return slices.Clone(s.tools) }

// Close ends the session, and a server that [Connect] started, with its
// children. It returns within seconds, and may be called more than once.
func (s *Session) Close() error { return s.close() }

func (s *Session) shutDown() error {
	defer s.link.sweep()
	defer s.link.cut()
	if s.client == nil {
		return nil
	}
	// The SDK waits for calls under way, which a hung server never answers.
	defer time.AfterFunc(2*grace, s.link.cut).Stop()
	err := s.client.Close()
	if _, exited := errors.AsType[*exec.ExitError](err); err == nil || exited || errors.Is(err, exec.ErrWaitDelay) {
		// How a server ends when it is told to is its own affair.
		return nil
	}
	return fmt.Errorf("MCP server %q: %w", s.name, s.conceal(err))
}
