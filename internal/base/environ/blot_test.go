package environ

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/png"
	"slices"
	"testing"
)

func TestABlottedPNGStillOpens(t *testing.T) {
	const secret = "tok-9f8e7d6c5b4a"
	var plain bytes.Buffer
	if err := png.Encode(&plain, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	const afterHeader = 33
	comment := []byte("tEXtURL\x00" + secret)
	number := func(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }
	file := slices.Insert(plain.Bytes(), afterHeader, slices.Concat(number(uint32(len(comment)-4)), comment, number(crc32.ChecksumIEEE(comment)))...)
	var m Mask
	m.Add(secret, "")
	blotted := m.Blot(file)
	if _, err := png.Decode(bytes.NewReader(blotted)); err != nil || bytes.Contains(blotted, []byte(secret)) {
		t.Errorf("got %v and %q", err, blotted)
	}
	for size := range file {
		if cut := m.Blot(file[:size]); len(cut) != size {
			t.Errorf("%d bytes became %d", size, len(cut))
		}
	}
	if _, err := png.Decode(bytes.NewReader(file)); err != nil {
		t.Errorf("the caller's file was changed: %v", err)
	}
}

func TestAPlaceholderIsNotBlottedOutOfAFilesTables(t *testing.T) {
	const file = "%PDF-1.4 (0123456789abcdefghijklmnop) xref 0000000000 65535 f"
	for _, key := range []string{"00000000", "12345678", "abcdefghijklmnop"} {
		t.Setenv("OPENAI_API_KEY", key)
		if got := Secrets().Blot([]byte(file)); string(got) != file {
			t.Errorf("%s: got %s", key, got)
		}
	}
}
