package llm_test

import (
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/llm"
)

// This stops compiling if results can no longer be compared.
var _ map[llm.Result]bool

func TestReadAttachment(t *testing.T) {
	for data, want := range map[string]string{
		"\x89PNG\r\n\x1a\n": "a.png (image/png, 8 bytes)",
		"\xff\xd8\xff\xe0":  "image/jpeg",
		"RIFF....WEBP":      "image/webp",
		"%PDF-1.7":          "application/pdf",
		"RIFF....WAVE":      "is not a PNG",
		"<svg/>":            "is not a PNG",
		"":                  "is empty",
		"GIF89a" + strings.Repeat("x", llm.MaxAttachment-6): "image/gif",
		"GIF89a" + strings.Repeat("x", llm.MaxAttachment-5): "larger than 10 MiB",
	} {
		a, err := llm.ReadAttachment("a.png", strings.NewReader(data))
		got := a.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%.20q: got %q, want %q", data, got, want)
		}
	}
}
