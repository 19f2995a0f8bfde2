package cli

import (
	"cmp"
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

	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/proc"
	"github.com/agentfsm/agentfsm/internal/driver/perform"
)

func wrapCommand() *cobra.Command {
	var f proxyFlags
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
			return f.run(cmd, func(o proxySetup, store journal.Store) error { return wrap(cmd, o, store, args) })
		},
	}
	f.bind(cmd)
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func wrap(cmd *cobra.Command, o proxySetup, store journal.Store, args []string) error {
	o.Dir = cmp.Or(o.Dir, ".") // the command starts here too
	summary := &wrapSummary{watch: o.Watch, store: store}
	summary.listen(&o.Options)
	env, stop, err := startProxies(o)
	if err != nil {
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
		summary.failed = failedChecks(o)
	}
	summary.print(cmd)
	if !o.Watch && (len(summary.halts) > 0 || code == 0 && len(summary.failed) > 0) {
		code = ExitFailed
	}
	if code != 0 {
		return &Failure{Code: code}
	}
	return nil
}

// failedChecks runs the checks for the last time. An agent can end without an answer
// that the proxy could check, or spoil its work after one.
func failedChecks(o proxySetup) []guards.Check {
	ctx, stop := untilSignal() // the command may have outlived an earlier signal
	defer stop()
	var failed []guards.Check
	for _, command := range o.Checks {
		if check := perform.Check(ctx, command, proc.Check(o.Dir, command), ""); !check.Passed {
			failed = append(failed, check)
		}
	}
	return failed
}

// startProxies starts one for each server, and returns the variables that lead to them.
func startProxies(o proxySetup) (env []string, stop func(), err error) {
	servers := map[string]*proxyServer{}
	var serving sync.WaitGroup
	stop = func() {
		for _, s := range servers {
			s.stop()
		}
		serving.Wait()
	}
	urls := baseURLs(os.Getenv)
	// A bad URL is named by a variable that the user has set, and not by one that falls back on it.
	for _, variable := range slices.SortedFunc(maps.Keys(urls), setFirst) {
		var path string
		o.Upstream, path = cutPath(urls[variable])
		if servers[o.Upstream] == nil {
			s, err := listenProxy(o, "127.0.0.1:0")
			if err != nil {
				stop()
				return nil, nil, fmt.Errorf("$%s: %w", variable, err)
			}
			servers[o.Upstream] = s
			serving.Go(func() {
				if err := s.serve(); err != nil {
					o.OnWarning(err)
				}
			})
		}
		env = append(env, variable+"="+servers[o.Upstream].url+path)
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
