package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/viewer"
)

type viewFlags struct {
	ConfigFlags
	export
	addr string
}

func viewCommand() *cobra.Command {
	var f viewFlags
	cmd := &cobra.Command{
		Use:   "view [PATH...]",
		Short: "Step through runs in a browser, and try other policies on them",
		Long: `Serve a page on loopback that lists the runs in transcripts and journals (files,
folders, ids, "last" or -; by default, your state folder), follows them as they are
written, steps through each beside the diagram, and replays them under a policy that
you change in a form. It prints the page's URL and serves until Ctrl-C.

With -o, write the list and the runs as one self-contained file instead. The file
holds every prompt, reply and result: read it before you share it.`,
		Example: `  agentfsm view
  agentfsm view last
  agentfsm view transcripts/ -o report.html`,
		RunE: f.run,
	}
	f.Bind(cmd)
	f.bindGood(cmd)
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
	policy, err := f.loadPolicy(&f.ConfigFlags)
	if err != nil {
		return err
	}
	paths, err = locateAll(cmd.Context(), paths)
	if err != nil {
		return err
	}
	v, err := viewer.Open(cmd.Context(), paths, cmd.InOrStdin(), policy)
	if err != nil {
		return err
	}
	v.Good = f.good
	metas, sources, problems := v.Contents()
	for _, meta := range metas {
		f.see(meta)
	}
	for _, problem := range problems {
		f.fault(problem)
	}
	exports := cmd.Flags().Changed("output")
	empty := emptyFolders(paths, sources)
	if exports {
		for _, folder := range empty {
			f.fault(folder + ": the folder holds no transcript")
		}
	}
	// A served page waits for the runs that an empty folder is yet to get.
	if len(empty) == 0 || f.runs+f.faults > 0 {
		if err := f.conclude(); err != nil {
			return err
		}
	}
	if exports {
		f.sources = slices.Concat(sources, paths)
		return f.write(func(w io.Writer) error { return v.WriteFile(cmd.Context(), w) })
	}
	return serveView(cmd, v, addr, f.runs)
}

// emptyFolders returns the folders among paths that hold none of the sources.
func emptyFolders(paths, sources []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.IsDir() || slices.ContainsFunc(sources, func(source string) bool {
			below, err := filepath.Rel(path, source)
			return err == nil && filepath.IsLocal(below)
		})
	})
}

func serveView(cmd *cobra.Command, v *viewer.Viewer, addr string, runs int) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return withHint(err, "leave out --addr to take a free port")
	}
	handler, path := viewer.Private(v.Handler())
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(cmd.Context(), func() { _ = server.Close() })() // it holds nothing to lose
	fmt.Fprintf(cmd.OutOrStdout(), "http://%s%s\n", listener.Addr(), path)
	fmt.Fprintf(cmd.ErrOrStderr(), "Showing %s, and following what is written. Ctrl-C stops.\n", text.Count(runs, "run"))
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return cmd.Context().Err()
}
