package digest

import "testing"

func TestCallsAreEqualAsJSONValues(t *testing.T) {
	groups := [][]string{
		{``, `{}`, ` { } `, `{"note":"ignored"}`},
		{`{"a":1,"b":[1,2]}`, `{ "b": [1, 2e0], "\u0061": 1.00 }`, `{"a":0.1E1,"b":[1,2],"note":[]}`},
		{`{"a":1,"b":[2,1]}`}, {`{"b":1,"a":[1,2]}`}, {`{"a":{"note":1}}`}, {`{"a":{}}`}, {`{"a":[]}`}, {`{"a":[[]]}`},
		{`{"a":9007199254740992}`}, {`{"a":9007199254740993}`, `{"a":90071992547409930e-1}`},
		{`{"a":0}`, `{"a":-0.0}`, `{"a":0e5}`}, {`{"a":10}`, `{"a":1e+1}`}, {`{"a":-10}`}, {`{"a":"10"}`}, {`{"a":0.01}`},
		{`{"a":true}`}, {`{"a":"true"}`}, {`{"a":null}`}, {`{"a":""}`},
		{`{"a":"é😀/"}`, `{"a":"\u00e9\ud83d\ude00\/"}`},
		{`{"a":`, ` {"a":`}, {`{} x`}, {`free text`}, {`{"a":1,"a":2}`},
	}
	seen := map[uint64]string{}
	for _, group := range groups {
		want := Call("t", group[0], []string{"note"})
		if other, taken := seen[want]; taken || want == Call("u", group[0], nil) {
			t.Errorf("%s is taken for %s, or for another tool's call", group[0], other)
		}
		seen[want] = group[0]
		for _, args := range group {
			if Call("t", args, []string{"note"}) != want {
				t.Errorf("%s differs from %s", args, group[0])
			}
		}
	}
}

func TestShape(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"sent msg_01ab in 12 ms", "sent msg_9zz in  7.5 ms", true},
		{"sent msg_01ab in 12 ms", "sent msg_9zz in  130 ms", true},
		{`{"id":"550e8400-e29b-41d4-a716-abcdefabcdef"}`, `{"id":"0badf00d-aaaa-4bbb-cccc-fedcbafedcba"}`, true},
		{"commit abc1234 is new", "commit fe9d0aa is new", true},
		{"commit abc1234 is new", "commit abc1234 is old", false},
		{`{"at":1,"text":"alpha"}`, `{"at":2,"text":"beta"}`, false},
		{"one\ntwo at 10:00:01", "two at 10:00:02\none", true},
		{`{"id": 17, "ticket": "#4"}`, `{"id": 18, "ticket": "#5"}`, true},
		{"created 00000301", "created 00000302", true},
		{"83 left", "82 left", false},
		{"built 3/12", "built 4/12", false},
		{"第1条：你好", "第2条：再见", false},
	} {
		wholeA, shapeA := Lines(c.a)
		wholeB, shapeB := Lines(c.b)
		if wholeA == wholeB || (shapeA == shapeB) != c.same {
			t.Errorf("%q and %q: want same to be %t", c.a, c.b, c.same)
		}
	}
}
