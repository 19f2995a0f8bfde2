package environ

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
)

const (
	// Redacted stands in a message for a secret.
	Redacted = "[redacted]"
	// LongSecret is the length below which a secret, such as the dummy key "x", is
	// also part of many words.
	LongSecret = 8
	// PublicQuery is the one query parameter that is no secret. It is Azure's, and is
	// needed again to resume a run.
	PublicQuery = "api-version"
)

var secretName = regexp.MustCompile(`(?i)auth|key|token|secret|cookie|passw|passphrase|pwd|credential|signature|bearer|jwt`)

// NamesSecret reports whether the name of a header, field or flag says that its
// value is a secret. The same names are kept from journals, from errors and from
// child processes.
func NamesSecret(name string) bool { return secretName.MatchString(name) }

// SecretsIn returns the credentials and query values of a URL.
func SecretsIn(u *url.URL) (secrets []string) {
	for name, values := range u.Query() {
		if name != PublicQuery {
			secrets = append(secrets, values...)
		}
	}
	if u.User != nil {
		password, _ := u.User.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password))
		secrets = append(secrets, cmp.Or(password, u.User.Username()), basic)
	}
	return secrets
}
