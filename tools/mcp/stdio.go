package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentfsm/agentfsm/internal/base/proc"
)

// stdio is a transport to a child process, which is killed when life ends. The SDK's
// own gives up at the first line of output that is no message, such as a banner, which
// many servers print because the clients that they were tried with skip it.
type stdio struct {
	life   context.Context
	server Server
	log    io.Writer
}

func (s stdio) Connect(ctx context.Context) (sdk.Connection, error) {
	cmd := proc.Command(s.life, s.server.Command, s.server.Args...)
	proc.SetDir(cmd, s.server.Cwd)
	cmd.Stderr = s.log
	for name, value := range s.server.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	stdout, outErr := cmd.StdoutPipe()
	stdin, inErr := cmd.StdinPipe()
	if err := errors.Join(outErr, inErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	messages, w := io.Pipe()
	go func() { w.CloseWithError(sortLines(stdout, w, s.log)) }()
	conn, err := (&sdk.IOTransport{Reader: messages, Writer: input{stdin, cmd}}).Connect(ctx)
	return pipe{conn}, err
}

// sortLines passes on the lines that are JSON-RPC, and writes the others to log.
func sortLines(output io.Reader, messages, log io.Writer) error {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, sdk.DefaultMaxLineLength)
	for lines.Scan() {
		line, to := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))), log
		if isMessage(line) {
			to = messages
		}
		_, _ = fmt.Fprintf(to, "%s\n", line) // This fails only once the connection is closed.
	}
	return lines.Err()
}

// isMessage tells a message from a log line that quotes one. A message that is
// not valid JSON counts, so that its call fails now rather than at its timeout.
func isMessage(line []byte) bool {
	batch := bytes.HasPrefix(line, []byte("[{"))
	if !batch && !bytes.HasPrefix(line, []byte("{")) || !bytes.Contains(line, []byte(`"jsonrpc"`)) {
		return false
	}
	var top struct{ JSONRPC string }
	return json.Unmarshal(line, &top) != nil || top.JSONRPC != ""
}

// pipe notes whether a call reached the server's input. A line that was written
// only in part is no call.
type pipe struct{ sdk.Connection }

func (p pipe) Write(ctx context.Context, message jsonrpc.Message) error {
	before := fateIn(ctx).Swap(delivered)
	err := p.Connection.Write(ctx, message)
	if err != nil {
		fateIn(ctx).Store(before)
	}
	return err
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
	_ = in.cmd.Wait()   // How a server ends when it is told to is its own affair.
	_ = in.cmd.Cancel() // A launcher such as npx can end and leave the real server behind.
	return nil
}
