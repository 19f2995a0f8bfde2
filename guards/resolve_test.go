package guards

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func resolveText(t *testing.T, source string) (Policy, string) {
	t.Helper()
	p, parsed, err := ParsePolicy([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	p, resolved, err := Resolve(p)
	if err != nil {
		t.Fatal(err)
	}
	var warnings []string
	for _, w := range append(parsed, resolved...) {
		warnings = append(warnings, w.String())
	}
	return p, strings.Join(warnings, "\n")
}

func TestThresholdIsRepaired(t *testing.T) {
	for _, c := range []struct {
		value string
		want  int
		warns bool
	}{
		{`5`, 5, false}, {`"5"`, 5, false}, {`5.0`, 5, false}, {`" 5 "`, 5, false},
		{`0`, 1, true}, {`-2`, 1, true}, {`"0"`, 1, true},
		{`true`, 3, true}, {`2.5`, 3, true}, {`"many"`, 3, true}, {`null`, 3, true}, {`[5]`, 3, true}, {`{}`, 3, true}, {`"NaN"`, 3, true},
	} {
		for _, form := range []string{
			"repeated_tool_call_notice:\n  threshold: VALUE\n",
			`{"repeated_tool_call_notice": {"threshold": VALUE}}`,
			"provider_settings: {repeated_tool_call_notice: {threshold: VALUE}}",
			"repeated_tool_call_notice.threshold: VALUE",
		} {
			source := strings.Replace(form, "VALUE", c.value, 1)
			p, warnings := resolveText(t, source)
			if p.Repeat.Threshold != c.want || strings.Contains(warnings, "repeated_tool_call_notice.threshold: ") != c.warns {
				t.Errorf("%s: threshold %d, warnings %q", source, p.Repeat.Threshold, warnings)
			}
		}
	}
}

func TestRepairsWarn(t *testing.T) {
	want, _ := resolveText(t, "{}")
	for source, warning := range map[string]string{
		"repeated_tool_call_notice: true":         `line 1: repeated_tool_call_notice: want a map, found "true"; using its defaults`,
		"nudge: [1]":                              "line 1: nudge: want a map, found a list; using its defaults",
		"\nnudge:\n  max_totl: 3":                 "line 3: nudge.max_totl: unknown key (the nearest known one is max_total); ignored",
		"nudge: {max: -1}":                        `line 1: nudge.max: want 0 or more, found "-1"; using 2`,
		"nudge: {enable: maybe}":                  `line 1: nudge.enable: want true or false, found "maybe"; using true`,
		"repeated_tool_call_notice: {match: all}": `line 1: repeated_tool_call_notice.match: want call or tool, found "all"; using "call"`,
		"language: fr":                            `language: want en, zh-CN or ru, found "fr"; using en`,
		"nudge: {done_pattern: '('}":              `nudge.done_pattern: "error parsing regexp: missing closing ): ` + "`(`" + `"; ignored`,
		"retry: {max: 1, max: 4}":                 "line 1: retry.max: the key stands twice; the later value wins",
	} {
		if p, got := resolveText(t, source); got != warning || toJSON(t, p) != toJSON(t, want) {
			t.Errorf("%s: the warning is %q, the policy %s", source, got, toJSON(t, p))
		}
	}
	if p, warning := resolveText(t, "loop: {notice_after: 6}"); p.Loop.HaltAfter != 7 || warning == "" {
		t.Errorf("a halt before the notice: %+v, %q", p.Loop, warning)
	}
}

func TestSafetyDoesNotFailOpen(t *testing.T) {
	for source, want := range map[string]string{
		"budget: {steps: lots}":          `line 1: budget.steps: want a whole number, found "lots"`,
		"budget: {steps: -1}":            `line 1: budget.steps: want 0 or more, found "-1"`,
		"budget:\n  steps:\n":            "line 2: budget.steps: want a whole number, found nothing",
		"budget: {step: 5}":              "line 1: budget.step: unknown key (the nearest known one is steps)",
		"budget: {time: 90}":             `line 1: budget.time: want a duration such as 90s or 10m, found "90"`,
		"budget: 5":                      `line 1: budget: want a map, found "5"`,
		"budget: {steps: 5, steps: 0}":   "line 1: budget.steps: the key stands twice",
		"tools: {shell: {approve: yes}}": "line 1: tools.shell.approve: unknown key (the nearest known one is approval)",
		"tools.shell.approval: perhaps":  `line 1: tools.shell.approval: want true or false, found "perhaps"`,
		"":                               "line 1: it is empty; write {} for the defaults",
		"- a":                            "line 1: want a map of settings, found a list",
		"a: 1\n---\nb: 2":                "line 2: a second document starts here; keep one",
		"a: 1\nb: \xe9":                  "line 2: the text is not UTF-8; save the file as UTF-8",
	} {
		if _, _, err := ParsePolicy([]byte(source)); err == nil || err.Error() != want {
			t.Errorf("%q: got %v, want %s", source, err, want)
		}
	}
}

func TestUsualSlipsAreNamed(t *testing.T) {
	for source, want := range map[string]string{
		"nudge:\n\tmax: 1":                     "on line 2, YAML is indented with spaces",
		`{/* mine */ "budget": {"steps": 1}}`:  "comments start with #",
		"budget:\n\u00a0\u00a0steps: 1":        "there is a no-break space",
		"```yaml\nnudge: {max: 1}\n```":        "on line 1, this is a Markdown fence",
		"// mine\n{\n\"nudge\": {\"max\": 1}}": "on line 1, comments start with #",
		"language:\u00a0ru\nnudge: {max: 1}":   "on line 1, there is a no-break space",
	} {
		if _, _, err := ParsePolicy([]byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", source, err)
		}
	}
}

func TestTheWrongConstantIsRefused(t *testing.T) {
	for _, p := range []Policy{
		{Nudge: NudgePolicy{MaxTotal: NoLimit}}, {Retry: RetryPolicy{Max: NoLimit}}, {Budget: Budget{Depth: None}}, {Loop: LoopPolicy{HaltAfter: NoLimit}},
	} {
		if _, _, err := Resolve(p); err == nil {
			t.Errorf("%+v was taken", p)
		}
	}
}

func TestLayers(t *testing.T) {
	file, _ := resolveText(t, `
provider_settings: {repeated_tool_call_notice: {threshold: 9, match: tool}}
repeated_tool_call_notice: {threshold: 4}
budget: {steps: 0, time: 1m}
retry: {max: 0}
tools:
  a: &quiet {polling: true, ignore_args: note}
  b: {<<: [*quiet], approval: off}
`)
	p, _, err := Resolve(file, Policy{Language: "ru-RU", Repeat: RepeatPolicy{Enable: new(false)}, Tools: map[string]ToolPolicy{"a": {Timeout: time.Second}}})
	if err != nil || p.Repeat.Threshold != 4 || p.Repeat.Match != "tool" || p.Budget.Steps != NoLimit || p.Retry.Max != None || p.LoopEnabled() {
		t.Errorf("got %s, %v", toJSON(t, p), err)
	}
	if a, b := p.Tools["a"], p.Tools["b"]; !*a.Polling || a.Timeout != time.Second || b.IgnoreArgs[0] != "note" || *b.Approval || file.Tools["a"].Timeout != 0 {
		t.Errorf("the tools are %s", toJSON(t, p))
	}
	if p.text("repeat.1") != texts["ru"]["repeat.1"] {
		t.Error("the texts did not follow the language")
	}
	if p, _ := resolveText(t, "{repeated_tool_call_notice: {enable: false}, loop: {enable: true}}"); !p.LoopEnabled() {
		t.Error("loop.enable did not win")
	}
}

func toJSON(t *testing.T, p Policy) string {
	t.Helper()
	data, err := json.Marshal(p)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestAStoredPolicyOpensWithoutItsTexts(t *testing.T) {
	p, _ := resolveText(t, "{budget: {steps: 0, cost: 1.5, prices: {gpt-4.1: {input: 2}}}, nudge: {max: 0, message: \"a\\n😀\"}}")
	stored := strings.Replace(toJSON(t, p), "{", `{"edition":2,"texts":{"repeat.1":"Older words."},`, 1)
	var back Policy
	if err := json.Unmarshal([]byte(stored), &back); err != nil || toJSON(t, back) != toJSON(t, p) {
		t.Errorf("got  %s (%v)\nwant %s", toJSON(t, back), err, toJSON(t, p))
	}
}

func TestEveryLanguageHasEveryText(t *testing.T) {
	placeholders := func(s string) []string {
		return slices.Sorted(slices.Values(regexp.MustCompile(`\{\w+\}`).FindAllString(s, -1)))
	}
	for _, language := range []string{"zh-CN", "ru"} {
		if !maps.EqualFunc(texts["en"], texts[language], func(a, b string) bool { return a != b && slices.Equal(placeholders(a), placeholders(b)) }) {
			t.Errorf("%s has other keys or placeholders than en, or an English text", language)
		}
	}
}

func FuzzParsePolicy(f *testing.F) {
	f.Add("budget: &a {steps: 1, <<: *a}\ntools.a.b.polling: true")
	f.Add(`{"provider_settings": {"repeated_tool_call_notice": {"threshold": "5"}}}`)
	f.Fuzz(func(t *testing.T, source string) {
		p, _, err := ParsePolicy([]byte(source))
		if err != nil {
			return
		}
		if p, _, err = Resolve(p); err != nil {
			t.Fatalf("what parsed does not resolve: %v", err)
		}
		var back Policy
		if err := json.Unmarshal([]byte(toJSON(t, p)), &back); err != nil || toJSON(t, back) != toJSON(t, p) {
			t.Fatalf("%s came back as %s, %v", toJSON(t, p), toJSON(t, back), err)
		}
	})
}
