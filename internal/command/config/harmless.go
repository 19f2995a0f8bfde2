package config

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/environ"
)

// A secret can have any shape, so these patterns describe what is harmless, and
// all else is withheld. They match a value in which each ${VAR} has become $.
const (
	// word is a name as people write it, such as server-git or v1. A generated
	// secret is longer, or has capitals, or has digits among its letters.
	word = `[a-z]{1,20}\d{0,2}(?:[._-][a-z]{1,20}\d{0,2})*`
	// wordPath is a path of words and references, with its leading slash.
	wordPath = `(?:/(?:` + word + `|\$)?)*`
	// referringURL spells out no password, and no value in its query.
	referringURL = `(?:[a-z+]+://(?:(?:` + word + `|\$):\$@|\$@)?[\w.$\[\]:-]+|\$)` + wordPath + `(?:\?[\w-]+=\$(?:&[\w-]+=\$)*)?`
	// label is what may stand before a reference: NAME=, --flag=, Header: or user:,
	// and a scheme of authentication.
	label = `(?:[\w.-]+=|[A-Za-z-]+: ?|\$:)?(?i:(?:bearer|basic|token) )?`
)

var (
	harmlessURL       = regexp.MustCompile(`^` + referringURL + `$`)
	labelledReference = regexp.MustCompile(`^` + label + `(?:` + referringURL + `)$`)
	bareFlag          = regexp.MustCompile(`^(?:-[a-zA-Z]|--(?:` + word + `)?)$`)
	filePath          = regexp.MustCompile(`^(?:~|\.\.?|[A-Z]:)?(?:[/\\][\w.-]*)+$|^\.$`)
	packageName       = regexp.MustCompile(`^@?` + word + wordPath + `(?:@latest|@[\d.]+)?$`)
	// textField finds the JSON members whose values could hold text.
	textField = regexp.MustCompile(`"([^"]*)"\s*:\s*["\[{]`)
)

var (
	// launchers take the name of the server to start as their first operand.
	launchers = strings.Fields("npx bunx npm pnpm yarn node bun deno uv uvx pipx python docker podman go")
	// launcherFlags are those of theirs that no secret follows.
	launcherFlags = strings.Fields("-y --yes -m -i --rm --")
	subcommands   = strings.Fields("run exec dlx tool serve server start stdio mcp")
)

// onlyRefers reports whether value has a reference, and nothing beside it that
// could be a secret. A reference with a default could hold one.
func onlyRefers(value string) bool {
	return len(environ.Names(value)) > 0 && !strings.Contains(value, ":-") && labelledReference.MatchString(environ.Marked(value, "$"))
}

// harmlessArgument reports whether an argument of a server is a flag, a path, a common
// subcommand or the package that a launcher starts, given the arguments before it.
// Any other word could be a password.
func harmlessArgument(command string, earlier []string, arg string) bool {
	var before string
	if len(earlier) > 0 {
		before = earlier[len(earlier)-1]
	}
	switch {
	case bareFlag.MatchString(arg):
		return true
	case environ.NamesSecret(before) && !strings.ContainsAny(before, "=:"):
		return false
	case filePath.MatchString(arg), strings.Contains(arg, "://") && harmlessURL.MatchString(arg):
		return true
	case bareFlag.MatchString(before) && !slices.Contains(launcherFlags, before):
		return false // it may be that flag's value
	case slices.Contains(subcommands, arg):
		return true
	}
	program := strings.TrimRight(filepath.Base(command), "0123456789.")
	return slices.Contains(launchers, program) && !slices.ContainsFunc(earlier, isOperand) && packageName.MatchString(arg)
}

func isOperand(arg string) bool {
	return !bareFlag.MatchString(arg) && !slices.Contains(subcommands, arg)
}

// holdsSecretField reports whether a field of a request's body, or one inside
// it, has a secret's name and is no number.
func holdsSecretField(field, value string) bool {
	return slices.ContainsFunc(textField.FindAllStringSubmatch(`"`+field+`":`+value, -1), func(match []string) bool {
		return environ.NamesSecret(match[1])
	})
}
