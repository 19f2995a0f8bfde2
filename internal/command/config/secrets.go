package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/agentfsm/agentfsm/internal/base/environ"
)

// These stand for a value that may be a secret, in journals and on screens.
const (
	withheld = "(withheld)"
	// notInFile is for a value that the config file does not give, so that a resumed
	// run does not take the file's other value in its place.
	notInFile = "(withheld, not in the config file)"
)

var (
	// onlyReference matches a value in which nothing but a variable's name is written out.
	onlyReference = regexp.MustCompile(`^(Bearer )?\$\{(env:)?\w+\}$`)
	plainlyPublic = regexp.MustCompile(`^(--[a-z-]+|https?://[\w.:-]+(/(mcp)?)?)$`)
	// textField finds the JSON members whose values could hold text.
	textField = regexp.MustCompile(`"([^"]*)"\s*:\s*["\[{]`)
)

// WithoutSecrets returns c for people to read. It withholds what [Config.ForJournal]
// does, but for servers' commands, folders, long flags and bare addresses.
func (c Config) WithoutSecrets() Config {
	shown := c.mapSecrets(func(_, _ string) string { return withheld })
	show := func(value string) string {
		if value == "" || plainlyPublic.MatchString(value) || onlyReference.MatchString(value) {
			return value
		}
		return withheld
	}
	for name, given := range c.MCPServers {
		s := shown.MCPServers[name]
		s.Command = given.Command
		s.Cwd = given.Cwd
		s.URL = show(given.URL)
		s.Args = slices.Clone(given.Args)
		for i, arg := range s.Args {
			s.Args[i] = show(arg)
		}
		shown.MCPServers[name] = s
	}
	return shown
}

// ForJournal withholds each literal that could hold a secret: every one of an MCP
// entry, headers, a model's URL with a user or a query, and body fields with a secret's
// name. c was read from the file at path. Values that the journal holds already, which
// are those of recorded, stay: its run may have no file to find them in.
func (c Config) ForJournal(path string, recorded Config) Config {
	inFile, inJournal := secretsIn(path), recorded.values()
	return c.mapSecrets(func(key, value string) string {
		switch value {
		case inJournal[key]:
			return value
		case inFile()[key]:
			return withheld
		}
		return notInFile
	})
}

// WithSecrets fills in what was withheld from the config file at path.
func (c Config) WithSecrets(path string) (Config, error) {
	inFile := secretsIn(path)
	var missing []string
	filled := c.mapSecrets(func(key, value string) string {
		switch {
		case value == withheld && inFile()[key] != "":
			return inFile()[key]
		case value == withheld, value == notInFile:
			missing = append(missing, key)
		}
		return value
	})
	if len(missing) > 0 {
		slices.Sort(missing)
		return filled, fmt.Errorf("%s may be a secret, so the journal does not hold it; give it again with --config or --set", strings.Join(missing, ", "))
	}
	return filled, nil
}

// secretsIn reads the file at path when it is first asked. A file that is gone or
// broken by then, or that was a pipe, just has no secrets.
func secretsIn(path string) func() map[string]string {
	return sync.OnceValue(func() map[string]string {
		var source Config
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			_, _ = source.Load(path)
		}
		return source.values()
	})
}

// values returns, by key, each value that could hold a secret, and each reference
// that stands in the place of one.
func (c Config) values() map[string]string {
	found := map[string]string{}
	c.mapValues(func(key, value string, _ bool) string {
		found[key] = value
		return value
	})
	return found
}

// mapSecrets returns a copy of c with each literal that could hold a secret mapped.
func (c Config) mapSecrets(f func(key, value string) string) Config {
	return c.mapValues(func(key, value string, suspect bool) string {
		if isWithheld(value) || suspect && value != "" && !onlyReference.MatchString(value) {
			return f(key, value)
		}
		return value
	})
}

func isWithheld(value string) bool { return value == withheld || value == notInFile }

// valueMapper returns a new value for the one at key.
type valueMapper func(key, value string, suspect bool) string

func (c Config) mapValues(f valueMapper) Config {
	c.mapModels(f.model)
	c.MCPServers = maps.Clone(c.MCPServers)
	for name, s := range c.MCPServers {
		c.MCPServers[name] = f.server("mcpServers."+name, s)
	}
	return c
}

func (f valueMapper) model(key string, m Model) Model {
	m.BaseURL = f(key+".base_url", m.BaseURL, strings.ContainsAny(m.BaseURL, "@?#"))
	m.Headers = f.all(key+".headers", m.Headers)
	m.ExtraBody = maps.Clone(m.ExtraBody)
	for field, raw := range m.ExtraBody {
		value := string(raw)
		if word := strings.Trim(value, `"`); isWithheld(word) {
			value = word
		}
		members := textField.FindAllStringSubmatch(`"`+field+`":`+value, -1)
		suspect := slices.ContainsFunc(members, func(match []string) bool { return environ.NamesSecret(match[1]) })
		value = f(key+".extra_body."+field, value, suspect)
		if isWithheld(value) {
			value = strconv.Quote(value)
		}
		m.ExtraBody[field] = json.RawMessage(value)
	}
	return m
}

func (f valueMapper) server(key string, s Server) Server {
	s.Command = f(key+".command", s.Command, true)
	s.Cwd = f(key+".cwd", s.Cwd, true)
	s.URL = f(key+".url", s.URL, true)
	s.Headers = f.all(key+".headers", s.Headers)
	s.Env = f.all(key+".env", s.Env)
	// The arguments are one value, so that a new list is not mixed with the old one.
	// Older journals withhold single ones. No argument can hold a NUL.
	args := strings.Join(s.Args, "\x00")
	if slices.Contains(s.Args, withheld) {
		args = withheld
	}
	literal := slices.ContainsFunc(s.Args, func(arg string) bool { return !onlyReference.MatchString(arg) })
	if mapped := f(key+".args", args, literal); mapped != "" {
		s.Args = strings.Split(mapped, "\x00")
	}
	return s
}

func (f valueMapper) all(key string, values map[string]string) map[string]string {
	values = maps.Clone(values)
	for name, value := range values {
		values[name] = f(key+"."+name, value, true)
	}
	return values
}
