package batch_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/replay"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const line = `{"messages":[{"role":"user","content":"Hi."}]}` + "\n"

func write(t *testing.T, path, data string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(data), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func name(run replay.Run) (string, error) {
	return fmt.Sprint(filepath.ToSlash(run.Source), "#", run.Index), nil
}

func collect(ctx context.Context, b *batch.Batch) (got []string) {
	for s, err := range batch.Map(ctx, b, name) {
		if err != nil {
			s, _, _ = strings.Cut(filepath.ToSlash(err.Error()), ":")
			s = "!" + s
		}
		got = append(got, s)
	}
	return got
}

func TestOrder(t *testing.T) {
	t.Chdir(t.TempDir())
	var want []string
	for i := range 40 {
		path, runs := fmt.Sprintf("logs/%02d", i), []int{1200, 1, 30}[i%3]
		write(t, path, strings.Repeat(line, runs))
		for j := range runs {
			want = append(want, fmt.Sprint(path, "#", j))
		}
	}
	if got := collect(t.Context(), &batch.Batch{Paths: []string{"logs"}}); !slices.Equal(got, want) {
		t.Errorf("%d runs of %d came, or out of order", len(got), len(want))
	}
}

func TestSkippedFailedAndRepeated(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "logs/a", line+"{oops}\n"+line)
	write(t, "logs/b", "# Notes")
	write(t, "notes/c", "")
	write(t, "other", "# Notes")
	b := &batch.Batch{Paths: []string{"none", "logs", "notes", "-", "./logs/a", "logs", "-", "other"}, Stdin: strings.NewReader(line)}
	got := fmt.Sprint(collect(t.Context(), b), b.Skipped)
	if want := "[!none logs/a#0 !logs/a logs/a#2 !notes -#0 !other] 2"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestReadAheadIsBounded(t *testing.T) {
	bulky := `{"note":"` + strings.Repeat("x", 100_000) + `",` + line[1:]
	for text, most := range map[string]int64{line: 600, bulky: 30} {
		synctest.Test(t, func(t *testing.T) {
			var worked atomic.Int64
			b := &batch.Batch{Paths: []string{"-"}, Stdin: &endless{text: text}}
			for range batch.Map(t.Context(), b, func(replay.Run) (int64, error) { return worked.Add(1), nil }) {
				synctest.Wait()
				break
			}
			if n := worked.Load(); n < 2 || n > most {
				t.Errorf("%d runs were worked on, want from 2 to %d", n, most)
			}
		})
	}
}

func TestCancel(t *testing.T) {
	stdin, feed := io.Pipe()
	defer func() { _ = feed.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(feed, line) // returns once the reader waits for more
		cancel()
	}()
	if got := fmt.Sprint(collect(ctx, &batch.Batch{Paths: []string{"-"}, Stdin: stdin})); got != "[!context canceled]" {
		t.Error(got)
	}
}
