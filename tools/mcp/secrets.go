package mcp

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// hideEntry keeps what a server is given out of errors, which quote its URL or its
// log, and go to the model and into the journal. Any of it could be a secret, so each
// value, and each long word of one, is shown by its key.
func (s *Session) hideEntry() {
	values := map[string]string{"url": s.server.URL}
	for i, arg := range s.server.Args {
		values["args."+strconv.Itoa(i)] = arg
	}
	for block, members := range map[string]map[string]string{"env.": s.server.Env, "headers.": s.server.Headers} {
		for name, value := range members {
			values[block+name] = value
			s.secrets.AddIfSecret(name, value)
		}
	}
	isSeparator := func(r rune) bool { return strings.ContainsRune(" =:@;,/?&\"'", r) }
	for _, key := range slices.Sorted(maps.Keys(values)) {
		s.variables.Hide(values[key], "<"+key+">")
		for word := range strings.FieldsFuncSeq(values[key], isSeparator) {
			s.variables.Hide(word, "<"+key+">")
		}
	}
}

// conceal returns err with each variable's value turned back into its reference, and
// without the entry's other values. Only then is it shortened, so that none is cut in two.
func (s *Session) conceal(err error) error {
	const longest = 2500
	return concealed{text.Clip(environ.Secrets().Hide(s.variables.Conceal(err.Error())), longest), err}
}

// concealed answers [errors.Is] for its cause, but does not give it away.
type concealed struct {
	message string
	cause   error
}

func (c concealed) Error() string { return c.message }

func (c concealed) Is(target error) bool { return errors.Is(c.cause, target) }
