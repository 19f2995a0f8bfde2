package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/viewer"
	"github.com/agentfsm/agentfsm/replay"
)

func init() { commands = append(commands, viewCommand) }

type viewFlags struct {
	ConfigFlags
	addr, output string
}

func viewCommand() *cobra.Command {
	var f viewFlags
	cmd := &cobra.Command{
		Use:   "view [PATH...]",
		Short: "Step through runs in a browser, and try other policies on them",
		Long: `Serve a page on loopback that lists the runs in transcripts and journals (files,
folders or -), steps through each beside the diagram, and replays them under a
policy that you change in a form. It prints the page's URL and serves until Ctrl-C.

With -o, write the list and the runs as one self-contained file instead. The file
holds every prompt, reply and result: read it before you share it.`,
		Example: `  agentfsm view run.jsonl
  agentfsm view transcripts/ -o report.html`,
		RunE: f.run,
	}
	f.Bind(cmd)
	cmd.Flags().StringVar(&f.addr, "addr", "0", "the `port`, or a loopback HOST:PORT; 0 takes a free one")
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "write one self-contained HTML `file`, and serve nothing")
	cmd.MarkFlagsMutuallyExclusive("addr", "output")
	return cmd
}

func (f *viewFlags) run(cmd *cobra.Command, paths []string) error {
	addr, err := viewer.LoopbackAddress(f.addr)
	if err != nil {
		return fmt.Errorf("--addr: %w", err)
	}
	c, err := f.Load(cmd)
	if err != nil {
		return err
	}
	paths, err = locateAll(cmd.Context(), paths)
	if err != nil {
		return err
	}
	v := &viewer.Viewer{Policy: c.Policy}
	in, err := gatherRuns(cmd, paths, func(run replay.Run) (replay.Run, error) {
		_, err := run.Replay(c.Policy)
		return run, err
	}, func(run replay.Run) { v.Runs = append(v.Runs, run) })
	if err != nil {
		return err
	}
	v.Problems = in.problems
	if cmd.Flags().Changed("output") {
		return writeView(cmd, f.output, in, func(w io.Writer) error { return v.WriteFile(cmd.Context(), w) }, f.Path(), c.Policy.Nudge.RulesFile)
	}
	return serveView(cmd, v, addr)
}

func serveView(cmd *cobra.Command, v *viewer.Viewer, addr string) error {
	handler, err := v.Handler(cmd.Context())
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return &Failure{Code: ExitUsage, Err: err, Hint: "leave out --addr to take a free port"}
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(cmd.Context(), func() { _ = server.Close() })() // it holds nothing to lose
	fmt.Fprintf(cmd.OutOrStdout(), "http://%s/\n", listener.Addr())
	fmt.Fprintf(cmd.ErrOrStderr(), "Showing %s. Ctrl-C stops.\n", text.Count(len(v.Runs), "run"))
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return cmd.Context().Err()
}
