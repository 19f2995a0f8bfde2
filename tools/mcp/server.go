package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/environ"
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

// expanded returns s with its references filled in, if it is then valid.
func (s Server) expanded(env *environ.Expansion) (Server, error) {
	s.Command = env.Expand(s.Command)
	s.Cwd = env.Expand(s.Cwd)
	s.URL = env.Expand(s.URL)
	s.Args = slices.Clone(s.Args)
	s.Env = maps.Clone(s.Env)
	s.Headers = maps.Clone(s.Headers)
	for i, arg := range s.Args {
		s.Args[i] = env.Expand(arg)
	}
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for key, value := range values {
			values[key] = env.Expand(value)
		}
	}
	return s, cmp.Or(env.Err(), s.validate())
}
