package transcript

import "testing"

func FuzzUsageOf(f *testing.F) {
	for _, line := range []string{"", "\n", "{", "[1]", "\x00", `{"message":"x"}`, `{"message":{"usage":{"input_tokens":-5}}}`, `{"payload":{"info":null}}`, `{"tokens":{"input":`} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		if _, _, used := UsageOf(line); used.CacheRead < 0 {
			t.Errorf("%q has %+v", line, used)
		}
	})
}
