package schema

import (
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func schemaGen(depth int) *rapid.Generator[map[string]any] {
	return rapid.Custom(func(t *rapid.T) map[string]any {
		kinds := []any{"object", "array", "string", "integer", "number", "boolean", "null", []string{"string", "null"}}
		if depth == 0 {
			kinds = kinds[2:]
		}
		s := map[string]any{"type": rapid.SampledFrom(kinds).Draw(t, "type")}
		names := rapid.SampledFrom([]string{"a", "b", `\u0061`})
		if depth > 0 {
			s["properties"] = rapid.MapOf(names, schemaGen(depth-1)).Draw(t, "properties")
			s["items"] = schemaGen(depth-1).Draw(t, "items")
			s["required"] = append([]string{}, rapid.SliceOfNDistinct(names, 0, 2, rapid.ID).Draw(t, "required")...)
		}
		extras := []map[string]any{
			{}, {}, {"description": "d"}, {"additionalProperties": false}, {"enum": []any{"a", nil}}, {"enum": []any{"a", `\u0062`}},
			{"enum": []any{1}}, {"minimum": 2}, {"maxItems": 0}, {"pattern": "b"}, {"not": map[string]any{}},
		}
		for keyword, value := range rapid.SampledFrom(extras).Draw(t, "extra") {
			s[keyword] = value
		}
		return s
	})
}

// valueFor mostly follows the schema, so that values get deep into it.
func valueFor(t *rapid.T, s map[string]any) string {
	var parts []string
	follows := rapid.IntRange(0, 9).Draw(t, "follows") < 9
	if properties, ok := s["properties"].(map[string]map[string]any); ok && follows && s["type"] == "object" {
		for _, name := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", `\u0061`}), 0, 3).Draw(t, "names") {
			parts = append(parts, `"`+name+`":`+valueFor(t, properties[name]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	if items, ok := s["items"].(map[string]any); ok && follows && s["type"] == "array" {
		for range rapid.IntRange(0, 2).Draw(t, "length") {
			parts = append(parts, valueFor(t, items))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	return rapid.SampledFrom([]string{`"a"`, `"3"`, `"true"`, `""`, `"\u0062"`, `1`, `1.5`, `1e99999`, `true`, `null`, `{}`, `[]`, `1 1`, `"`, ``}).Draw(t, "scalar")
}

func TestThePlainPathAcceptsNothingThatIsInvalid(t *testing.T) {
	accepted := 0
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			s := schemaGen(2).Draw(t, "schema")
			raw, _ := json.Marshal(s)
			v, err := compile(raw)
			if err != nil {
				t.Fatal(err)
			}
			for range 30 {
				if value := valueFor(t, s); v.acceptsPlainly(value) {
					accepted++
					if err := v.checkFully(value); err != nil {
						t.Fatalf("%s accepts %s: %v", raw, value, err)
					}
				}
			}
		}
	})
	if accepted < 500 {
		t.Errorf("only %d values were accepted", accepted)
	}
}

func TestCheck(t *testing.T) {
	v, err := Compile([]byte(`{"type":"object","properties":{"n":{"type":"integer","maximum":5},"s":{"type":"string","pattern":"^(?!x)"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	for value, want := range map[string]string{
		`{"n":5.0,"s":"\ud83d"}`: "",
		`{"n":6,"s":1}`:          "n: maximum: got 6, want 5; s: got number, want string",
		`{"n":1,"n":1}`:          "not valid JSON: a key stands twice in one object",
		`{"n":1e999999999}`:      "a number is out of range",
		`{} {}`:                  "not valid JSON: invalid character '{' after top-level value",
	} {
		if err := v.Check(value); (err == nil) != (want == "") || err != nil && err.Error() != want {
			t.Errorf("%s: got %v, want %q", value, err, want)
		}
	}
}
