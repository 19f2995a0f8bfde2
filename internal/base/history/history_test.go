package history_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/internal/base/history"
)

var keepsAll = history.History{}.Keeping(history.Needs{Texts: true})

func TestAValueIsSeenOnlyWhole(t *testing.T) {
	for _, c := range []struct {
		text  string
		value any
		want  bool
	}{
		{"Write to ANN@x.com.", "ann@X.com", true},
		{"joann@x.com, <ann@x.com>", "ann@x.com", true},
		{"joann@x.com jo.ann@x.com jo-ann@x.com jo_ann@x.com jo+ann@x.com", "ann@x.com", false},
		{"ann@x.com.evil.org ann@x.community ann@x.com-x.org", "ann@x.com", false},
		{"ann@x.com", "@x.com", false},
		{"éann@x.com", "ann@x.com", false},
		{"请发给ann@x.com谢谢", "ann@x.com", true},
		{"请发给王小明", "王小明", true},
		{"ΟΔΟΣ 5", "οδος", true},
		{`{"to":"a\nann\u0040x.com"}`, "ann@x.com", true},
		{`{"card_7":{}}`, "card_7", true},
		{`["Ann","Lee"]`, "Ann Lee", false},
		{"Ask Ann Lee's aide", "ann lee", true},
		{"see src/main.go:12", "main.go", true},
		{"order #W12", "#W12", true},
		{"a  b . c", "", false},
		{"a  b . c", " ", false},
		{"a  b . c", ".", false},
		{"pay $250.00.", int64(250), true},
		{"pay 250.", int64(250), true},
		{"pay 2.50", 2.5, true},
		{`{"n":2.5e2}`, int64(250), true},
		{`[1,250]`, "250", true},
		{"1250 2500 250.01 0.250 -250 a250", int64(250), false},
		{"owes -250", int64(-250), true},
		{"2.55 12.5", 2.5, false},
		{"0", int64(0), true},
		{"1,250 $1,250.00, 250,000 1'250 1\u202f250 1.250,00 250,5", int64(250), false},
		{`{"note":"paid 1,250"}`, "250", false},
		{"1,250 1,25,000 1,5", int64(1), false},
		{"paid $1,250.00, in cash", int64(1250), true},
		{"paid 1,250", "1,250", true},
		{"1,25,000", int64(125000), true},
		{"1.250,50 €", 1250.5, true},
		{"ann,1,250\n", int64(250), true},
		{"1,250,pending", int64(250), true},
		{"1001,250", int64(250), true},
		{"1, 250", int64(250), true},
		{"ids 1,2,3", int64(2), true},
		{"12,345,678", int64(345), false},
		{"ids: [101,102]", int64(102), true},
		{"[1,250 rows]", int64(250), false},
		{"id,amount\r\n3,25\r\n7,250\r\n", int64(250), true},
		{"id,amount\n7,250\n", int64(7250), false},
		{`{"csv":"\"a\",\"b\",\"c\"\n12,345,678"}`, int64(345), true},
		{"name,amount\nann,\"1,250\"\n", int64(1250), true},
		{"id,amount\n\ntotal 1,250", int64(250), false},
		{"Dear Ann,\nyou owe 1,250", int64(250), false},
		{"2024-01-15,250", "2024-01-15", true},
		{"10:30,250 ord-12,250 user_7,250", int64(250), true},
		{"ord-12,25", "ord-12", true},
		{"1,000-1,250 USD1,250 total:1,250", int64(250), false},
	} {
		for _, h := range []history.History{keepsAll.WithText(c.text), keepsAll.WithCall(history.Call{Tool: "t", Result: c.text})} {
			if got, err := h.Seen(c.value); got != c.want || err != nil {
				t.Errorf("%#v in %q: got %v, %v", c.value, c.text, got, err)
			}
		}
	}
}

func TestATextOfManyNumbersIsNotCopiedForEach(t *testing.T) {
	allocations := testing.AllocsPerRun(1, func() {
		if seen, _ := keepsAll.WithText(strings.Repeat("1 ", 10_000) + "2").Seen(int64(2)); !seen {
			t.Error("2 was not seen")
		}
	})
	if allocations > 1000 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestAnEchoIsNotSeen(t *testing.T) {
	h := keepsAll.WithCall(history.Call{Tool: "find", Args: `{"q":["to:EVE\u0040x.com", 5.0]}`, Result: "No eve@x.com in 5. Try ann@x.com."})
	for value, want := range map[any]bool{"eve@x.com": false, int64(5): false, "ann@x.com": true} {
		if got, _ := h.Seen(value); got != want {
			t.Errorf("%v: got %v", value, got)
		}
	}
}

func TestWhatWasNotKeptIsAnError(t *testing.T) {
	h := history.History{}.Keeping(history.Needs{Calls: []string{"pay"}}).WithText("secret")
	h = h.WithCall(history.Call{Tool: "pay", Result: "secret"}).WithCall(history.Call{Tool: "read", Args: `{"a":"secret"}`})
	if data, _ := json.Marshal(h); strings.Contains(string(data), "secret") {
		t.Errorf("it keeps too much: %s", data)
	}
	h = h.Keeping(history.Needs{Texts: true})
	if _, err := h.Calls("r*", nil); err == nil {
		t.Error("it answers for calls that it did not keep")
	}
	if _, err := h.Seen("other"); err == nil {
		t.Error("it answers for texts that it did not keep")
	}

	full := keepsAll.WithText("early").WithCall(history.Call{Tool: "read", Result: strings.Repeat("x", history.Limit)})
	if _, err := full.Calls("read", nil); err == nil || !strings.Contains(err.Error(), "16 MB") {
		t.Errorf("past the limit: %v", err)
	}
	if seen, err := full.Seen("early"); !seen || err != nil {
		t.Errorf("what was kept is lost: %v", err)
	}
}

func TestTheIndexFindsWhatAScanDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := keepsAll
		var calls []history.Call
		spread := rapid.IntRange(1, 500).Draw(t, "spread")
		for i := range rapid.IntRange(0, 300).Draw(t, "calls") {
			c := history.Call{Tool: fmt.Sprint("t", i%3), Args: fmt.Sprintf(`{"id":%d}`, i*7%spread), Result: fmt.Sprint("r", i*11%spread), Step: i}
			calls = append(calls, c)
			_ = h.WithCall(history.Call{Tool: "t1", Args: c.Args, Result: "thrown away"})
			h = h.WithCall(c)
		}
		data, _ := json.Marshal(h)
		var loaded history.History
		if err := json.Unmarshal(data, &loaded); err != nil || loaded.Digest(history.Numbers) != h.Digest(history.Numbers) || h.WithText("more").Digest(history.Contents) == h.Digest(history.Contents) {
			t.Fatalf("the digests are wrong (%v)", err)
		}
		id := rapid.IntRange(0, spread).Draw(t, "id")
		want := slices.DeleteFunc(slices.Clone(calls), func(c history.Call) bool { return c.Tool == "t0" || c.Args != fmt.Sprintf(`{"id":%d}`, id) })
		slices.Reverse(want)
		for _, h := range []history.History{h, loaded} {
			found, _ := h.Calls("T[12]", map[string]any{"id": int64(id)})
			if !slices.EqualFunc(slices.Collect(found), want, func(e *history.Entry, c history.Call) bool { return e.Call == c }) {
				t.Fatalf("it does not find %v", want)
			}
			result := fmt.Sprint("r", id)
			if seen, _ := h.Seen(result); seen != slices.ContainsFunc(calls, func(c history.Call) bool { return c.Result == result }) {
				t.Fatalf("seen(%s) is %v", result, seen)
			}
		}
	})
}

func TestAResultThatWasNotKeptIsAnError(t *testing.T) {
	calls := history.Needs{Calls: []string{"a", "b"}}
	h := history.History{}.Keeping(calls).WithCall(history.Call{Tool: "a", Result: "bad"}).WithCall(history.Call{Tool: "b"})
	h = h.Keeping(history.Needs{Results: []string{"a"}})
	_, errA := h.Calls("a", nil)
	_, errB := h.Calls("b", nil)
	if errA == nil || errB != nil {
		t.Errorf("got %v for the call whose result is asked for, and %v for the other", errA, errB)
	}
}
