package schema

import (
	"encoding/json"
	"errors"

	strict "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Decode reads arguments as encoding/json does. It first tries a stricter decoder,
// which is several times as fast and takes nearly all of them. It also takes 1.0
// and 1e2 for whole numbers, as JSON Schema does.
func Decode[In any](args json.RawMessage, in *In) error {
	if strict.Unmarshal(args, in, knownMembers) == nil {
		return nil
	}
	*in = *new(In)
	err := json.Unmarshal(args, in)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		if plain, formatErr := jsontext.AppendFormat(nil, args, jsontext.CanonicalizeRawFloats(true)); formatErr == nil {
			return json.Unmarshal(plain, in)
		}
	}
	return err
}

var knownMembers = strict.RejectUnknownMembers(true)
