package files

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

func TestRead(t *testing.T) {
	r := among(t, map[string]string{"a": "one\n\nthree\nfour", "empty": "", "colour": "\x1b[1mbold\x1b[0m\f\r50%\n"})
	r.gives("read_file", at("a"), "1\tone\n2\t\n3\tthree\n4\tfour")
	r.gives("read_file", args{"path": "a", "offset": 1, "limit": 2},
		"2\t\n3\tthree\n[Lines 2-3 of 4. For the next page, call read_file with offset=3.]")
	r.gives("read_file", args{"path": "a", "offset": 3, "limit": 1}, "4\tfour")
	r.gives("read_file", at("empty"), "[The file is empty.]")
	r.gives("read_file", at("colour"), "1\t\x1b[1mbold\x1b[0m\f\r50%")
	r.fails("read_file", args{"path": "a", "offset": 4}, "it has 4 lines")
	r.fails("read_file", args{"path": "a", "offset": -1}, "negative")
	r.fails("read_file", args{"path": "a", "limit": -1}, "negative")
}

func TestBinaryFilesAreRefused(t *testing.T) {
	for _, content := range []string{
		"PK\x03\x04\x14\x00\x00\x00", "\x00\x01\x02\xff", "a\x00b\x00", "text\nthen\x00",
		"\xff\xfe\x00\x00a\x00\x00\x00", "\x0a\x00\x01\x00\x41\x00\x42\x00",
	} {
		r := among(t, map[string]string{"a": content})
		r.fails("read_file", at("a"), "binary")
		r.fails("append_file", with("a", "x"), "binary")
		r.fails("grep", args{"pattern": ".", "path": "a"}, "binary")
		r.gives("grep", args{"pattern": "."}, "[No matches.]\n[Skipped 1 binary file: a]")
	}
}

func TestFollowingThePagesGivesTheWholeFile(t *testing.T) {
	var lines, want []string
	for i := range 6000 {
		lines = append(lines, strings.Repeat("я😀", i*i%97*(i/3000)))
		want = append(want, fmt.Sprintf("%d\t%s", i+1, lines[i]))
	}
	hint := regexp.MustCompile(`\n\[Lines .* offset=(\d+)\.\]$`)
	content := strings.Join(lines, "\r\n") + "\r\n"
	for _, saved := range []string{content, "\xff\xfe" + utf16LE(content)} {
		r := among(t, map[string]string{"a": saved})
		var pages []string
		for offset, more := 0, true; more; {
			out := r.ok("read_file", args{"path": "a", "offset": offset})
			if n := utf8.RuneCountInString(out); n > text.MaxResult {
				t.Fatalf("a page has %d characters", n)
			}
			m := hint.FindStringSubmatch(out)
			if more = m != nil; more {
				offset, _ = strconv.Atoi(m[1])
			}
			pages = append(pages, hint.ReplaceAllString(out, ""))
		}
		if strings.Join(pages, "\n") != strings.Join(want, "\n") {
			t.Errorf("%d pages do not add up to the file", len(pages))
		}
	}
}

func TestVeryLongLine(t *testing.T) {
	r := among(t, map[string]string{"a": strings.Repeat("é", 1_000_000) + "needle\nlast\n"})
	r.gives("read_file", at("a"), fmt.Sprintf(
		"1\t%s[... %d more bytes on this line; grep can search them]\n2\tlast",
		strings.Repeat("é", maxShownLine), 2_000_006-2*maxShownLine))
	r.gives("grep", args{"pattern": "needle$"}, "a:1:[...]"+strings.Repeat("é", 100)+"needle")
}

func TestAPageRegistersTheWholeFileInSmallMemory(t *testing.T) {
	content := strings.Repeat("a line of a log\n", 1<<19) + strings.Repeat("x", 8<<20)
	r := among(t, map[string]string{"a": content})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r.ok("read_file", args{"path": "a", "limit": 1})
	runtime.ReadMemStats(&after)
	if n := after.TotalAlloc - before.TotalAlloc; n > 3<<20 {
		t.Errorf("reading 16 MiB allocated %d bytes", n)
	}
	if got, want := r.notes["file:a"], "read "+hashOf([]byte(content)); got != want {
		t.Errorf("noted %q, want %q", got, want)
	}
}

func TestCancelledCallsDoNothing(t *testing.T) {
	r := among(t, map[string]string{"a": "a\n"})
	r.ok("read_file", at("a"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, a := range map[string]args{
		"read_file": at("a"), "grep": {"pattern": "a"}, "list_files": nil,
		"create_file": with("b", "b"), "append_file": with("a", "b"), "edit_file": change("a", "a", "b"),
	} {
		if _, err := r.call(ctx, name, a); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", name, err)
		}
	}
	r.gives("grep", args{"pattern": "."}, "a:1:a")
}

func BenchmarkReadFirstPage(b *testing.B) {
	const size = 256 << 20
	r := among(b, map[string]string{"a": strings.Repeat(strings.Repeat("x", 63)+"\n", size/64)})
	b.SetBytes(size)
	b.ReportAllocs()
	for b.Loop() {
		r.ok("read_file", at("a"))
	}
}

func TestImagesAreAttached(t *testing.T) {
	r := among(t, map[string]string{"a.JPG": "\xff\xd8\xff\x00", "shot": "\x89PNG\r\n\x1a\n\x00", "b.txt": "GIF89a", "c.pdf": "%PDF-" + strings.Repeat("x", 10<<20)})
	r.gives("read_file", at("a.JPG"), "[Attached: a.JPG (image/jpeg, 4 bytes)]")
	r.gives("read_file", at("shot"), "[Attached: shot (image/png, 9 bytes)]")
	r.gives("read_file", at("b.txt"), "1\tGIF89a")
	r.fails("read_file", at("c.pdf"), "up to 10 MiB")
}
