package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/loopback"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/proxy"
)

const (
	tokenVariable  = "AGENTFSM_PROXY_TOKEN"
	keyVariable    = "AGENTFSM_PROXY_KEY"
	minTokenLength = 16
)

func proxyCommand() *cobra.Command {
	var f proxyFlags
	var upstream, addr string
	var remote bool
	cmd := &cobra.Command{
		Use:   "proxy --upstream URL [flags]",
		Short: "Guard any agent, as a proxy for its model's API",
		Long: `Stand between any agent and its model, with the guards of "run". The proxy's URL
is the first line of standard output: make it the agent's base URL. Each request's
path is appended to the upstream's. What the guards do goes to standard error.

It understands Chat Completions, Responses, Messages, Gemini's API and Ollama's.`,
		Example: `  agentfsm proxy --upstream https://api.anthropic.com --addr 8787
  agentfsm proxy --upstream http://localhost:11434 --check "go test ./..."
  agentfsm proxy --upstream https://api.openai.com --watch`,
		Args: Args(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if upstream == "" {
				return &Failure{Code: ExitUsage, Err: errors.New("no upstream is set"), Hint: "give the model's server, as in --upstream https://api.openai.com"}
			}
			token := os.Getenv(tokenVariable)
			environ.MarkKey(tokenVariable)
			listen, err := proxyAddress(addr, remote, token)
			if err != nil {
				return err
			}
			return f.run(cmd, func(o proxySetup, store journal.Store) error {
				o.Upstream = upstream
				o.Token = token
				return serveProxy(cmd, o, listen, store)
			})
		},
	}
	f.bind(cmd)
	cmd.Flags().StringVar(&upstream, "upstream", "", "the model's server, as a `URL` such as https://api.openai.com")
	cmd.Flags().StringVar(&addr, "addr", "0", "the `port`, or HOST:PORT; 0 takes a free one")
	cmd.Flags().BoolVar(&remote, "allow-remote", false, "allow an --addr that is not loopback; needs $"+tokenVariable)
	return cmd
}

// proxyAddress returns the address to listen on, if that is allowed.
func proxyAddress(addr string, remote bool, token string) (string, error) {
	listen, local, err := loopback.Address(addr)
	switch {
	case err != nil:
		return "", fmt.Errorf("--addr: %w", err)
	case token != "" && (len(token) < minTokenLength || url.PathEscape(token) != token):
		return "", fmt.Errorf("$%s: want at least %d characters that can stand in a URL's path, such as letters and digits", tokenVariable, minTokenLength)
	case !local && (!remote || token == ""):
		return "", &Failure{
			Code: ExitUsage, Err: fmt.Errorf("--addr: %s is not a loopback address, and anyone who reaches the proxy can start its checks", listen),
			Hint: "add --allow-remote, and put a token in $" + tokenVariable,
		}
	}
	return listen, nil
}

func serveProxy(cmd *cobra.Command, o proxySetup, addr string, store journal.Store) error {
	alsoOnRecord(&o.Options, func(runID string, rec fsm.Record) {
		proxyTerminal.Lock()
		defer proxyTerminal.Unlock()
		for _, v := range rec.Verdicts {
			label := verdictLabel(v)
			if v.Ignored || o.Watch {
				label += " (not applied)"
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "%s step %d: %s: %s\n", runID, rec.Step, label, text.Brief(v.Cause, 2*progressWidth))
		}
	})
	server, err := listenProxy(o, addr)
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(tuneCollector())
	fmt.Fprintln(cmd.OutOrStdout(), server.url)
	fmt.Fprintf(cmd.ErrOrStderr(), "Journals go to %s. Ctrl-C stops.\n", storeName(store))
	if o.Token != "" {
		fmt.Fprintf(cmd.ErrOrStderr(), "Clients add /$%s to the URL.\n", tokenVariable)
	}
	if _, local := store.(journal.Folder); !local && os.Getenv(keyVariable) == "" {
		Warn(cmd, "$%s is not set, so a proxy on another machine will not find these runs", keyVariable)
	}
	go func() {
		if err := server.handler.KeepDeadlines(cmd.Context(), store); err != nil && cmd.Context().Err() == nil {
			o.OnWarning(err)
		}
	}()
	defer context.AfterFunc(cmd.Context(), server.drain)()
	if err := server.serve(); err != nil {
		return &Failure{Code: ExitFailed, Err: err}
	}
	return nil
}

// tuneCollector keeps the heap close to what the open streams need. By itself that
// would collect after every few long requests, so it returns a block to keep. The
// block is never touched and takes no memory, but it counts as heap.
func tuneCollector() []byte {
	if os.Getenv("GOGC") != "" {
		return nil
	}
	debug.SetGCPercent(20)
	return make([]byte, 64<<20)
}

// proxyServer is a proxy on a port.
type proxyServer struct {
	url      string
	handler  *proxy.Handler
	listener net.Listener
	server   *http.Server
	// draining is held until the last reply has left, which is after its handler has returned.
	draining sync.Mutex
}

func listenProxy(o proxySetup, addr string) (*proxyServer, error) {
	handler, err := proxy.New(o.Options)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, &Failure{Code: ExitUsage, Err: err, Hint: "leave out --addr to take a free port"}
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second}
	if o.counted != nil {
		server.Handler = o.counted(handler)
	}
	return &proxyServer{url: "http://" + listener.Addr().String(), handler: handler, listener: listener, server: server}, nil
}

// serve returns once the server has stopped and its requests are over.
func (s *proxyServer) serve() error {
	err := s.server.Serve(s.listener)
	if errors.Is(err, http.ErrServerClosed) {
		err = nil
	}
	s.draining.Lock()
	defer s.draining.Unlock()
	return errors.Join(err, s.handler.Close())
}

// drain takes no new request, and lets the open ones end.
func (s *proxyServer) drain() {
	s.draining.Lock()
	defer s.draining.Unlock()
	s.handler.Drain()
	_ = s.server.Shutdown(context.Background()) // it fails only to close a listener
}

// stop cuts the open requests off, which also ends their checks.
func (s *proxyServer) stop() { _ = s.server.Close() } // a client asks again for what it lost
