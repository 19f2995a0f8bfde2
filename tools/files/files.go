// Package files gives an agent read_file, create_file, edit_file, append_file,
// grep and list_files, confined to one folder.
//
// No write goes through on a stale view. A registry holds the SHA-256 of each
// file as the run last saw it, and an edit or append is refused if the file has
// changed since. A refused edit shows the places that it would change, and can
// be made again in the next reply. The registry is kept in the run's notes, so
// it belongs to one run and comes back when that run is resumed. Locks are
// shared by all runs. The idea is from Datadog's ddev.
package files

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/registry"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
)

// Read as [Options.Writable] lets a run change the files that it has read, too.
const Read = registry.Read

// Options configures [New]. The zero value is the safest.
type Options struct {
	// Writable says which existing files a run may edit or append to: only those that it
	// created, which is "created" or unset, or [Read].
	Writable string
	// Protect adds globs of files and folders that the tools neither read, write,
	// search nor list, in any letter case. They are spelt as those of Allow are.
	Protect []string
	// Allow lifts the protection of credentials, .git and Protect where one of
	// these globs matches. A glob without a slash is compared with the
	// protected name (".env.example"), and one with a slash with the path from
	// the root ("testdata/**/*.pem").
	Allow []string
	// Frozen names files that may be read but not changed, such as the scripts
	// that judge the work, unless a glob of Allow matches them. A relative path
	// starts at the root.
	Frozen []string
}

func rechecks(s *tools.Spec) { s.Rechecks = true }

// New returns the six file tools, confined to dir. They hold nothing open, and
// serve any number of runs at once.
func New(dir string, opts Options) ([]tools.Tool, error) {
	f, err := newFolder(dir, opts)
	if err != nil {
		return nil, err
	}
	writeRule := " It works only on files that you made with create_file."
	if f.writable == Read {
		writeRule = " Read the file with read_file first, unless you created it."
	}
	return []tools.Tool{
		define(f, "read_file", "read", readDescription, (*call).read, tools.ReadOnly()),
		define(f, "create_file", "create", createDescription, (*call).create, rechecks),
		define(f, "edit_file", "edit", editDescription+writeRule, (*call).edit, rechecks),
		define(f, "append_file", "append to", appendDescription+writeRule, (*call).append, rechecks),
		define(f, "grep", "search", grepDescription, (*call).grep, tools.ReadOnly()),
		define(f, "list_files", "list", listDescription, (*call).list, tools.ReadOnly()),
	}, nil
}

// folder is what the tools of one [New] share. It never changes.
type folder struct {
	dir      string // absolute, without symlinks
	given    string // absolute
	writable string
	allow    globs
	protect  globs // in lower case
	frozen   []string
}

func newFolder(dir string, opts Options) (f folder, err error) {
	f = folder{writable: cmp.Or(opts.Writable, registry.Created), frozen: slices.Clone(opts.Frozen)}
	if f.writable != registry.Created && f.writable != Read {
		return folder{}, fmt.Errorf("files.writable is %q: it must be %q or %q", f.writable, registry.Created, Read)
	}
	if f.given, err = filepath.Abs(dir); err == nil {
		// The dot makes anything but a folder fail, before it is opened.
		f.dir, err = filepath.EvalSymlinks(f.given + string(filepath.Separator) + ".")
	}
	if err != nil {
		return folder{}, fmt.Errorf("cannot use %q as the working folder: %w", dir, cause(err))
	}
	if f.allow, err = parseGlobs("files.allow", opts.Allow, f.dir, f.given); err != nil {
		return folder{}, err
	}
	f.protect, err = parseGlobs("files.protect", opts.Protect, f.dir, f.given)
	for i, glob := range f.protect {
		f.protect[i] = strings.ToLower(glob)
	}
	return f, err
}

// call is one invocation at work in a folder. Its paths are relative to root,
// with forward slashes.
type call struct {
	folder
	root        *os.Root
	inv         tools.Invocation
	asked       string            // the path as the model wrote it, once the call has come to that
	notes       map[string]string // changes to the registry
	attachments []llm.Attachment
}

// define makes a tool whose errors about a path begin with "cannot VERB PATH".
func define[In any](f folder, name, verb, description string, do func(*call, context.Context, In) (string, error), opts ...tools.Option) tools.Tool {
	return tools.New(name, description, func(ctx context.Context, in In) (tools.Output, error) {
		root, err := os.OpenRoot(f.dir)
		if err != nil {
			return tools.Output{}, fmt.Errorf("cannot open the working folder: %w", cause(err))
		}
		defer func() { _ = root.Close() }()
		c := call{folder: f, root: root, inv: tools.InvocationFrom(ctx)}
		result, err := do(&c, ctx, in)
		if err != nil && c.asked != "" {
			err = fmt.Errorf("cannot %s %q: %w", verb, c.asked, c.withAdvice(ctx, err))
		}
		return tools.Output{Text: result, Attachments: c.attachments, Notes: c.notes}, err
	}, append(opts, func(s *tools.Spec) { s.Folder = f.given })...)
}
