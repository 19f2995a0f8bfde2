package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/internal/command/cli"
	"github.com/agentfsm/agentfsm/internal/testkit/devserver"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/temporal"
)

// TestMain lets the test binary stand in for both commands.
func TestMain(m *testing.M) {
	switch os.Getenv("AGENTFSM_TEST_AS") {
	case "agentfsm-temporal":
		main()
	case "agentfsm":
		os.Exit(cli.Main())
	}
	defer devserver.Stop()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%.3000s", want, got)
	}
}

// site is a folder, a state folder and a task queue of one test's own.
type site struct {
	temporal.Client
	t            *testing.T
	ctx          context.Context
	dir, address string
	env          []string
}

func offline(t *testing.T) *site {
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
	t.Cleanup(cancel)
	port, err := devserver.FreePort()
	must(t, err)
	home := t.TempDir()
	return &site{
		Client: temporal.Client{TaskQueue: runid.New()}, t: t, ctx: ctx, dir: t.TempDir(), address: "127.0.0.1:" + port,
		env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "XDG_STATE_HOME=" + home, "TEMPORAL_CONFIG_FILE=" + filepath.Join(home, "none")},
	}
}

func online(t *testing.T) *site {
	if runtime.GOOS == "windows" {
		t.Skip("it needs sh and signals")
	}
	address := devserver.Temporal(t)
	t.Parallel()
	s := offline(t)
	c, err := client.DialContext(s.ctx, client.Options{HostPort: address, Identity: "test", Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	must(t, err)
	t.Cleanup(c.Close)
	s.Temporal, s.address = c, address
	return s
}

func (s *site) write(name, content string) {
	must(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
}

func (s *site) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(data)
}

func (s *site) until(what string, done func() bool) {
	s.t.Helper()
	for !done() {
		if s.ctx.Err() != nil {
			s.t.Fatal("gave up waiting for", what)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

type process struct {
	*exec.Cmd
	s      *site
	stdout bytes.Buffer
	log    string
}

func (s *site) spawn(as string, args ...string) *process {
	self, err := os.Executable()
	must(s.t, err)
	if as != "agentfsm" {
		args = append(args, "--address", s.address, "--task-queue", s.TaskQueue)
	}
	log, err := os.CreateTemp(s.t.TempDir(), "stderr")
	must(s.t, err)
	p := &process{Cmd: devserver.Command(self, args...), s: s, log: log.Name()}
	p.Dir, p.Env, p.Stdout, p.Stderr = s.dir, append([]string{"AGENTFSM_TEST_AS=" + as}, s.env...), &p.stdout, log
	must(s.t, errors.Join(p.Start(), log.Close()))
	context.AfterFunc(s.ctx, func() { _ = p.Process.Kill() })
	s.t.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

func (p *process) stderr() string {
	data, _ := os.ReadFile(p.log)
	return string(data)
}

func (p *process) exits(code int) *process {
	p.s.t.Helper()
	if _ = p.Wait(); p.ProcessState.ExitCode() != code {
		p.s.t.Fatalf("%q: got %v, want exit code %d\n%s%s", p.Args[1:], p.ProcessState, code, &p.stdout, p.stderr())
	}
	return p
}

func (p *process) result() (r fsm.Result) {
	must(p.s.t, json.Unmarshal(p.stdout.Bytes(), &r))
	return r
}

func (s *site) do(code int, args ...string) *process {
	s.t.Helper()
	return s.spawn("agentfsm-temporal", args...).exits(code)
}

func (s *site) worker(args ...string) *process {
	p := s.spawn("agentfsm-temporal", append([]string{"worker", "--set", "nudge.on_finish=false"}, args...)...)
	s.until("the worker", func() bool {
		if strings.Contains(p.stderr(), "agentfsm-temporal:") {
			s.t.Fatal(p.stderr())
		}
		return strings.Contains(p.stderr(), "serving")
	})
	return p
}

// model returns the flags for a model that lives in the test.
func (s *site) model(model llm.ModelFunc) []string {
	server := llmtest.NewServer(model)
	s.t.Cleanup(server.Close)
	return []string{"--model", "openai:test", "--base-url", server.URL + "/v1"}
}

// exported returns a run's records, from an export that verifies.
func (s *site) exported(id string) []fsm.Record {
	s.t.Helper()
	name := runid.New() + ".jsonl"
	s.do(0, "export", id, "-o", name)
	s.spawn("agentfsm", "replay", "--verify", name).exits(0)
	records, _, err := journal.Read(strings.NewReader(s.read(name)))
	must(s.t, err)
	return records
}

func kinds(records []fsm.Record) string {
	var all []string
	for _, rec := range records {
		all = append(all, string(rec.Kind))
	}
	return "<" + strings.Join(all, " ") + ">"
}
