package transcript

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

// File is a file that [Walk] came to.
type File struct {
	Path string
	// Named is true if the file was among the paths, and false if it was found in
	// a folder.
	Named bool
}

// Walk yields the files among paths, in the order given, and all files beneath the
// folders among them, in order of name. It opens none of them. The path "-" is
// yielded as it is.
//
// Links are followed, and no folder is entered twice. A path that cannot be read
// yields an [*Error], and the walk goes on. What is found in a folder and is no
// regular file (a pipe, socket, device or broken link) yields an error that
// matches [ErrNotTranscript], since opening it could block. Such a file is yielded
// like any other if it was named.
func Walk(paths ...string) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		w := walker{yield: yield, entered: map[string]bool{}}
		for _, path := range paths {
			if !w.visit(File{Path: path, Named: true}) {
				return
			}
		}
	}
}

type walker struct {
	yield   func(File, error) bool
	entered map[string]bool
}

// visit reports whether the walk is to go on, as do folder and fail.
func (w *walker) visit(f File) bool {
	if f.Named && f.Path == "-" {
		return w.yield(f, nil)
	}
	info, err := os.Stat(f.Path)
	switch {
	case err != nil && !f.Named && !errors.Is(err, fs.ErrPermission) && isLink(f.Path):
		return w.fail(f, fmt.Errorf("%w: a broken link", ErrNotTranscript))
	case err != nil:
		return w.fail(f, err)
	case info.IsDir():
		return w.folder(f)
	case !f.Named && !info.Mode().IsRegular():
		return w.fail(f, fmt.Errorf("%w: not a regular file", ErrNotTranscript))
	}
	return w.yield(f, nil)
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

func (w *walker) folder(f File) bool {
	resolved, err := filepath.Abs(f.Path)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return w.fail(f, err)
	}
	if w.entered[resolved] {
		return true
	}
	w.entered[resolved] = true
	entries, err := os.ReadDir(f.Path)
	if err != nil && !w.fail(f, err) {
		return false
	}
	for _, entry := range entries {
		if journalfile.IsSideFolder(entry.Name()) {
			continue
		}
		if !w.visit(File{Path: filepath.Join(f.Path, entry.Name())}) {
			return false
		}
	}
	return true
}

func (w *walker) fail(f File, err error) bool {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the path is named once
	}
	return w.yield(f, &Error{Source: f.Path, Err: err})
}
