package transcript

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
)

// addMeta takes the scalar members of v, and those of its objects under dotted
// names, but for the members named in except.
func (b *builder) addMeta(v scan.Value, except ...string) {
	for _, member := range v.Members() {
		name := string(member.Key)
		if slices.Contains(except, name) {
			continue
		}
		b.setMeta(name, member)
		for _, inner := range member.Members() {
			b.setMeta(name+"."+string(inner.Key), inner)
		}
	}
}

// setMeta keeps v if it is a scalar.
func (b *builder) setMeta(name string, v scan.Value) {
	var value []byte
	switch kind := v.Kind(); {
	case kind == 0, kind == '{', kind == '[':
		return
	case kind == '"':
		// One spelling for one text, so that values can be compared as bytes.
		value = wire.Quote(v.Text())
	case kind == '0' && !jsontext.Value(v.Raw).IsValid():
		b.warnAt(v.Line, "the field "+quote(name)+" is not a valid number and was left out")
		return
	default:
		value = bytes.Clone(v.Raw)
	}
	if b.run.Meta == nil {
		b.run.Meta = map[string]json.RawMessage{}
	}
	b.run.Meta[strings.ToValidUTF8(name, "\ufffd")] = value
}

func (b *builder) textMeta(name, value string) { b.setMeta(name, scan.Of(wire.Optional(value))) }

// firstMeta takes those of the named members of v that are not known yet.
func (b *builder) firstMeta(v scan.Value, names ...string) {
	for _, name := range names {
		if b.run.Meta[name] == nil {
			b.setMeta(name, v.Get(name))
		}
	}
}
