// Package mcp gives an agent the tools of a Model Context Protocol server, over
// stdio or streamable HTTP.
//
// A server is trusted no further than its answers: each of its tools needs
// approval and counts as having side effects, whatever its annotations say.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/tools"
)

// maxTools ends a list that has no last page.
const maxTools = 10_000

// Session is a connection to one server. A server that has ended or hangs is
// started again for the next call, and a session that has expired is renewed. It
// is safe for concurrent use.
type Session struct {
	name      string
	server    Server // with its variables filled in
	variables environ.Expansion
	secrets   environ.Mask // of its entry's own secret variables and headers
	tools     []tools.Tool

	life    context.Context // ends with Close
	end     context.CancelFunc
	turn    chan struct{} // is filled by whoever reads or changes current
	current *connection   // nil if the last one was lost
}

// Connect starts or reaches server and lists its tools. It gives up when ctx
// ends or after a minute; once it has returned, ctx no longer matters. The name
// becomes the prefix of the tools' names.
func Connect(ctx context.Context, name string, server Server) (*Session, error) {
	s := &Session{name: name, server: server, turn: make(chan struct{}, 1)}
	s.life, s.end = context.WithCancel(context.Background())
	s.fillIn()
	err := cmp.Or(s.variables.Err(), s.server.validate())
	if name == "" {
		err = errors.New("its name is empty")
	}
	if err == nil {
		s.current, err = dial(ctx, s.server, s.listTools)
	}
	if err != nil {
		return nil, s.failure("", err)
	}
	return s, nil
}

// connection returns the connection to use, which is a new one if the current
// one is lost. Calls that lose one together share its successor.
func (s *Session) connection(ctx context.Context, lost *connection) (*connection, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s.life.Err() != nil {
		return nil, errors.New("its session is closed")
	}
	if lost != nil && s.current == lost {
		s.current = nil
		// Its process must be gone before another takes its place.
		lost.cut()
		_ = lost.close() // It has failed already.
	}
	if s.current != nil {
		return s.current, nil
	}
	ctx, cancel := endWith(ctx, s.life)
	defer cancel()
	var err error
	s.current, err = dial(ctx, s.server, nil)
	return s.current, err
}

func (s *Session) listTools(ctx context.Context, client *sdk.ClientSession) error {
	if hello := client.InitializeResult(); hello != nil && hello.Capabilities != nil && hello.Capabilities.Tools == nil {
		return nil
	}
	var listed []*sdk.Tool
	for t, err := range client.Tools(ctx, nil) {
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
func (s *Session) Close() error {
	s.end()
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if s.current == nil {
		return nil
	}
	if err := s.current.close(); err != nil {
		return s.failure("", err)
	}
	return nil
}
