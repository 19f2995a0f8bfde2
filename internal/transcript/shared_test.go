package transcript_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfsm/agentfsm/internal/testkit/shareddata"
	"github.com/agentfsm/agentfsm/internal/transcript"
)

// recordings returns the files beneath a folder by their paths in it.
func recordings(tb testing.TB, root string) map[string][]byte {
	tb.Helper()
	files := map[string][]byte{}
	for f, err := range transcript.Walk(root) {
		if err != nil {
			tb.Fatal(err)
		}
		name, _ := filepath.Rel(root, f.Path)
		if files[filepath.ToSlash(name)], err = os.ReadFile(f.Path); err != nil {
			tb.Fatal(err)
		}
	}
	return files
}

func TestPublicRecordings(t *testing.T) {
	table, err := os.ReadFile(shareddata.Path(t, "transcripts-expected.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for name, data := range recordings(t, shareddata.Path(t, "transcripts")) {
		for run, err := range transcript.Read(bytes.NewReader(data), name, "") {
			if err != nil {
				t.Error(err)
				continue
			}
			wellFormed(t, run)
			steps, calls := run.Counts()
			got[fmt.Sprint(name, " ", run.Index)] = fmt.Sprint(run.Format, " ", steps, calls)
			for _, w := range run.Warnings {
				t.Logf("%s %d: %v", name, run.Index, w)
			}
		}
	}
	rows := strings.Split(strings.TrimSpace(string(table)), "\n")[1:]
	for _, row := range rows {
		f := strings.Fields(row)
		format, _, _ := strings.Cut(f[0], "/")
		if key, want := f[0]+" "+f[1], format+" "+f[3]+" "+f[4]; got[key] != want {
			t.Errorf("%s: format, steps and calls are %q, want %q", key, got[key], want)
		}
	}
	if len(got) != len(rows) {
		t.Errorf("read %d runs, want %d", len(got), len(rows))
	}
}

func TestPublicRecordingsOfFurtherFormats(t *testing.T) {
	files := recordings(t, shareddata.Path(t, "transcripts-more"))
	want := strings.Split(strings.TrimRight(string(files["expected.tsv"]), "\n"), "\n")[1:]
	var got []string
	for name, data := range files {
		folder, _, inFolder := strings.Cut(name, "/")
		if !inFolder {
			continue
		}
		for run, err := range transcript.Read(bytes.NewReader(data), name, "") {
			if err != nil || run.Format != strings.TrimSuffix(folder, "-cli") || len(run.Warnings) > 0 {
				t.Errorf("%s was read as %q: %v %v", name, run.Format, run.Warnings, err)
			}
			wellFormed(t, run)
			tools := map[string]bool{}
			for _, turn := range run.Turns {
				for _, call := range turn.Reply.Calls {
					tools[call.Name] = true
				}
			}
			steps, calls := run.Counts()
			got = append(got, fmt.Sprintf("%s\t%d\t%d\t%d\t%s", name, run.Index, steps, calls, strings.Join(slices.Sorted(maps.Keys(tools)), ",")))
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkRead(b *testing.B) {
	folders, err := os.ReadDir(shareddata.Path(b, "transcripts"))
	if err != nil {
		b.Fatal(err)
	}
	for _, folder := range folders {
		format := folder.Name()
		b.Run(format, func(b *testing.B) {
			files := recordings(b, shareddata.Path(b, "transcripts", format))
			size := 0
			for _, data := range files {
				size += len(data)
			}
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				for name, data := range files {
					for _, err := range transcript.Read(bytes.NewReader(data), name, "") {
						if err != nil {
							b.Fatal(err)
						}
					}
				}
			}
		})
	}
}
