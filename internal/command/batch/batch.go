// Package batch reads the runs of many files at once, and hands them on in the
// order of the input.
package batch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/transcript"
	"github.com/agentfsm/agentfsm/replay"
)

// Formats returns the name of every format that is read.
func Formats() []string { return append(transcript.Formats(), replay.JournalFormat) }

// Batch is what to read, and how much of it has been read.
type Batch struct {
	Paths  []string // files, folders, and "-" for Stdin
	Stdin  io.Reader
	Format string    // one of [Formats], or "" to detect each file's
	Since  time.Time // if set, it leaves out older runs

	// Files and Skipped count the files passed so far: transcripts, and other files
	// in folders. They change only between the yields of [Map].
	Files, Skipped int
	// Undated counts the runs that record no time, so that Since went by their file's.
	Undated int
	// OnSkip, if set, is told why each of those other files was skipped.
	OnSkip func(error)
}

// How far the readers may run ahead of whoever takes the results. Runs themselves
// are held only while they are read or worked on.
const (
	filesAhead   = 16
	resultsAhead = 24 // in each file
	// maxWidth keeps many cores from holding as many large runs.
	maxWidth = 8
)

// source is a file to read.
type source struct {
	transcript.File
	err     error // of the walk, which leaves nothing to read
	undated int   // the runs in it that record no time
}

// file is a file that is being read. Its results are queued in order before they are
// ready, so whoever takes them needs no sorting.
type file[T any] struct {
	source
	results chan func() (T, error) // each returns the result of one run, once there is one
	// Without results, it marks the end of the files below Path. repeats then says that
	// an earlier path has led to one of them.
	repeats bool
}

// Map yields work's result for each run in b, in the order of the input. It calls
// work from several goroutines.
//
// An error names a path, record or run that gave nothing, and the rest follows it.
// A folder without a transcript is one. If ctx ends, its error is the last yield.
func Map[T any](ctx context.Context, b *Batch, work func(replay.Run) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		files := make(chan *file[T], filesAhead)
		go start(ctx, b, work, files)
		var none T
		before := *b // as it was when the current path began
		for f := range drain(ctx, files) {
			if f.results == nil {
				if b.Files == before.Files && !f.repeats && !yield(none, emptyFolder(f.Path, b.Skipped-before.Skipped)) {
					return
				}
				before = *b
			} else if !f.pass(ctx, b, yield) {
				return
			}
		}
		if ctx.Err() != nil {
			yield(none, ctx.Err())
		}
	}
}

// start walks the paths, and has a few goroutines read the files and a few work on the runs.
func start[T any](ctx context.Context, b *Batch, work func(replay.Run) (T, error), files chan<- *file[T]) {
	defer close(files)
	readers, workers := startPool(ctx), startPool(ctx)
	read := func(f *file[T]) {
		defer close(f.results)
		for run, err := range b.runs(&f.source) {
			result := sync.OnceValues(func() (none T, _ error) {
				if err != nil {
					return none, err
				}
				return work(run)
			})
			if !send(ctx, f.results, result) || !send(ctx, workers, func() { _, _ = result() }) {
				return
			}
		}
	}
	named := map[string]bool{} // A file that several paths lead to is read once.
	for _, path := range b.Paths {
		end := &file[T]{source: source{File: transcript.File{Path: path}}}
		for found, err := range transcript.Walk(path) {
			name, _ := filepath.Abs(found.Path)
			if named[name] && name != "" {
				end.repeats = true
				continue
			}
			named[name] = true
			f := &file[T]{source: source{File: found, err: err}, results: make(chan func() (T, error), resultsAhead)}
			if !send(ctx, files, f) || !send(ctx, readers, func() { read(f) }) {
				return
			}
		}
		if !send(ctx, files, end) {
			return
		}
	}
}

// startPool has a few goroutines run what is sent to it, until ctx ends.
func startPool(ctx context.Context) chan<- func() {
	tasks := make(chan func(), 1)
	for range min(runtime.GOMAXPROCS(0), maxWidth) {
		go func() {
			for task := range drain(ctx, tasks) {
				task()
			}
		}()
	}
	return tasks
}

// pass yields one file's results, and reports whether to go on.
func (f *file[T]) pass(ctx context.Context, b *Batch, yield func(T, error) bool) bool {
	b.Files++
	for wait := range drain(ctx, f.results) {
		if result, err := wait(); !f.Named && errors.Is(err, transcript.ErrNotTranscript) {
			b.Files--
			b.Skipped++
			if b.OnSkip != nil {
				b.OnSkip(err)
			}
		} else if !yield(result, err) {
			return false
		}
	}
	if ctx.Err() == nil { // Else the file may still be read.
		b.Undated += f.undated
	}
	return true
}

func emptyFolder(path string, skipped int) error {
	if skipped == 0 {
		return fmt.Errorf("%s: the folder holds no file", text.Line(path))
	}
	return fmt.Errorf("%s: no transcript was found among its %s; the formats that are read are %s",
		text.Line(path), text.Count(skipped, "file"), strings.Join(Formats(), ", "))
}

// runs reads one file, and leaves out the runs that ended before Since.
func (b *Batch) runs(s *source) iter.Seq2[replay.Run, error] {
	return func(yield func(replay.Run, error) bool) {
		r, written := b.Stdin, time.Now()
		if s.err == nil && (s.Path != "-" || r == nil) {
			file, err := os.Open(s.Path)
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				s.err = &transcript.Error{Source: s.Path, Err: pathErr.Err} // The path is named once.
			} else if info, err := file.Stat(); err == nil {
				written = info.ModTime()
			}
			defer func() { _ = file.Close() }() // nothing was written
			r = file
		}
		if s.err != nil {
			yield(replay.Run{}, s.err)
			return
		}
		for run, err := range replay.Read(r, s.Path, replay.WithFormat(b.Format)) {
			if err == nil && !b.Since.IsZero() && s.endOf(&run, written).Before(b.Since) {
				continue
			}
			if !yield(run, err) {
				return
			}
		}
	}
}

// endOf returns when a run ended or, if it does not say, when its file was written.
func (s *source) endOf(run *replay.Run, written time.Time) time.Time {
	if end := run.Time(); !end.IsZero() {
		return end
	}
	s.undated++
	return written
}

func send[V any](ctx context.Context, to chan<- V, v V) bool {
	select {
	case to <- v:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// drain yields what comes from a channel until it is closed or ctx ends.
func drain[V any](ctx context.Context, from <-chan V) iter.Seq[V] {
	return func(yield func(V) bool) {
		for {
			select {
			case v, ok := <-from:
				if !ok || ctx.Err() != nil || !yield(v) {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}
}
