package schema

import (
	"strings"
	"testing"
)

const order = `{
	"type": "object",
	"$defs": {"line": {"type": "object", "properties": {"count": {"type": "integer"}, "more": {"$ref": "#/$defs/line"}}}},
	"properties": {
		"amount": {"type": "integer"}, "rate": {"type": "number"}, "note": {"type": "string"}, "free": {}, "id": {}, "ID": {},
		"lines": {"type": "array", "items": {"$ref": "#/$defs/line"}},
		"stock": {"type": "object", "additionalProperties": {"anyOf": [{"type": "integer"}, {"type": "number"}]}}
	}}`

func TestNormal(t *testing.T) {
	v, err := Compile([]byte(order))
	if err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		`{"amount": 250.0}`:                             `{"amount":250}`,
		`{"amount": 2.5E2, "rate": 2.0}`:                `{"amount":250,"rate":2.0}`,
		`{"amount": -0}`:                                `{"amount":0}`,
		`{"amount": 9007199254740993.0}`:                `{"amount":9007199254740993}`,
		`{"lines": [{"more": {"count": 100e-2}}]}`:      `{"lines":[{"more":{"count":1}}]}`,
		`{"stock": {"a/b": 1e1, "c": 1.5}}`:             `{"stock":{"a/b":10,"c":1.5}}`,
		`{"amount": -3, "note": "1.0", "free": [ 1.0]}`: `{"amount": -3, "note": "1.0", "free": [ 1.0]}`,
		`{"amount": 1.0`:                                `{"amount": 1.0`,
	} {
		if got := v.Normal(args); got != want {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}

func TestKeysThatDifferOnlyInCaseAreRefused(t *testing.T) {
	v, err := Compile([]byte(order))
	if err != nil {
		t.Fatal(err)
	}
	for args, refused := range map[string]bool{
		`{"amount":900,"AMOUNT":1}`: true, `{"Amount":"900"}`: true, `{"lines":[{"Count":1}]}`: true, `{"ſtock":1}`: true, `{"to":1,"To":2}`: true,
		`{"id":1,"ID":2}`: false, `{"stock":{"a":1,"A":2}}`: false, `{"Other":1}`: false,
	} {
		if err := v.Check(args); refused != (err != nil) || refused && !strings.Contains(err.Error(), "letter case") {
			t.Errorf("%s: got %v", args, err)
		}
	}
}
