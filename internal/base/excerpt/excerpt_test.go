package excerpt

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
}

func TestBufferAgreesWithClipHoweverTheBytesArrive(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "é", "日", "😀", "\xff", "\xf0\x9f", "\x80", strings.Repeat("😀", 70)})
	rapid.Check(t, func(t *rapid.T) {
		all := strings.Join(rapid.SliceOfN(piece, 0, 200).Draw(t, "text"), "")
		limit := rapid.IntRange(45, 100).Draw(t, "limit")
		b := New(limit)
		for rest := all; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "size")
			_, _ = b.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		if got, want := b.String(), text.Clip(string([]rune(all)), limit); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
		if kept := len(b.head) + len(b.rest); kept > 12*limit {
			t.Fatalf("%d bytes are kept", kept)
		}
	})
}
