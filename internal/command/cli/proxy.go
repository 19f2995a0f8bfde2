package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/loopback"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

const (
	tokenVariable  = "AGENTFSM_PROXY_TOKEN"
	keyVariable    = "AGENTFSM_PROXY_KEY"
	minTokenLength = 16
)

func proxyCommand() *cobra.Command {
	var p proxyHost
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
			return p.run(p.reportVerdicts, func() error { return p.serveOne(upstream, listen, token) })
		},
	}
	p.bind(cmd)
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

func (p *proxyHost) reportVerdicts(runID string, rec fsm.Record) {
	for _, v := range rec.Verdicts {
		label := verdictLabel(v)
		if v.Ignored || p.watch {
			label += " (not applied)"
		}
		p.say("%s step %d: %s: %s", runID, rec.Step, label, text.Brief(v.Cause, 2*progressWidth))
	}
}

// serveOne serves until a signal, and then lets the open requests end.
func (p *proxyHost) serveOne(upstream, addr, token string) error {
	p.options.Token = token
	server, err := p.listen(upstream, addr)
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(tuneCollector())
	fmt.Fprintln(p.cmd.OutOrStdout(), server.url)
	p.say("Journals go to %s. Ctrl-C stops.", storeName(p.store))
	if token != "" {
		p.say("Clients add /$%s to the URL.", tokenVariable)
	}
	if _, local := p.store.(journal.Folder); !local && os.Getenv(keyVariable) == "" {
		p.warn(fmt.Errorf("$%s is not set, so a proxy on another machine will not find these runs", keyVariable))
	}
	ctx := p.cmd.Context()
	go func() {
		if err := server.handler.KeepDeadlines(ctx, p.store); err != nil && ctx.Err() == nil {
			p.warn(err)
		}
	}()
	if err := server.serve(ctx, func() error { return server.Shutdown(context.Background()) }); err != nil {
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
