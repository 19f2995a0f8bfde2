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
		{"sent msg_01ab in 12 ms", "sent msg_9zz in  7.5 ms", false},
		{"sent msg_01ab in 12 ms", "sent msg_9zz in  130 ms", true},
		{`{"id":"550e8400-e29b-41d4-a716-abcdefabcdef"}`, `{"id":"0badf00d-aaaa-4bbb-cccc-fedcbafedcba"}`, true},
		{"commit abc1234 is new", "commit fe9d0aa is new", true},
		{"commit abc1234 is new", "commit abc1234 is old", false},
		{`{"at":1,"text":"alpha"}`, `{"at":2,"text":"beta"}`, false},
		{"第1条：你好", "第2条：再见", false},
	} {
		if (Shape(c.a) == Shape(c.b)) != c.same {
			t.Errorf("%q and %q: want same to be %t", c.a, c.b, c.same)
		}
	}
}

func TestSqueezed(t *testing.T) {
	for _, c := range []struct {
		a, b             string
		whole, digitless bool
	}{
		{`"grep  'a b' x\n"`, `"grep \"a b\"\tx"`, true, true},
		{`"sed -n 1,20p"`, `"sed -n 5,300p"`, false, true},
		{`"a\\n"`, `"a"`, false, false},
		{`"ls a"`, `"ls b"`, false, false},
	} {
		wholeA, digitlessA := Squeezed([]byte(c.a))
		wholeB, digitlessB := Squeezed([]byte(c.b))
		if (wholeA == wholeB) != c.whole || (digitlessA == digitlessB) != c.digitless {
			t.Errorf("%s and %s: want same to be %t, and %t without digits", c.a, c.b, c.whole, c.digitless)
		}
	}
}
