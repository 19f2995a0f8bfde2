package files

import (
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

const maxIgnoreFile = 1 << 20

// ignoreRule is a line of a .gitignore file.
type ignoreRule struct {
	prefix      string // the file's folder with a final slash; empty for the root
	glob        string
	anchored    bool // the glob is for the path below prefix, not for a name
	foldersOnly bool
	negated     bool
}

// ignoreRules are those of a folder and of the folders above it, outermost first.
type ignoreRules []ignoreRule

// rulesAbove returns the rules of the folders that lead to dir. Whoever names an
// ignored folder wants to see inside, so the rules that hide it are dropped.
func (c *call) rulesAbove(dir string) ignoreRules {
	if dir == "." {
		return nil
	}
	rules := c.withRulesOf(path.Dir(dir), c.rulesAbove(path.Dir(dir)))
	if rules.ignores(dir, true) {
		return nil
	}
	return rules
}

// withRulesOf returns outer with the rules of dir's own .gitignore, if it has one.
func (c *call) withRulesOf(dir string, outer ignoreRules) ignoreRules {
	f, _, err := c.open(path.Join(dir, ".gitignore"), os.O_RDONLY)
	if err != nil {
		return outer
	}
	defer func() { _ = f.Close() }()
	// Like git, go on with what could be read.
	data, _ := io.ReadAll(text.NewReader(io.LimitReader(f, maxIgnoreFile)))
	rules := slices.Clip(outer)
	for line := range strings.FieldsFuncSeq(string(data), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if rule, ok := parseIgnoreRule(line); ok {
			rule.prefix = strings.TrimPrefix(dir+"/", "./")
			rules = append(rules, rule)
		}
	}
	return rules
}

func parseIgnoreRule(line string) (rule ignoreRule, ok bool) {
	for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
		line = line[:len(line)-1]
	}
	if strings.HasPrefix(line, "#") {
		return rule, false
	}
	line, rule.negated = strings.CutPrefix(line, "!")
	line, rule.foldersOnly = strings.CutSuffix(line, "/")
	rule.anchored = strings.Contains(line, "/")
	if strings.HasSuffix(line, "/**") {
		// To git this means what is inside a folder, and not the folder too.
		line += "/*"
	}
	rule.glob = globDialect.Replace(strings.TrimPrefix(line, "/"))
	return rule, rule.glob != "" && doublestar.ValidatePattern(rule.glob)
}

// globDialect turns git's globs into doublestar's, in which braces are special
// and classes have no names.
var globDialect = strings.NewReplacer(
	`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
	"[:digit:]", "0-9", "[:lower:]", "a-z", "[:upper:]", "A-Z", "[:alpha:]", "a-zA-Z",
	"[:alnum:]", "a-zA-Z0-9", "[:xdigit:]", "0-9a-fA-F", "[:space:]", " \t", "[:blank:]", " \t",
)

// ignores lets the last rule that matches decide.
func (rules ignoreRules) ignores(name string, isFolder bool) bool {
	for _, rule := range slices.Backward(rules) {
		subject := path.Base(name)
		if rule.anchored {
			subject = name[len(rule.prefix):]
		}
		if (isFolder || !rule.foldersOnly) && doublestar.MatchUnvalidated(rule.glob, subject) {
			return !rule.negated
		}
	}
	return false
}
