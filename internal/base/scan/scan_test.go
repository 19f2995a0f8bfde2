package scan

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
)

// Whatever encoding/json takes is one record, whose strings say the same.
func FuzzAgreesWithDecoder(f *testing.F) {
	for _, seed := range []string{
		`"a\\\"\n\u00e9\ud83d\ude00\ud83d\u0041\/"`, "\"\xff\xfe\"", `{"a":[1,-2.5e+3,null,{"b\"":true}],"c":{}}`, `[[],{}]`, `[ 1 , "]" ]`, `[ ]`, `-0`, `{"a":NaN`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, in string) {
		s := New(strings.NewReader(in))
		defer s.Release()
		s.IsList = func(Value) bool { return false }
		v, err := s.Next()
		if !json.Valid([]byte(in)) || strings.Count(in, "[")+strings.Count(in, "{") > MaxDepth {
			return
		}
		if err != nil || string(v.Raw) != strings.TrimSpace(in) {
			t.Fatalf("read %q, %v", v.Raw, err)
		}
		var want string
		if json.Unmarshal(v.Raw, &want) == nil && v.Text() != want {
			t.Errorf("the text is %q, want %q", v.Text(), want)
		}
		var elements []json.RawMessage
		if json.Unmarshal(v.Raw, &elements) == nil {
			same := func(v Value, raw json.RawMessage) bool { return string(v.Raw) == string(raw) }
			if got := slices.Collect(v.Each); !slices.EqualFunc(got, elements, same) {
				t.Errorf("the elements are %v, want %s", got, elements)
			}
		}
		for _, member := range v.Members() {
			key := string(member.Key)
			if open, closed := v.Get(key), (Value{Raw: v.Raw, Line: v.Line}).Get(key); string(open.Raw) != string(closed.Raw) || open.Line != closed.Line {
				t.Errorf("%q is %s when open and %s when not", key, open.Raw, closed.Raw)
			}
		}
	})
}

// Each byte of a record comes to lie at the end of the buffer.
func TestRecordsAcrossTheBuffersEnd(t *testing.T) {
	const records = "{\"n\":-12,\"list\":[true,\"\\\\\",NaN,123],\"z\":\"}\"}\n\ufeff[456,{\"a\":1}]"
	for pad := firstBuffer - len(records); pad <= firstBuffer; pad++ {
		s := New(strings.NewReader(strings.Repeat("\n", pad) + records))
		s.ListKey = "list"
		s.buf = nil
		var got []string
		v, err := s.Next()
		for line := 0; err == nil; v, err = s.Next() {
			if got, line = append(got, string(v.Raw)), v.Line-pad; line != 1+len(got)/5 {
				t.Fatalf("%s is on line %d", v.Raw, line)
			}
		}
		if want := `true "\\" null 123 456 {"a":1}`; strings.Join(got, " ") != want || !errors.Is(err, io.EOF) {
			t.Fatalf("after %d bytes: read %s, %v", pad, got, err)
		}
	}
}

func TestPartsAreLimited(t *testing.T) {
	_, err := New(strings.NewReader(`{"a":[` + strings.Repeat(`"",`, MaxParts) + `""]}`)).Next()
	if damage, ok := errors.AsType[*Damage](err); !ok || !errors.Is(damage.Cause, errParts) {
		t.Errorf("got %v", err)
	}
}

func TestAStringEndsAtItsQuoteWhereverEscapesFall(t *testing.T) {
	for pad := range 20 {
		for _, tail := range []string{``, `\"`, `\\`, `\\\"`, `\"\\`, `\\\\`} {
			quoted := `"\"a\":` + strings.Repeat("x", pad) + tail + `"`
			if got := Of([]byte(`[` + quoted + `,"and \"more\" that follows it"]`)).Elements(); len(got) != 2 || string(got[0].Raw) != quoted {
				t.Errorf("%s was cut into %d", quoted, len(got))
			}
		}
	}
}

func TestAValueBesideALongListIsRead(t *testing.T) {
	v := Of([]byte(`{"messages":[{"tokens":[` + strings.Repeat(`"",`, MaxParts) + `""],"n":1}],"ids":[` + strings.Repeat("0,", MaxParts) + `"end"]}`))
	ids := v.Get("ids").Elements()
	if n := v.Get("messages").First().Get("n"); n.Count() != 1 || len(ids) != maxInner+1 || ids[maxInner].Text() != "end" {
		t.Errorf("n is %q, and there are %d ids", n.Raw, len(ids))
	}
	count := 0
	for range v.Get("ids").Open().Each {
		count++
	}
	if count != MaxParts+1 {
		t.Errorf("Each gave %d ids", count)
	}
}

func TestARecordOfVeryManyPartsIsWhole(t *testing.T) {
	v := Of([]byte(`{"a":{"b":1,"ids":[` + strings.Repeat("0,", MaxParts) + `0],"c":[{"d":2}]},` + "\n" + `"e":[{"f":3}]}`))
	d, f := v.Get("a").Get("c").First().Get("d"), v.Get("e").First().Get("f")
	if v.Get("a").Get("b").Count() != 1 || d.Count() != 2 || f.Count() != 3 || f.Line != 2 {
		t.Errorf("d is %s, and f is %s on line %d", d.Raw, f.Raw, f.Line)
	}
	if v.Get("e").First().parts != nil {
		t.Error("the parts that are kept have no bound")
	}
}
