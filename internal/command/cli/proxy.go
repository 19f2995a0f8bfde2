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
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/loopback"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/proxy"
)

func init() { commands = append(commands, proxyCommand) }

const (
	tokenVariable  = "AGENTFSM_PROXY_TOKEN"
	minTokenLength = 16
)

// proxyFlags are the flags that proxy and wrap share.
type proxyFlags struct {
	guardFlags
	halt string
}

func (f *proxyFlags) bind(cmd *cobra.Command) {
	f.guardFlags.bind(cmd, "this one")
	cmd.Flags().StringVar(&f.halt, "halt", "message", "answer a halt with a final message or with an error: `message|error`")
}

// options returns all of a proxy's options but its upstream and its reports.
func (f *proxyFlags) options(cmd *cobra.Command) (proxy.Options, error) {
	if f.halt != "message" && f.halt != "error" {
		return proxy.Options{}, fmt.Errorf("--halt: want message or error, found %q", f.halt)
	}
	policy, err := f.policy(cmd)
	if err != nil {
		return proxy.Options{}, err
	}
	if f.journals == "" {
		f.journals, err = journalfile.StateFolder()
		if err != nil {
			return proxy.Options{}, &Failure{Code: ExitUsage, Err: err, Hint: "name a folder with --journals"}
		}
	}
	store, err := proxy.Folder(f.journals)
	return proxy.Options{Store: store, Policy: policy, Checks: f.checks, Dir: f.dir, Watch: f.watch, HaltWithError: f.halt == "error"}, err
}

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

It understands Chat Completions, Responses and Messages, and passes all else through.`,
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
			o, err := f.options(cmd)
			if err != nil {
				return err
			}
			o.Upstream = upstream
			o.Token = token
			return serveProxy(cmd, o, listen, f.journals)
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

func serveProxy(cmd *cobra.Command, o proxy.Options, addr, journals string) error {
	var terminal sync.Mutex
	o.OnRecord = func(runID string, rec fsm.Record) {
		terminal.Lock()
		defer terminal.Unlock()
		for _, v := range rec.Verdicts {
			label := verdictLabel(v)
			if o.Watch {
				label += " (not applied)"
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "%s step %d: %s: %s\n", runID, rec.Step, label, text.Brief(v.Cause, 2*progressWidth))
		}
	}
	o.OnWarning = func(err error) {
		terminal.Lock()
		defer terminal.Unlock()
		Warn(cmd, "%v", err)
	}
	server, err := listenProxy(o, addr)
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(tuneCollector())
	fmt.Fprintln(cmd.OutOrStdout(), server.url)
	fmt.Fprintf(cmd.ErrOrStderr(), "Journals go to %s. Ctrl-C stops.\n", text.Line(journals))
	if o.Token != "" {
		fmt.Fprintf(cmd.ErrOrStderr(), "Clients add /$%s to the URL.\n", tokenVariable)
	}
	defer context.AfterFunc(cmd.Context(), server.stop)()
	if err := server.serve(); err != nil {
		return &Failure{Code: ExitFailed, Err: err}
	}
	return cmd.Context().Err()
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
}

func listenProxy(o proxy.Options, addr string) (*proxyServer, error) {
	handler, err := proxy.New(o)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, &Failure{Code: ExitUsage, Err: err, Hint: "leave out --addr to take a free port"}
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second}
	return &proxyServer{url: "http://" + listener.Addr().String(), handler: handler, listener: listener, server: server}, nil
}

// serve returns once the server has stopped and its requests are over.
func (s *proxyServer) serve() error {
	err := s.server.Serve(s.listener)
	if errors.Is(err, http.ErrServerClosed) {
		err = nil
	}
	return errors.Join(err, s.handler.Close())
}

// stop cuts the open requests off, which also ends their checks.
func (s *proxyServer) stop() { _ = s.server.Close() } // a client asks again for what it lost
