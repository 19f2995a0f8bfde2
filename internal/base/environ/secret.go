package environ

import "regexp"

var secretName = regexp.MustCompile(`(?i)auth|key|token|secret|cookie|passw|passphrase|pwd|credential|signature|bearer|jwt`)

// NamesSecret reports whether the name of a header, field or flag says that its
// value is a secret. The same names are kept from journals, from errors and from
// child processes.
func NamesSecret(name string) bool { return secretName.MatchString(name) }
