package wire

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/contrast"
)

// Pieces are a call's arguments as they were streamed.
type Pieces struct {
	joined []byte
	starts []int // of each piece in joined
}

// Add takes the next piece.
func (p *Pieces) Add(piece string) {
	if piece != "" {
		p.starts = append(p.starts, len(p.joined))
		p.joined = append(p.joined, piece...)
	}
}

// Empty reports whether nothing has come.
func (p *Pieces) Empty() bool { return len(p.joined) == 0 }

// Whole reports whether the pieces so far make one JSON object.
func (p *Pieces) Whole() bool { return isObject(p.joined) }

func isObject(text []byte) bool {
	text = bytes.TrimSpace(text)
	return bytes.HasPrefix(text, []byte("{")) && bytes.HasSuffix(text, []byte("}")) && jsontext.Value(text).IsValid(lenient)
}

// String returns the arguments. Some servers send them a second time, put all
// that came before into every piece, or send {} before or after them. Where the
// pieces do not join into JSON for such a reason, the arguments are returned
// once. Anything else stays as it came, for the model to mend.
func (p *Pieces) String() string {
	if p.Empty() || p.Whole() {
		return string(p.joined)
	}
	if args, ok := repeated(p.joined); ok {
		return args
	}
	tries := 64 // each can read all of the text
	for i, start := range slices.Backward(p.starts) {
		tail := p.joined[start:]
		if !bytes.HasPrefix(bytes.TrimSpace(tail), []byte("{")) {
			continue
		}
		if isObject(tail) && p.foretell(i, tail) {
			return string(tail)
		}
		tries--
		if tries == 0 {
			break
		}
	}
	return string(p.joined)
}

// repeated returns the last of a row of whole JSON objects, if they are all the same
// value. An empty object or a null among them counts for nothing.
func repeated(joined []byte) (args string, ok bool) {
	dec := jsontext.NewDecoder(bytes.NewReader(joined), lenient)
	for {
		value, err := dec.ReadValue()
		switch next := string(value); {
		case err != nil:
			return args, args != "" && errors.Is(err, io.EOF)
		case next == "{}" || next == "null":
		case value.Kind() != '{' || args != "" && !SameJSON(args, next):
			return "", false
		default:
			args = next
		}
	}
}

// SameJSON reports whether two texts are one value, however it is spelt.
func SameJSON(a, b string) bool { return contrast.JSON(a) == contrast.JSON(b) }

// foretell reports whether the first n pieces say nothing that whole does not:
// each goes on with it, starts it again, or is {}.
func (p *Pieces) foretell(n int, whole []byte) bool {
	whole = withoutSpace(whole)
	rest := whole
	for i := range n {
		piece := withoutSpace(p.joined[p.starts[i]:p.starts[i+1]])
		switch {
		case bytes.HasPrefix(rest, piece):
			rest = rest[len(piece):]
		case bytes.HasPrefix(whole, piece):
			rest = whole[len(piece):]
		case string(piece) == "{}":
			rest = whole
		default:
			return false
		}
	}
	return true
}

// withoutSpace lets arguments be recognised after a server has encoded them anew.
func withoutSpace(text []byte) []byte { return bytes.Join(bytes.Fields(text), nil) }
