// Package scripts finds the files that a shell command executes, as far as its text
// tells. It runs nothing. A path that is computed at run time, and whatever a
// program loads by itself, are not found.
package scripts

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/agentfsm/agentfsm/guards"
)

// longestScript is the most bytes of a script that are searched for further ones.
const longestScript = 1 << 20

// Executed returns the existing files that command executes when it is run in dir,
// and those that the shell scripts among them execute, as absolute paths.
func Executed(dir, command string) []string {
	var s search
	s.shell([]string{dir}, command)
	return s.found
}

// OfChecks returns, by its command, the files that each check executes, and each check of a
// phase of the policies. What is known of a check stays as it is, so that a script which
// the agent has made since is its own.
func OfChecks(known map[string][]string, dir string, checks []string, policies ...guards.Policy) map[string][]string {
	checks = slices.Clone(checks)
	for _, p := range policies {
		for _, phase := range p.Workflow.Phases {
			if phase.Check != "" {
				checks = append(checks, phase.Check)
			}
		}
	}
	all := map[string][]string{}
	for _, check := range checks {
		found, searched := known[check]
		if !searched {
			found = append([]string{}, Executed(dir, check)...)
		}
		all[check] = found
	}
	return all
}

type search struct{ found []string }

// shell searches shell code, which may be run in any of dirs. Whether a cd takes
// effect depends on how the code runs, so each one adds to the folders.
func (s *search) shell(dirs []string, code string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(code), "")
	if err != nil {
		// Another shell's syntax, such as that of Windows, still starts with a program.
		s.command(dirs, strings.Fields(code), "")
		return
	}
	for node := range syntax.Preorder(file) {
		statement, ok := node.(*syntax.Stmt)
		if !ok {
			continue
		}
		call, ok := statement.Cmd.(*syntax.CallExpr)
		if !ok {
			continue
		}
		words := expanded(dirs, call.Args)
		if len(words) > 1 && (words[0] == "cd" || words[0] == "pushd") {
			dirs = withFolder(dirs, words[len(words)-1])
			continue
		}
		s.command(dirs, words, inputOf(dirs, statement))
	}
}

// expanded returns the words as a shell would pass them on. Variables are empty, and
// a substitution counts as ".", which makes "$(dirname "$0")/x.sh" a relative path.
func expanded(dirs []string, words []*syntax.Word) []string {
	config := &expand.Config{
		Env:      expand.ListEnviron("PWD=" + dirs[len(dirs)-1]),
		ReadDir2: os.ReadDir,
		CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
			_, err := io.WriteString(w, ".")
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "-", nil },
	}
	fields, _ := expand.Fields(config, words...) // what cannot be expanded names no file
	return fields
}

// inputOf returns the file that a statement has as its standard input, or "".
func inputOf(dirs []string, statement *syntax.Stmt) string {
	for _, redirect := range statement.Redirs {
		if redirect.Op == syntax.RdrIn {
			return strings.Join(expanded(dirs, []*syntax.Word{redirect.Word}), " ")
		}
	}
	return ""
}

// command searches one simple command, whose standard input may be a file.
func (s *search) command(dirs, words []string, input string) {
	if len(words) == 0 {
		return
	}
	if strings.ContainsAny(words[0], `/\`) {
		s.add(dirs, words[0], false)
	}
	name, args := programName(words[0]), words[1:]
	switch {
	case slices.Contains(wrappers, name):
		s.command(dirs, unwrapped(args), input)
	case slices.Contains(shells, name):
		s.shellCommand(dirs, args, input)
	case name == "make":
		s.makefile(dirs, args)
	case slices.Contains(interpreters, name):
		s.interpreter(dirs, name, args, input)
	case slices.Contains(testRunners, name):
		for _, arg := range args {
			file, _, _ := strings.Cut(arg, "::")
			s.add(dirs, file, false)
		}
	}
}

// add takes in the files of that name, and reports whether there is one.
func (s *search) add(dirs []string, name string, isShell bool) (exists bool) {
	for _, dir := range dirs {
		path := within(dir, name)
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		exists = true
		if slices.Contains(s.found, path) {
			continue
		}
		s.found = append(s.found, path)
		if info.Size() > longestScript {
			continue
		}
		code, err := os.ReadFile(path)
		if err == nil && (isShell || looksLikeShell(path, string(code))) {
			s.shell(withFolder(dirs, filepath.Dir(path)), string(code))
		}
	}
	return exists
}

func looksLikeShell(path, code string) bool {
	first, _, _ := strings.Cut(code, "\n")
	if !strings.HasPrefix(first, "#!") {
		return strings.HasSuffix(path, ".sh")
	}
	return slices.ContainsFunc(strings.Fields(first[2:]), func(word string) bool { return slices.Contains(shells, programName(word)) })
}

// withFolder adds the folders that name can stand for from any of dirs.
func withFolder(dirs []string, name string) []string {
	more := slices.Clone(dirs)
	for _, dir := range dirs {
		path := within(dir, name)
		info, err := os.Stat(path)
		if err == nil && info.IsDir() && !slices.Contains(more, path) {
			more = append(more, path)
		}
	}
	return more
}

func within(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}
