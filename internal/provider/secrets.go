package provider

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/environ"
)

// secrets are the texts that must reach no error.
type secrets struct {
	long environ.Mask
	// A short one, such as the dummy key "x", is hidden only where it stands alone.
	short []*regexp.Regexp
}

func secretsOf(key string, base *url.URL, headers http.Header) (s secrets) {
	texts := []string{key}
	for name, values := range headers {
		if environ.NamesSecret(name) {
			_, credentials, _ := strings.Cut(values[0], " ")
			texts = append(texts, values[0], credentials)
		}
	}
	if base != nil {
		texts = append(texts, environ.SecretsIn(base)...)
	}
	for _, text := range texts {
		spellings := regexp.QuoteMeta(text) + "|" + regexp.QuoteMeta(url.QueryEscape(text)) + "|" + regexp.QuoteMeta(strings.ReplaceAll(text, "/", `\/`))
		if len(text) >= environ.LongSecret {
			s.long.Add(text, environ.Redacted)
		} else if alone, err := regexp.Compile(`(^|[\s"'=:])(?:` + spellings + `)($|[\s"',;&)]|\.\s|\.$)`); err == nil && text != "" {
			s.short = append(s.short, alone)
		}
	}
	return s
}

func (s secrets) redact(text string) string {
	text = s.long.Hide(text)
	for _, alone := range s.short {
		text = alone.ReplaceAllString(text, "${1}"+environ.Redacted+"${2}")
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
