package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/proc"
	"github.com/agentfsm/agentfsm/internal/driver/perform"
)

func wrapCommand() *cobra.Command {
	var p proxyHost
	cmd := &cobra.Command{
		Use:   "wrap [flags] -- COMMAND...",
		Short: "Run any agent behind the proxy",
		Long: `Run a command behind a proxy that guards its conversations. The variables in which
clients look for their server, such as OPENAI_BASE_URL, ANTHROPIC_BASE_URL,
GOOGLE_GEMINI_BASE_URL and OLLAMA_HOST, lead to it. What they were, or the vendors'
servers, become the upstreams. A summary goes to standard error at the end.

The checks run once more when the command has ended. The exit code is the
command's, or 1 after a halt or if a check fails.`,
		Example: `  agentfsm wrap -- python agent.py
  agentfsm wrap --check "go test ./..." -- claude -p "Make the tests pass"
  agentfsm wrap --watch -- python agent.py`,
		Args: Args(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p.dir = cmp.Or(p.dir, ".") // The command starts here too.
			summary := &wrapSummary{proxyHost: &p, runs: map[string]bool{}, verdicts: map[guards.Action]int{}}
			return p.run(summary.record, func() error { return wrap(&p, summary, args) })
		},
	}
	p.bind(cmd)
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func wrap(p *proxyHost, summary *wrapSummary, args []string) error {
	cmd := p.cmd
	p.options.Parent = summary.caller
	p.options.OnHalt = summary.halted
	p.options.OnNewHalt = func(runID string, halt *fsm.Error) {
		p.notifyOfHalt(runID, halt)
		summary.halted(runID, halt) // The command may end before it runs into this one.
	}
	env, stop, err := p.startAll()
	if err != nil {
		stop()
		return err
	}
	child := exec.Command(args[0], args[1:]...)
	child.Env = append(os.Environ(), env...)
	child.Stdin = cmd.InOrStdin()
	child.Stdout = cmd.OutOrStdout()
	child.Stderr = cmd.ErrOrStderr()
	code, err := runChild(child)
	stop()
	if err != nil {
		return fmt.Errorf("cannot run the command: %w", err)
	}
	if code == 0 || cmd.Context().Err() == nil {
		summary.failed = p.failedChecks()
	}
	summary.print(cmd.ErrOrStderr())
	if !p.watch && (len(summary.halts) > 0 || code == 0 && len(summary.failed) > 0) {
		code = ExitFailed
	}
	if code != 0 {
		return &Failure{Code: code}
	}
	return nil
}

// failedChecks runs the checks for the last time. An agent can end without an answer
// that the proxy could check, or spoil its work after one.
func (p *proxyHost) failedChecks() []guards.Check {
	ctx, stop := untilSignal() // the command may have outlived an earlier signal
	defer stop()
	var failed []guards.Check
	for _, command := range p.checks {
		if check := perform.Check(ctx, command, proc.Check(p.dir, command), ""); !check.Passed {
			failed = append(failed, check)
		}
	}
	return failed
}

// startAll starts a proxy for each server, and returns the variables that lead to them. stop
// cuts their open requests off, which also ends their checks.
func (p *proxyHost) startAll() (env []string, stop func(), err error) {
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	stop = func() {
		cancel()
		serving.Wait()
	}
	urls, proxies := baseURLs(os.Getenv), map[string]string{}
	// A bad URL is named by a variable that the user has set, and not by one that falls back on it.
	for _, variable := range slices.SortedFunc(maps.Keys(urls), setFirst) {
		upstream, path := cutPath(urls[variable])
		if proxies[upstream] == "" {
			s, err := p.listen(upstream, "127.0.0.1:0")
			if err != nil {
				return nil, stop, fmt.Errorf("$%s: %w", variable, err)
			}
			proxies[upstream] = s.url
			serving.Go(func() {
				if err := s.serve(ctx, s.Close); err != nil {
					p.warn(err)
				}
			})
		}
		env = append(env, variable+"="+proxies[upstream]+path)
	}
	return append(env, directToLoopback()...), stop, nil
}

// cutPath takes the path out of a base URL. It stays with the client, since some
// decide by it what kind of server they talk to.
func cutPath(base string) (server, path string) {
	u, err := url.Parse(base)
	if err != nil {
		return base, ""
	}
	path = u.EscapedPath()
	u.Path = ""
	u.RawPath = ""
	return u.String(), path
}

// directToLoopback keeps a client from sending its requests to us through the
// network's own proxy.
func directToLoopback() []string {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"} {
		if os.Getenv(name)+os.Getenv(strings.ToLower(name)) == "" {
			continue
		}
		hosts := cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY"))
		if hosts == "*" {
			return nil
		}
		hosts = strings.TrimPrefix(hosts+",127.0.0.1", ",")
		return []string{"NO_PROXY=" + hosts, "no_proxy=" + hosts}
	}
	return nil
}

// runChild returns the command's exit code, which is 128+n after signal n. Signals
// are the command's to act on, so the proxy lasts as long as it does.
func runChild(child *exec.Cmd) (int, error) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	notifyOfHangups(signals)
	defer close(signals)
	defer signal.Stop(signals)
	if err := child.Start(); err != nil {
		return 0, err
	}
	go func() {
		for s := range signals {
			// A terminal sends Ctrl-C to the command itself, and a second would kill many.
			if s != os.Interrupt || !isTerminal(os.Stdin) && !isTerminal(os.Stderr) {
				_ = child.Process.Signal(s) // it fails only if the command has ended
			}
		}
	}()
	err := child.Wait()
	if _, ended := errors.AsType[*exec.ExitError](err); err != nil && !ended {
		return 0, err
	}
	if status, ok := child.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return child.ProcessState.ExitCode(), nil
}
