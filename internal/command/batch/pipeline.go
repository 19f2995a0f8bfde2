package batch

import (
	"context"
	"iter"
	"path/filepath"

	"golang.org/x/sync/semaphore"

	"github.com/agentfsm/agentfsm/internal/transcript"
	"github.com/agentfsm/agentfsm/replay"
)

// pipeline has one goroutine walk the paths, a few read files, and a few work on
// runs. Files and jobs are queued in order before they are done, so whoever
// drains the queues needs no sorting. All of it ends with ctx.
type pipeline[T any] struct {
	ctx     context.Context
	batch   Batch
	files   chan *file[T]
	unread  chan *file[T]
	pending chan *job[T]
}

// file is a file's jobs or, if endOf is set, marks the end of that path.
type file[T any] struct {
	transcript.File
	jobs    chan *job[T]
	room    *semaphore.Weighted
	undated int
	endOf   string
	repeats bool  // the path led to a file that an earlier one had
	err     error // from the walk
}

type job[T any] struct {
	run    replay.Run
	weight int64 // its share of the file's room
	result T
	err    error
	done   chan struct{}
}

func startPipeline[T any](ctx context.Context, b *Batch, work func(replay.Run) (T, error), width int) *pipeline[T] {
	p := &pipeline[T]{
		ctx: ctx, batch: *b,
		files: make(chan *file[T], filesAhead), unread: make(chan *file[T]), pending: make(chan *job[T], width),
	}
	go p.walk()
	for range width {
		go func() {
			for f := range drain(ctx, p.unread) {
				p.read(f)
			}
		}()
		go func() {
			for j := range drain(ctx, p.pending) {
				j.result, j.err = work(j.run)
				j.run = replay.Run{}
				close(j.done)
			}
		}()
	}
	return p
}

func (p *pipeline[T]) walk() {
	defer close(p.files)
	named := map[string]bool{} // A file that several paths lead to is read once.
	for _, path := range p.batch.Paths {
		repeats := false
		for found, err := range transcript.Walk(path) {
			name, _ := filepath.Abs(found.Path)
			if named[name] && name != "" {
				repeats = true
				continue
			}
			named[name] = true
			f := &file[T]{File: found, err: err, jobs: make(chan *job[T], resultsAhead), room: semaphore.NewWeighted(metaAhead)}
			if !send(p.ctx, p.files, f) || !send(p.ctx, p.unread, f) {
				return
			}
		}
		if path != "" && !send(p.ctx, p.files, &file[T]{endOf: path, repeats: repeats}) {
			return
		}
	}
}

func (p *pipeline[T]) read(f *file[T]) {
	defer close(f.jobs)
	if f.err != nil {
		p.queue(f, replay.Run{}, f.err)
		return
	}
	for run, err := range p.batch.runs(f.Path, &f.undated) {
		if !p.queue(f, run, err) {
			return
		}
	}
}

func (p *pipeline[T]) queue(f *file[T], run replay.Run, err error) bool {
	j := &job[T]{run: run, err: err, done: make(chan struct{})}
	if err != nil {
		close(j.done)
	}
	for key, value := range run.Meta {
		j.weight = min(j.weight+int64(len(key)+len(value)), metaAhead)
	}
	return f.room.Acquire(p.ctx, j.weight) == nil && send(p.ctx, f.jobs, j) && (err != nil || send(p.ctx, p.pending, j))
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
