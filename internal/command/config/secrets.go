package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// withheld stands for a value that may be a secret, in journals and on screens.
const withheld = "(withheld)"

// WithoutSecrets returns c with each value that could hold a secret withheld:
// headers, environments, a model's URL with a user or a query, body fields with a
// secret's name, and a server's URL and arguments unless they are plainly harmless.
// A value that takes all that is secret from a ${VARIABLE} is kept.
func (c Config) WithoutSecrets() Config {
	return c.mapSecrets(func(_, value string, suspect bool) string {
		if suspect && value != "" && !onlyRefers(value) {
			return withheld
		}
		return value
	})
}

// WithSecrets fills what [Config.WithoutSecrets] withheld from the config file at
// path, which it reads only if there is something to fill.
func (c Config) WithSecrets(path string) (Config, error) {
	var known map[string]string
	var err error
	filled := c.mapSecrets(func(key, value string, _ bool) string {
		if value != withheld {
			return value
		}
		if known == nil {
			known = secretsIn(path)
		}
		value, ok := known[key]
		if !ok && err == nil {
			err = fmt.Errorf("%s may be a secret, so the journal does not hold it; give it again with --config or --set", key)
		}
		return value
	})
	return filled, err
}

func secretsIn(path string) map[string]string {
	var source Config
	// A file that is gone or broken by now just has none.
	_, _ = source.Load(path)
	known := map[string]string{}
	source.mapSecrets(func(key, value string, _ bool) string {
		known[key] = value
		return value
	})
	maps.DeleteFunc(known, func(_, value string) bool { return value == "" })
	return known
}

// secretMapper returns a new value for the one at key.
type secretMapper func(key, value string, suspect bool) string

// mapSecrets returns a copy of c with each value that could hold a secret mapped.
func (c Config) mapSecrets(f secretMapper) Config {
	c.Model = f.model("model", c.Model)
	c.Fallbacks = slices.Clone(c.Fallbacks)
	c.Agents = maps.Clone(c.Agents)
	c.MCPServers = maps.Clone(c.MCPServers)
	for i, m := range c.Fallbacks {
		c.Fallbacks[i] = f.model("fallbacks."+strconv.Itoa(i), m)
	}
	for name, a := range c.Agents {
		a.Model = f.model("agents."+name+".model", a.Model)
		c.Agents[name] = a
	}
	for name, s := range c.MCPServers {
		c.MCPServers[name] = f.server("mcpServers."+name, s)
	}
	return c
}

func (f secretMapper) model(key string, m Model) Model {
	m.BaseURL = f(key+".base_url", m.BaseURL, strings.ContainsAny(m.BaseURL, "@?#"))
	m.Headers = f.all(key+".headers", m.Headers)
	m.ExtraBody = maps.Clone(m.ExtraBody)
	for field, raw := range m.ExtraBody {
		value := string(raw)
		if value == strconv.Quote(withheld) {
			value = withheld
		}
		value = f(key+".extra_body."+field, value, holdsSecretField(field, value))
		if value == withheld {
			value = strconv.Quote(withheld)
		}
		m.ExtraBody[field] = json.RawMessage(value)
	}
	return m
}

func (f secretMapper) server(key string, s Server) Server {
	s.URL = f(key+".url", s.URL, !harmlessURL.MatchString(s.URL))
	s.Headers = f.all(key+".headers", s.Headers)
	s.Env = f.all(key+".env", s.Env)
	args := slices.Clone(s.Args)
	for i, arg := range s.Args {
		args[i] = f(key+".args."+strconv.Itoa(i), arg, !harmlessArgument(s.Command, s.Args[:i], arg))
	}
	s.Args = args
	return s
}

func (f secretMapper) all(key string, values map[string]string) map[string]string {
	values = maps.Clone(values)
	for name, value := range values {
		values[name] = f(key+"."+name, value, true)
	}
	return values
}
