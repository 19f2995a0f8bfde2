package provider

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/environ"
)

// secrets are the texts that must reach no error, longest first.
type secrets []string

func secretsOf(key string, base *url.URL, headers http.Header) secrets {
	s := secrets{key}
	for name, values := range headers {
		if environ.NamesSecret(name) {
			_, credentials, _ := strings.Cut(values[0], " ")
			s = append(s, values[0], credentials)
		}
	}
	if base != nil {
		s = append(s, environ.SecretsIn(base)...)
	}
	for _, secret := range s {
		s = append(s, url.QueryEscape(secret), strings.ReplaceAll(secret, "/", `\/`))
	}
	s = slices.DeleteFunc(s, func(secret string) bool { return secret == "" })
	slices.SortFunc(s, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(s)
}

// redact replaces each secret in text: a short one only where it stands alone.
func (s secrets) redact(text string) string {
	for _, secret := range s {
		if len(secret) >= environ.LongSecret {
			text = strings.ReplaceAll(text, secret, environ.Redacted)
		} else if alone, err := regexp.Compile(`(^|[\s"'=:])` + regexp.QuoteMeta(secret) + `($|[\s"',;&)]|\.\s|\.$)`); err == nil {
			text = alone.ReplaceAllString(text, "${1}"+environ.Redacted+"${2}")
		}
	}
	return text
}

// inPath redacts a URL whose path repeats a secret. It spares the host, which a
// dummy key such as "localhost" may match.
func (s secrets) inPath(shown string) string {
	parts := strings.SplitN(shown, "/", 4)
	if len(parts) == 4 {
		parts[3] = s.redact(parts[3])
	}
	return strings.Join(parts, "/")
}

// public returns u without the parts that can hold a secret.
func public(u *url.URL) string {
	shown := url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimSuffix(u.Path, "/")}
	if version := u.Query()[environ.PublicQuery]; version != nil {
		shown.RawQuery = url.Values{environ.PublicQuery: version}.Encode()
	}
	return shown.String()
}
