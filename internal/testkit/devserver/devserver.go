// Package devserver starts Temporal and PostgreSQL for tests, on free loopback
// ports.
package devserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Password is that of the PostgreSQL URL, for tests to look for.
const Password = "pg-s3cret"

// server is started by the first test that needs it, and shared by the rest.
type server struct {
	once    sync.Once
	cmd     *exec.Cmd
	dir     string
	address string
	err     error
}

var temporal, postgres server

// Temporal returns the address of a server, or skips the test.
func Temporal(t *testing.T) string { return temporal.get(t, "temporal", startTemporal) }

// Postgres returns the URL of a database, or skips the test.
func Postgres(t *testing.T) string { return postgres.get(t, "initdb", startPostgres) }

// Stop ends the servers. A later test starts new ones.
func Stop() {
	for _, s := range []*server{&temporal, &postgres} {
		if s.cmd != nil && s.cmd.Process != nil {
			if s.cmd.Process.Signal(os.Interrupt) != nil || s == &temporal {
				_ = s.cmd.Process.Kill() // it holds nothing worth a slow shutdown
			}
			_ = s.cmd.Wait() // which reports the signal
		}
		_ = os.RemoveAll(s.dir)
		*s = server{}
	}
}

func (s *server) get(t *testing.T, program string, start func(s *server, program, port string) error) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("%s is not on PATH; .ci/install-temporal installs it", program)
	}
	s.once.Do(func() {
		var port string
		if port, s.err = FreePort(); s.err != nil {
			return
		}
		if s.dir, s.err = os.MkdirTemp("", "agentfsm-"+program); s.err == nil {
			s.err = start(s, path, port)
		}
	})
	if s.err != nil {
		t.Fatal(s.err)
	}
	return s.address
}

// FreePort returns a loopback port on which nothing listens.
func FreePort() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port), l.Close()
}

func startTemporal(s *server, program, port string) error {
	s.address = "127.0.0.1:" + port
	s.cmd = Command(program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, "--log-level", "error",
		// By default the server looks for new tasks 20 times a second, and a step has four.
		"--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000")
	return s.await(func(ctx context.Context) error {
		return exec.CommandContext(ctx, program, "workflow", "list", "--address", s.address).Run()
	})
}

func startPostgres(s *server, initdb, port string) error {
	s.address = "postgres://agent:" + Password + "@127.0.0.1:" + port + "/postgres?sslmode=disable"
	data, passwords := filepath.Join(s.dir, "data"), filepath.Join(s.dir, "password")
	create := Command(initdb, "-D", data, "-U", "agent", "-A", "scram-sha-256", "--pwfile", passwords, "--no-sync", "--no-locale", "-E", "UTF8")
	s.cmd = Command(filepath.Join(filepath.Dir(initdb), "postgres"), "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "", "-F")
	create.Dir, s.cmd.Dir = s.dir, s.dir
	if err := errors.Join(os.WriteFile(passwords, []byte(Password), 0o644), dropRoot(s.dir, create, s.cmd)); err != nil {
		return err
	}
	if output, err := create.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return s.await(func(ctx context.Context) error {
		conn, err := pgx.Connect(ctx, s.address)
		if err != nil {
			return err
		}
		return conn.Close(ctx)
	})
}

// await starts the server and waits until it is ready.
func (s *server) await(ready func(context.Context) error) error {
	output, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	s.cmd.Stdout, s.cmd.Stderr = output, output
	if err := errors.Join(s.cmd.Start(), output.Close()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	for ctx.Err() == nil {
		if err = ready(ctx); err == nil {
			return nil
		}
		time.Sleep(200 * time.Millisecond)
	}
	said, _ := os.ReadFile(output.Name())
	return fmt.Errorf("%s did not start: %w\n%s", s.cmd.Path, err, said)
}
