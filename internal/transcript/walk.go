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
		entered := map[string]bool{}
		for _, path := range paths {
			if !walk(File{Path: path, Named: true}, entered, yield) {
				return
			}
		}
	}
}

// walk reports whether the walk is to go on.
func walk(f File, entered map[string]bool, yield func(File, error) bool) bool {
	var entries []fs.DirEntry
	info, err := os.Stat(f.Path)
	switch {
	case f.Named && f.Path == "-", err == nil && !info.IsDir() && (f.Named || info.Mode().IsRegular()):
		return yield(f, nil)
	case err == nil && info.IsDir():
		entries, err = enterFolder(f.Path, entered)
	case err == nil:
		err = fmt.Errorf("%w: not a regular file", ErrNotTranscript)
	case !f.Named && !errors.Is(err, fs.ErrPermission) && isLink(f.Path):
		err = fmt.Errorf("%w: a broken link", ErrNotTranscript)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the path is named once
	}
	goOn := err == nil || yield(f, &Error{Source: f.Path, Err: err})
	for _, entry := range entries {
		if goOn && !journalfile.IsSideFolder(entry.Name()) {
			goOn = walk(File{Path: filepath.Join(f.Path, entry.Name())}, entered, yield)
		}
	}
	return goOn
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// enterFolder returns a folder's entries, unless it has been entered by another path.
func enterFolder(path string, entered map[string]bool) ([]fs.DirEntry, error) {
	resolved, err := filepath.Abs(path)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil || entered[resolved] {
		return nil, err
	}
	entered[resolved] = true
	return os.ReadDir(path)
}
