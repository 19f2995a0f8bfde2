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
	"runtime"
	"strings"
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

// keeps reports whether a run went on until Since, or later.
func (b *Batch) keeps(run *replay.Run, written time.Time, undated *int) bool {
	if b.Since.IsZero() {
		return true
	}
	last := run.Time()
	if last.IsZero() {
		*undated++
		last = written
	}
	return !last.Before(b.Since)
}

// How far the readers may run ahead of whoever takes the results. Runs themselves
// are held only while they are read or worked on.
const (
	filesAhead   = 16
	resultsAhead = 512     // in each file
	metaAhead    = 2 << 20 // bytes in each file; meta is the one large part of a report
	// maxWidth keeps many cores from holding as many large runs.
	maxWidth = 8
)

// Map yields work's result for each run in b, in the order of the input. It calls
// work from several goroutines.
//
// An error names a path, record or run that gave nothing, and the rest follows it.
// A folder without a transcript is one. If ctx ends, its error is the last yield.
func Map[T any](ctx context.Context, b *Batch, work func(replay.Run) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		inner, stop := context.WithCancel(ctx)
		defer stop()
		p := startPipeline(inner, b, work, min(runtime.GOMAXPROCS(0), maxWidth))
		var none T
		before := *b // as it was when the current path began
		for f := range drain(inner, p.files) {
			if f.endOf == "" {
				if !pass(inner, b, f, yield) {
					return
				}
				continue
			}
			if b.Files == before.Files && !f.repeats && !yield(none, emptyFolder(f.endOf, b.Skipped-before.Skipped)) {
				return
			}
			before = *b
		}
		if ctx.Err() != nil {
			yield(none, ctx.Err())
		}
	}
}

// pass yields one file's results, and reports whether to go on.
func pass[T any](ctx context.Context, b *Batch, f *file[T], yield func(T, error) bool) bool {
	b.Files++
	for j := range drain(ctx, f.jobs) {
		select {
		case <-j.done:
		case <-ctx.Done():
			return true
		}
		f.room.Release(j.weight)
		if !f.Named && errors.Is(j.err, transcript.ErrNotTranscript) {
			b.Files--
			b.Skipped++
			if b.OnSkip != nil {
				b.OnSkip(j.err)
			}
		} else if !yield(j.result, j.err) {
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

// runs reads one file.
func (b *Batch) runs(path string, undated *int) iter.Seq2[replay.Run, error] {
	return func(yield func(replay.Run, error) bool) {
		r, written := b.Stdin, time.Now()
		if path != "-" || r == nil {
			file, err := os.Open(path)
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				err = pathErr.Err // the path is named once
			}
			if err != nil {
				yield(replay.Run{}, &transcript.Error{Source: path, Err: err})
				return
			}
			defer func() { _ = file.Close() }() // nothing was written
			r = file
			if info, err := file.Stat(); err == nil {
				written = info.ModTime()
			}
		}
		for run, err := range replay.Read(r, path, replay.WithFormat(b.Format)) {
			if (err != nil || b.keeps(&run, written, undated)) && !yield(run, err) {
				return
			}
		}
	}
}
