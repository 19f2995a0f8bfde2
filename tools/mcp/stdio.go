package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os/exec"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// stdio is a transport to a child process. The SDK's own gives up at the first
// line of output that is no message, such as a banner, which many servers print
// because the clients that they were tried with skip it.
type stdio struct{ cmd *exec.Cmd }

func (s stdio) Connect(ctx context.Context) (sdk.Connection, error) {
	stdout, err := s.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	stdin, err := s.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, sdk.DefaultMaxLineLength)
	transport := sdk.IOTransport{Reader: io.NopCloser(&messages{lines: lines, log: s.cmd.Stderr}), Writer: input{stdin, s.cmd}}
	conn, err := transport.Connect(ctx)
	return pipe{conn}, err
}

// pipe notes whether a call reached the server's input. A line that was written
// only in part is no call.
type pipe struct{ sdk.Connection }

func (p pipe) Write(ctx context.Context, message jsonrpc.Message) error {
	delivery := deliveryOf(ctx)
	before := delivery.fate()
	delivery.set(delivered)
	err := p.Connection.Write(ctx, message)
	if err != nil {
		delivery.set(before)
	}
	return err
}

// messages reads the lines that are JSON-RPC, and writes the others to log.
type messages struct {
	lines *bufio.Scanner
	log   io.Writer
	rest  bytes.Buffer
}

func (m *messages) Read(p []byte) (int, error) {
	for m.rest.Len() == 0 {
		if !m.lines.Scan() {
			return 0, cmp.Or(m.lines.Err(), io.EOF)
		}
		line, to := bytes.TrimSpace(bytes.TrimPrefix(m.lines.Bytes(), []byte("\ufeff"))), m.log
		if isMessage(line) {
			to = &m.rest
		}
		// Both are buffers in memory.
		_, _ = to.Write(line)
		_, _ = io.WriteString(to, "\n")
	}
	return m.rest.Read(p)
}

// isMessage tells a message from a log line that quotes one. A message that is
// not valid JSON counts, so that its call fails now rather than at its timeout.
func isMessage(line []byte) bool {
	batch := bytes.HasPrefix(line, []byte("[{"))
	if !batch && !bytes.HasPrefix(line, []byte("{")) || !bytes.Contains(line, []byte(`"jsonrpc"`)) {
		return false
	}
	var top struct {
		Version string `json:"jsonrpc"`
	}
	return batch || json.Unmarshal(line, &top) != nil || top.Version != ""
}

// input is a server's standard input. Closing it ends the server.
type input struct {
	io.WriteCloser
	cmd *exec.Cmd
}

func (in input) Close() error {
	// Each of these fails only if it is not needed, or the next one makes up for it.
	_ = in.WriteCloser.Close()
	defer time.AfterFunc(grace, func() { _ = in.cmd.Process.Signal(syscall.SIGTERM) }).Stop()
	defer time.AfterFunc(2*grace, func() { _ = in.cmd.Cancel() }).Stop()
	return in.cmd.Wait()
}
