package schema

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"
)

func TestMend(t *testing.T) {
	v, err := Compile([]byte(`{
		"type": "object", "additionalProperties": false,
		"$defs": {"point": {"type": "object", "properties": {"x": {"type": "number"}, "y": {"type": "number"}}, "required": ["x"]}},
		"properties": {
			"n": {"type": "integer", "maximum": 9}, "b": {"type": "boolean"}, "s": {"type": "string"}, "a/b": {"type": "integer"}, "é ~%": {"type": "integer"},
			"nullable": {"type": ["integer", "null"]}, "level": {"enum": [1, 2]},
			"either": {"anyOf": [{"type": "string", "minLength": 3}, {"type": "integer"}]},
			"list": {"type": "array", "items": {"type": "integer"}},
			"map": {"type": "object", "additionalProperties": {"type": "string"}},
			"properties": {"items": {"type": "string"}, "additionalProperties": {"type": "string"}},
			"point": {"$ref": "#/$defs/point"}, "maybe": {"anyOf": [{"$ref": "#/$defs/point"}, {"type": "null"}]},
			"change": {"anyOf": [
				{"properties": {"to": {"type": "string"}}, "required": ["name"]},
				{"properties": {"to": {"type": "null"}, "id": {"type": "integer"}}}
			]}
		}}`))
	if err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		` null `:                                       `{}`,
		`"{\"n\":1}"`:                                  `{"n":1}`,
		`{"list":" [1, 2]\n","s":"[1]"}`:               `{"list":[1,2],"s":"[1]"}`,
		`{"maybe":"{\"x\":\"1\",\"y\":null}"}`:         `{"maybe":{"x":1}}`,
		`{"s": "3\u00e9<", "n": "3", "b": "true"}`:     `{"s":"3\u00e9<","n":3,"b":true}`,
		`{"s":"3","n":null,"nullable":null}`:           `{"s":"3","nullable":null}`,
		`{"s":null,"a/b":"-1","level":"2"}`:            `{"a/b":-1,"level":2}`,
		`{"nullable":"12345678901234567890"}`:          `{"nullable":12345678901234567890}`,
		`{"a/b":null,"é ~%":null}`:                     `{}`,
		`{"list":["1",2],"point":null}`:                `{"list":[1,2]}`,
		`{"maybe":{"x":"1.50","y":null}}`:              `{"maybe":{"x":1.50}}`,
		`{"change":{"to":null,"id":"7"},"level":null}`: `{"change":{"to":null,"id":7}}`,
	} {
		if got, ok := v.Mend(args); !ok || got != want {
			t.Errorf("%s: got %s, %t; want %s", args, got, ok, want)
		}
	}
	for _, args := range []string{
		`{"n":3}`, `{"n":"10"}`, `{"n":"1.5"}`, `{"n":"03"}`, `{"n":" 3"}`, `{"n":""}`, `{"n":"null"}`, `{"n":"1e999999999"}`,
		`{"b":"True"}`, `{"b":"1"}`, `{"b":1}`, `{"s":3}`, `{"either":"3"}`, `{"list":"[1"}`, `{"list":"[true]"}`, `{"list":"{}"}`, `{"point":"{\"x\":1,\"x\":2}"}`, `{"list":[null]}`,
		`{"map":{"k":null}}`, `{"properties":{"k":null}}`, `{"properties":["a",null]}`, `{"point":{"x":null}}`, `{"other":null}`, `{"n":"3","n":"3"}`, `{"n":"3"`, `"3"`, ``,
	} {
		if got, ok := v.Mend(args); ok {
			t.Errorf("%s became %s", args, got)
		}
	}
}

func TestWhatIsMendedWasInvalidAndIsValid(t *testing.T) {
	mended := 0
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			s := schemaGen(2).Draw(t, "schema")
			s["type"] = "object"
			raw, _ := json.Marshal(s)
			v, err := compile(raw)
			if err != nil {
				t.Fatal(err)
			}
			for range 20 {
				args := valueFor(t, s)
				got, ok := v.Mend(args)
				if !ok {
					continue
				}
				mended++
				if v.Check(args) == nil || v.Check(got) != nil {
					t.Fatalf("under %s, %s became %s", raw, args, got)
				}
			}
		}
	})
	if mended < 30 {
		t.Errorf("only %d values were mended", mended)
	}
}
