package dialect

import (
	"bytes"
	"crypto/rand"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// A new id is this mark, 16 random characters, a hyphen and the server's own id.
// So the server can be given its own back, and nothing needs to be remembered.
const newIDMark = "afsm"

// newIDs finds the start of a JSON string that is a new id for one that was not empty.
var newIDs = regexp.MustCompile(`"` + newIDMark + `[A-Z2-7]{16}-[^"]`)

// addedIDs finds the members that give a new id to a call, or its result, that had none.
var addedIDs = regexp.MustCompile(addedID + `\s*,|,\s*` + addedID)

const addedID = `"(id|tool_call_id)"\s*:\s*"` + newIDMark + `[A-Z2-7]{16}-"`

func newID(own string) string { return newIDMark + rand.Text()[:16] + "-" + own }

// withOwnIDs gives a request's calls and results the server's ids again.
func withOwnIDs(o Options, body []byte) []byte {
	if !bytes.Contains(body, []byte(`"`+newIDMark)) {
		return body
	}
	if o.API.optionalIDs {
		body = addedIDs.ReplaceAll(body, nil)
	}
	var out []byte
	from := 0
	for _, found := range newIDs.FindAllIndex(body, -1) {
		// An id that a text only quotes has a backslash before its quotation mark.
		if start := found[0] + 1; !bytes.HasSuffix(body[:start], []byte(`\"`)) {
			out = append(out, body[from:start]...)
			from = found[1] - 1
		}
	}
	return append(out, body[from:]...)
}

// Unique reports whether an id is random enough never to recur. Hyphens aside, it
// has to hold 16 letters and digits in a row, which change six times between digits,
// capitals and small letters. A counter, a time or a short word does not.
func Unique(id string) bool {
	if newIDs.MatchString(`"` + id + " ") {
		return true
	}
	length, changes, before := 0, 0, 0
	for _, r := range strings.ReplaceAll(id, "-", "") {
		class := slices.Index([]bool{unicode.IsDigit(r), unicode.IsUpper(r), unicode.IsLower(r)}, true)
		if class < 0 {
			length, changes = 0, 0
			continue
		}
		if length > 0 && class != before {
			changes++
		}
		length++
		before = class
		if length >= 16 && changes >= 6 {
			return true
		}
	}
	return false
}

// renames reports whether a call gets a new id. Some servers make an id of the
// tool's name, which can look random.
func (o Options) renames(c llm.Call) bool {
	if o.Recurs == nil || o.idless {
		return false
	}
	return !Unique(c.ID) || len(c.Name) > 3 && strings.Contains(c.ID, c.Name) || o.Recurs(c.ID)
}

// rename gives new ids to the calls that need them, and reports whether any did.
func (o Options) rename(parts []wire.Part) (renamed bool) {
	for i, p := range parts {
		if p.IsCall() && o.renames(*p.Call) {
			p.Call.ID = newID(p.Call.ID)
			parts[i].Raw = withID(p.Raw, p.Call.ID)
			renamed = true
		}
	}
	return renamed
}

// withID puts a call's id where a call or result of any API has it.
func withID(raw wire.JSON, id string) wire.JSON {
	v, member := scan.Of(raw), "id"
	switch nested := v.Either("functionCall", "functionResponse", "function_response"); {
	case nested.Given():
		return wire.With(raw, string(nested.Key), withID(nested.Raw, id))
	case strings.HasSuffix(v.Get("type").Text(), "_call"):
		member = "call_id"
	case v.Has("role"):
		member = "tool_call_id"
	}
	return wire.With(raw, member, wire.Optional(id))
}

// appendID adds an id, unless it is empty or the same as the one before.
func appendID(ids []string, id string) []string {
	if id == "" || len(ids) > 0 && ids[len(ids)-1] == id {
		return ids
	}
	return append(ids, id)
}
