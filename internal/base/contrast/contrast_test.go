package contrast

import (
	"strings"
	"testing"
)

func TestExcerptsShowTheFirstDifferenceAsWholePrintableCharacters(t *testing.T) {
	same := strings.Repeat("语", 100)
	a, b := Excerpts(same+"a\x1b\n"+same, same)
	if want := `..."` + same[:42] + `a\x1b\n` + same[:78] + `"...`; a != want {
		t.Errorf("got  %s\nwant %s", a, want)
	}
	if want := `..."` + same[:42] + `"`; b != want {
		t.Errorf("got  %s\nwant %s", b, want)
	}
}

func TestMasks(t *testing.T) {
	masks, err := Compile([]string{`\d*`})
	if err != nil || !masks.Same("took 5 ms", "took 120 ms") || masks.Same("took 5 ms", "took 5 s") || masks.Apply("a1") != "a[masked]" {
		t.Errorf("%q, %v", masks.Apply("took 5 ms"), err)
	}
	if _, err := Compile([]string{"("}); err == nil {
		t.Error("a bad pattern was taken")
	}
}

func TestJSON(t *testing.T) {
	for in, want := range map[string]string{`{"b": 12345678901234567891, "a": "\u0041"}`: `{"a":"A","b":12345678901234567891}`, `{"a": `: `{"a": `} {
		if got := JSON(in); got != want {
			t.Errorf("%s became %s", in, got)
		}
	}
}
