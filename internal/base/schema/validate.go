package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/agentfsm/agentfsm/internal/base/jsonscan"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Validator checks JSON text against one schema. It is safe for concurrent use.
type Validator struct {
	schema *jsonschema.Schema
	plain  plain
}

// compiled remembers validators, since every run of an agent needs the same ones
// and compiling costs as much as dozens of steps.
var (
	compiled  = map[string]*Validator{}
	compiling sync.Mutex
)

const maxCompiled = 1024

// Compile returns the validator of a schema; an empty one accepts any value. It
// follows no reference to a file or URL.
func Compile(raw json.RawMessage) (*Validator, error) {
	compiling.Lock()
	defer compiling.Unlock()
	if v := compiled[string(raw)]; v != nil {
		return v, nil
	}
	if len(compiled) >= maxCompiled {
		clear(compiled)
	}
	v, err := compile(raw)
	compiled[string(raw)] = v
	return v, err
}

func compile(raw json.RawMessage) (*Validator, error) {
	if len(raw) == 0 {
		raw = json.RawMessage("{}")
	}
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if err != nil {
		return nil, fmt.Errorf("the schema is not JSON: %w", err)
	}
	const url = "schema:///tool"
	c := jsonschema.NewCompiler()
	c.UseLoader(jsonschema.SchemeURLLoader{})
	c.UseRegexpEngine(compilePattern)
	if err := c.AddResource(url, doc); err != nil {
		return nil, err
	}
	s, err := c.Compile(url)
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid: %s", text.Brief(err.Error(), 400))
	}
	v := &Validator{schema: s}
	return v, v.plain.UnmarshalJSON(raw)
}

// compilePattern lets through every string for a pattern that Go cannot compile.
// Schemas from other ecosystems use look-ahead, and one such pattern should not
// cost an agent the tool, which checks its own input anyway.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	if re, err := regexp.Compile(pattern); err == nil {
		return re, nil
	}
	return regexp.Compile("")
}

// TakesObjects is false if the schema's type rules out an object.
func (v *Validator) TakesObjects() bool {
	return v.schema.Types == nil || slices.Contains(v.schema.Types.ToStrings(), "object")
}

// Check returns nil if value is JSON that fits the schema. The error is the same
// for the same input, and is written for the model that has to mend it.
func (v *Validator) Check(value string) error {
	if v.acceptsPlainly(value) {
		return nil
	}
	return v.checkFully(value)
}

func (v *Validator) acceptsPlainly(value string) bool {
	s := jsonscan.Borrow(value)
	defer s.Return()
	return v.plain.accepts(&s.Decoder) && s.AtEnd()
}

func (v *Validator) checkFully(value string) error {
	// Duplicate keys are refused: a person could approve one value and the tool
	// read the other.
	if !jsontext.Value(value).IsValid(lenient) {
		return syntaxError(value)
	}
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(value))
	if err != nil {
		return err
	}
	if hugeNumber(doc) {
		return errors.New("a number is out of range")
	}
	err = v.schema.Validate(doc)
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return cmp.Or(err, v.top().checkCase(doc, true))
	}
	const most = 8
	faults := faults(invalid, nil)
	slices.Sort(faults) // the library finds them in map order
	faults = slices.Compact(faults)
	return errors.New(strings.Join(faults[:min(len(faults), most)], "; "))
}

var lenient = jsontext.AllowInvalidUTF8(true)

func syntaxError(value string) error {
	// encoding/json words its errors the same way in every process.
	if err := json.Unmarshal([]byte(value), new(json.RawMessage)); err != nil {
		return fmt.Errorf("not valid JSON: %w", err)
	}
	return errors.New("not valid JSON: a key stands twice in one object")
}

// hugeNumber finds numbers such as 1e999999999, which the library would write
// out in full to compare them.
func hugeNumber(doc any) bool {
	switch doc := doc.(type) {
	case json.Number:
		_, exponent, _ := strings.Cut(strings.ToLower(string(doc)), "e")
		return len(strings.TrimLeft(exponent, "+-0")) > 3
	case []any:
		return slices.ContainsFunc(doc, hugeNumber)
	case map[string]any:
		return hugeNumber(slices.Collect(maps.Values(doc)))
	}
	return false
}

var english = sync.OnceValue(func() *message.Printer { return message.NewPrinter(language.English) })

func faults(e *jsonschema.ValidationError, found []string) []string {
	for _, cause := range e.Causes {
		found = faults(cause, found)
	}
	if len(e.Causes) > 0 {
		return found
	}
	if extra, ok := e.ErrorKind.(*kind.AdditionalProperties); ok {
		slices.Sort(extra.Properties)
	}
	fault := e.ErrorKind.LocalizedString(english())
	if len(e.InstanceLocation) > 0 {
		fault = strings.Join(e.InstanceLocation, ".") + ": " + fault
	}
	return append(found, text.Brief(fault, 300))
}
