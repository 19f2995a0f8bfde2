package mcp

import (
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/environ"
)

// longWord matches what is taken for a token wherever it stands, if it holds a digit.
var longWord = regexp.MustCompile(`[\w-]{16,}`)

// secrets returns the texts of an entry that could be secrets. An error quotes the
// server's URL or its log, and goes to the model and into the journal.
func (s Server) secrets() []string {
	values := slices.AppendSeq(slices.Collect(maps.Values(s.Env)), maps.Values(s.Headers))
	secrets := slices.Clone(values)
	for _, value := range values {
		_, credentials, _ := strings.Cut(value, " ") // as in "Bearer TOKEN"
		secrets = append(secrets, credentials)
	}
	for i, arg := range s.Args {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && strings.HasPrefix(flag, "-") && i+1 < len(s.Args) {
			value = s.Args[i+1]
		}
		if environ.NamesSecret(flag) {
			secrets = append(secrets, value)
		}
	}
	for _, value := range slices.Concat(values, s.Args, []string{s.URL}) {
		if u, err := url.Parse(value); err == nil {
			secrets = append(secrets, environ.SecretsIn(u)...)
		}
		for _, word := range longWord.FindAllString(value, -1) {
			if strings.ContainsAny(word, "0123456789") {
				secrets = append(secrets, word)
			}
		}
	}
	return secrets
}

// conceal returns err with each variable's value turned back into its reference,
// and without the entry's other secrets.
func (s *Session) conceal(err error) error { return concealed{s.variables.Conceal(err.Error()), err} }

// concealed answers [errors.Is] for its cause, but does not give it away.
type concealed struct {
	message string
	cause   error
}

func (c concealed) Error() string { return c.message }

func (c concealed) Is(target error) bool { return errors.Is(c.cause, target) }
