package mcp

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Server is an entry of the usual mcpServers block. It has a Command or a URL.
//
// In every value but Type, [Connect] replaces ${VAR} and ${VAR:-default} from
// the environment, so that a Server holds no secret and can be stored.
type Server struct {
	// Type is "stdio" or "http" (streamable HTTP), and may be left out.
	Type string `json:"type,omitempty"`

	// Command is started with Args in Cwd, and spoken to over stdio.
	Command string   `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	Cwd     string   `json:"cwd,omitempty"`
	// Env is added to this process's environment, from which the adapters' keys,
	// such as OPENAI_API_KEY, have been removed.
	Env map[string]string `json:"env,omitempty"`

	// URL is a streamable HTTP endpoint. Headers are sent with each request.
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

func (s Server) validate() error {
	overHTTP := slices.Contains([]string{"http", "streamable-http", "streamable_http", "streamableHttp"}, s.Type)
	u, err := url.Parse(s.URL)
	switch {
	case (s.Command == "") == (s.URL == ""):
		return errors.New("give either command or url")
	case !overHTTP && s.Type != "stdio" && s.Type != "":
		return fmt.Errorf(`type %q is not supported: use "stdio", or "http" for streamable HTTP`, s.Type)
	case s.Type != "" && overHTTP != (s.URL != ""):
		return errors.New(`type "http" needs a url, and type "stdio" a command`)
	case s.URL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https"):
		return errors.New("url must be a whole http or https URL")
	}
	return nil
}

// fillIn replaces the references in the session's entry. It also keeps what the server
// is given out of errors, which quote its URL or its log, and go to the model and into the
// journal. Any of it could be a secret, so each value, and each long word of one, is shown by its key.
func (s *Session) fillIn() {
	isSeparator := func(r rune) bool { return strings.ContainsRune(" =:@;,/?&\"'", r) }
	hidden := func(key, written string) string {
		value := s.variables.Expand(written)
		for _, part := range append([]string{value}, strings.FieldsFunc(value, isSeparator)...) {
			s.variables.Hide(part, "<"+key+">")
		}
		return value
	}
	block := func(key string, written map[string]string) map[string]string {
		values := map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(written)) {
			values[name] = hidden(key+"."+name, written[name])
			s.secrets.AddIfSecret(name, values[name])
		}
		return values
	}
	entry := &s.server
	entry.Command = s.variables.Expand(entry.Command)
	entry.Cwd = s.variables.Expand(entry.Cwd)
	entry.Args = slices.Clone(entry.Args)
	for i, arg := range entry.Args {
		entry.Args[i] = hidden("args."+strconv.Itoa(i), arg)
	}
	entry.Env = block("env", entry.Env)
	entry.Headers = block("headers", entry.Headers)
	entry.URL = hidden("url", entry.URL)
}

// failure puts the server's name and what happened before err. It turns each variable's
// value back into its reference, and leaves out the entry's other values. Only then is
// the text shortened, so that none is cut in two.
func (s *Session) failure(what string, err error) error {
	const longest = 2500
	cause := text.Clip(environ.Secrets().Hide(s.variables.Conceal(err.Error())), longest)
	return concealed{strings.TrimSpace(fmt.Sprintf("MCP server %q %s", s.name, what)) + ": " + cause, err}
}

// concealed answers [errors.Is] for its cause, but does not give it away.
type concealed struct {
	message string
	cause   error
}

func (c concealed) Error() string { return c.message }

func (c concealed) Is(target error) bool { return errors.Is(c.cause, target) }
