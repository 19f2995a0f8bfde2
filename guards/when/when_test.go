package when_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	_ "github.com/agentfsm/agentfsm/guards/when"
	"github.com/agentfsm/agentfsm/internal/base/condition"
	"github.com/agentfsm/agentfsm/internal/base/history"
)

func evaluate(t *testing.T, source string, more ...history.Call) condition.Outcome {
	t.Helper()
	c, err := condition.Compile(source, condition.OnResult)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	h := history.History{}.Keeping(c.Needs()).WithText("Write to Ann@X.com.")
	for _, call := range append([]history.Call{
		{Tool: "get_order", Args: `{"id":7}`, Result: `{"status":"pending","lines":{"b":1,"a":2,"c":3}}`, Step: 1, Index: 1},
		{Tool: "get_order", Args: `{"id":8.0,"tags":["x",1]}`, Result: `{"status":"shipped","note":null}`, Step: 1, Index: 2},
		{Tool: "Refund", Args: `{"amount":0.1}`, Result: "paid", Step: 2, Index: 1},
		{Tool: "refund", Args: `{"amount":2e2}`, Result: "paid", Step: 3, Index: 1},
	}, more...) {
		h = h.WithCall(call)
	}
	return c.Eval(&condition.Facts{
		Tool: "refund", Args: history.Arguments(`{"id":8,"amount":0.2,"n":7,"to":["ann@x.com"],"big":9007199254740993}`),
		Result: `{"ok":true}`, Prompt: "Yes", Phase: "serve", Meta: map[string]string{"tier": "gold"}, History: h,
	})
}

func TestWhatHolds(t *testing.T) {
	for _, source := range []string{
		`tool == "refund" && prompt.lowerAscii() == "yes" && phase == "serve" && meta.tier == "gold" && result.ok`,
		`last("get_order", {"id": args.id}).result.status == "shipped"`,
		`last("get_order", {"id": 7.0}).result.status == "pending"`,
		`last("get_order", {"tags": ["x", 1.0]}).result.note == null`,
		`calls("get_order", {"id": "7"}).size() == 0 && calls("nothing") == []`,
		`calls("*").map(c, c.step) == [1, 1, 2, 3] && last("get_*").index == 2`,
		`calls(tool).size() == 2 && last(tool)["result"] == "paid"`,
		`sum(calls("refund").map(c, c.args.amount)) + args.amount == 200.3 && sum([]) == 0`,
		`args.amount + 0.1 == 0.3 && args.n / 2 == 3.5 && 7 / 2 == 3.5 && args.n % 2.5 == 2 && 1 - args.amount == 0.8`,
		`calls("refund").size() * 1.5 == 3 && calls("refund").size() == 2.0 && (args.n > 6.5 ? 1 : 2.5) == 1`,
		`math.ceil(args.n) == 7 && math.floor(args.n / 2) * 2 == 6 && math.abs(args.amount * -2) == 0.4 && math.round(3) == 3`,
		`math.greatest(args.n, 7.5) == 7.5 && double(args.n) + 1 == 8 && int(args.amount * 10) == 2 && string(args.n * 2) == "14"`,
		`args.n in [7.0, 8] && args.amount in [1, 0.2] && 7.0 in [args.n] && args.big != 9007199254740992`,
		`[2.5, 1, args.n].sort()[0] == 1 && [3, 1].sort() == [1, 3] && calls("refund").sortBy(c, -c.args.amount)[0].step == 3`,
		`"a" + tool == "arefund" && [1] + args.to == [1, "ann@x.com"] && "%s %d".format([tool, args.n]) == "refund 7"`,
		`timestamp("2024-05-15T15:00:00Z") - timestamp("2024-05-14T15:00:00Z") == duration("24h")`,
		`cel.bind(o, last("get_order", {"id": 7}).result, o.lines.map(k, k) == ["a", "b", "c"] && has(o.status) && !has(o.x))`,
		`args.to.all(a, seen(a)) && !seen("nn@x.com") && seen("SHIPPED") && seen(3.0) && !seen("")`,
		`calls("refund").exists_one(c, c.args.amount > 100) && calls("refund").filter(c, c.step > 2).size() == 1`,
		`calls("*").sortBy(c, -c.step)[0].step == 3 && lists.range(3).reverse()[0] == 2 && tool.matches("^re")`,
		`has(last("get_order").result.status) && !has(last("get_order").result.x) && size(calls("refund")) == 2 && has(result.ok)`,
		`cel.bind(x, 1.5, x + 1 == 2.5) && {"a": 1.5}["a"] + 1 == 2.5 && sum([1, 2.5]) == 3.5 && math.least([args.n, 0.5]) == 0.5`,
		`last("get_order", {"id": 7}).args == {"id": 7.0} && calls("refund", args) == [] && [1].exists(args, args == 1)`,
		`(args.n > 1 ? args.to : [])[0.0] == "ann@x.com" && -args.amount == -0.2 && math.sqrt(args.n + 2) == 3`,
		`"%.2f".format([args.n]) == "7.00" && "%d".format([args.amount * 10]) == "2" && "%.1f".format([args.n * 2]) == "14.0"`,
		`[1, 2.5].map(x, x * 2) == [2, 5] && [[1], [2.5]].flatten().distinct().size() == 2 && [1, 1.0].distinct().size() == 1`,
		`args.to[0].split("@")[1] in ["x.com"] && args.to.join(",").size() > 1.5 && math.sign(args.amount) == 1 && size(tool) - 0.5 == 5.5`,
		`[1, 2, 3][size([1, 2, 3]) / 2] == 2 && tool.substring(0, args.n / 2) == "ref" && lists.range(math.floor(3.5)).size() == 3 && args.n % 2 == 1`,
		`args.?other.orValue(1) == 1 && args.?n.hasValue() && last("get_order").?result.note == optional.of(null) && args[?"id"].value() == 8`,
		`has(args.id) && !has(args.other) && "id" in args && args["id"] == 8 && !("other" in meta)`,
	} {
		if o := evaluate(t, source); !o.Must || !o.May || o.Err != nil {
			t.Errorf("%s: got %v, %v with %v", source, o.Must, o.Err, o.Values())
		}
	}
}

func TestAFailureMayHoldAndNeverMust(t *testing.T) {
	for source, want := range map[string]string{
		`last("get_order", {"id": 9}).result.status == "x"`: `no call of "get_order" with those arguments`,
		`args.missing > 1`:                   "no such key: missing",
		`args.id`:                            "want true or false, found a int",
		`args.n / 0 > 1`:                     "division by zero",
		`args.to > 1`:                        "no such overload",
		`args.to * 2 > 1`:                    "no such overload",
		`seen(args.to)`:                      "a string or a number",
		`sum(args.to) > 1`:                   "sum takes numbers",
		`calls(args.n).size() > 1`:           "no such overload",
		`calls("refund", args.n).size() > 1`: "no such overload",
		`lists.range(2000).all(a, lists.range(2000).all(b, a + b >= 0))`:                    "cost limit",
		`lists.range(9000).map(a, lists.range(9000).map(b, "x").join()).join().size() == 0`: "cost limit",
	} {
		if o := evaluate(t, source); o.Must || !o.May || o.Err == nil || !strings.Contains(o.Err.Error(), want) {
			t.Errorf("%s: got %v, %v, %v; want %q", source, o.May, o.Must, o.Err, want)
		}
	}
}

func TestCallsInDoubtCountBothWays(t *testing.T) {
	doubt := history.Call{Tool: "refund", Args: `{"amount":400}`, Result: "never read", Step: 4, Index: 1, InDoubt: true}
	for source, want := range map[string][2]bool{
		`sum(calls("refund").map(c, c.args.amount)) > 500`: {true, false},
		`calls("refund").size() == 2`:                      {true, false},
		`calls("refund").size() >= 2`:                      {true, true},
		`calls("refund").size() > 3`:                       {false, false},
		`last("refund").result == "paid"`:                  {true, false},
		`seen("never read")`:                               {false, false},
	} {
		if o := evaluate(t, source, doubt); [2]bool{o.May, o.Must} != want {
			t.Errorf("%s: got may %v and must %v, want %v", source, o.May, o.Must, want)
		}
	}
}

func TestBadConditionsNameTheColumn(t *testing.T) {
	for source, want := range map[string]string{
		`args.id ==`:                "column 11: Syntax error",
		`tool == "a" && arg.id > 1`: "column 16: undeclared reference to 'arg'",
		"true &&\n  result.ok":      "line 2, column 3: undeclared reference to 'result'",
		`answer == ""`:              "column 1: undeclared",
		`calls("a").size()`:         "column 1: want a condition that is true or false, found int",
		`args.a + args.b`:           "found a number",
		`1.5`:                       "found a number",
		`prompt`:                    "found string",
		`tool > 1`:                  "column 6: found no matching overload",
		`tool.matches("(")`:         "column 14: invalid matches argument",
		`last("[").step > 1`:        "column 6: want a tool's name or a glob",
		`last().step > 1`:           "column 5: found no matching overload",
		` `:                         "Syntax error",
	} {
		if _, err := condition.Compile(source, condition.OnCall); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func TestValuesSayWhatDecided(t *testing.T) {
	for source, want := range map[string]string{
		`last("get_order", {"id": args.id}).result.status != "pending"`: `[{"expr":"args.id","value":"8"},` +
			`{"expr":"last(\"get_order\", {\"id\": args.id}).result.status","value":"\"shipped\"","calls":[{"step":1,"index":2}]}]`,
		`sum(calls("refund").map(c, c.args.amount)) + args.amount > 100 || args.n > 1`: `[{"expr":"sum(calls(\"refund\").map(c, c.args.amount))",` +
			`"value":"200.1","calls":[{"step":2,"index":1},{"step":3,"index":1}]},{"expr":"args.amount","value":"0.2"}]`,
		`!seen(args.n)`: `[{"expr":"args.n","value":"7"},{"expr":"seen(args.n)","value":"false"}]`,
	} {
		if got, _ := json.Marshal(evaluate(t, source).Values()); string(got) != want {
			t.Errorf("%s:\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestAConditionNeedsOnlyWhatItNames(t *testing.T) {
	for source, want := range map[string]history.Needs{
		`args.id > 1`:                         {},
		`calls("a").size() > last("b*").step`: {Calls: []string{"a", "b*"}},
		`last(tool).result == 1 || seen(1)`:   {Calls: []string{"*"}, Results: []string{"*"}, Texts: true},
	} {
		if c, err := condition.Compile(source, condition.OnCall); err != nil || !reflect.DeepEqual(c.Needs(), want.With(history.Needs{Prompt: true})) {
			t.Errorf("%s: got %+v, %v", source, c.Needs(), err)
		}
	}
}

func TestAMisspeltArgumentIsFoundBeforeTheRun(t *testing.T) {
	tools := map[string][]string{"refund": {"amount", "account", "bcc", "ids"}}
	for source, want := range map[string]int{
		`args.amont > 5 || args.amont < 0`: 1, `has(args.acount)`: 1, `args.?Amount.orValue(0) > 5`: 1, `args["amuont"] > 5`: 1,
		`args.amount > 5`: 0, `has(args.owner)`: 0, `last("refund").args.amont > 5`: 1,
		`calls("refund", {"acount": args.account}).size() > 0`: 1, `calls("refund").exists(c, has(c.args.amont))`: 1,
		`calls("refund", {"account": 1, tool: 2}).exists(c, c.args.amount > 1 && c.result.amont > 1)`: 0, `calls("refund", args) == []`: 0,
		`has(args.cc)`: 0, `has(args.count)`: 0, `has(args.id) || has(args.ids)`: 0, `has(args.id)`: 1,
	} {
		p := guards.Policy{Rules: []guards.Rule{{Tool: "refund", When: source, Action: guards.RuleDeny}}}
		if got := p.Unmatched(tools); len(got) != want {
			t.Errorf("%s: got %v", source, got)
		}
	}
}
