package runs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/agentfsm/agentfsm/internal/base/filelock"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

// InFolder returns the [Families] of the journals in a folder. A file or folder that
// cannot be read is among them, as [Unreadable].
func InFolder(ctx context.Context, folder string) ([]*Run, error) {
	paths, closed := journalsIn(folder)
	all := make([]*Run, len(paths))
	var readers sync.WaitGroup
	width := runtime.GOMAXPROCS(0)
	for first := range width {
		readers.Go(func() {
			for i := first; i < len(paths) && ctx.Err() == nil; i += width {
				all[i] = skimFile(paths[i])
			}
		})
	}
	readers.Wait()
	all = slices.DeleteFunc(all, func(r *Run) bool { return r == nil })
	return Families(append(all, closed...)), ctx.Err()
}

func journalsIn(folder string) (paths []string, closed []*Run) {
	// The separator makes the walk enter a folder that is a link. No error stops it.
	_ = filepath.WalkDir(folder+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist): // it has just been removed
		case err != nil:
			closed = append(closed, unreadableFile(path, err))
		case entry.IsDir() && journalfile.IsSideFolder(entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular() && strings.HasSuffix(path, ".jsonl"):
			paths = append(paths, path)
		}
		return nil
	})
	return paths, closed
}

// skimFile returns nil for a file that has gone, or has no record yet.
func skimFile(path string) *Run {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return unreadableFile(path, err)
	}
	defer func() { _ = file.Close() }() // nothing was written
	info, err := file.Stat()
	if err != nil {
		return unreadableFile(path, err)
	}
	run := Skim(idOf(path), io.NewSectionReader(file, 0, info.Size()))
	if run != nil {
		run.Journal = path
		run.Updated = info.ModTime()
		run.Owned = filelock.HeldOpen(file)
	}
	return run
}

func unreadableFile(path string, err error) *Run {
	return &Run{ID: idOf(path), Journal: path, Status: Unreadable, Problem: errors.Unwrap(err).Error()}
}

// idOf returns the id that a file is named after.
func idOf(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), ".jsonl")
	if id, err := url.QueryUnescape(name); err == nil {
		return id
	}
	return name
}
