package scripts

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// The programs that execute a file which they are given.
var (
	// wrappers run the command that follows their own options.
	wrappers     = strings.Fields("env exec command time timeout nice nohup stdbuf sudo xvfb-run npx uv poetry pipenv bundle")
	shells       = strings.Fields("sh bash dash zsh ksh ash source .")
	interpreters = strings.Fields("python pypy node nodejs deno bun tsx ts-node ruby perl php lua rscript julia pwsh powershell awk coverage")
	// testRunners execute every file that they are given.
	testRunners = strings.Fields("pytest unittest jest vitest mocha rspec bats prove phpunit")
)

// programName turns "/usr/bin/python3.12" into "python".
func programName(word string) string {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(word)), ".exe")
	if name == "." {
		return name
	}
	return strings.TrimRight(name, "0123456789.")
}

// unwrapped returns the command among a wrapper's arguments. It starts at the first
// word that is a path or a known program, since options may take values.
func unwrapped(args []string) []string {
	known := slices.Concat(wrappers, shells, interpreters, testRunners, []string{"make"})
	for i, arg := range args {
		switch {
		case strings.HasPrefix(arg, "-"), strings.Contains(arg, "="):
		case strings.ContainsAny(arg, `/\`), slices.Contains(known, programName(arg)):
			return args[i:]
		case filepath.Ext(arg) == ".py": // as in "uv run check.py"
			return append([]string{"python"}, args[i:]...)
		case arg != "run" && arg != "exec" && unicode.IsLower([]rune(arg + " ")[0]):
			return nil // some other program, whose arguments are data
		}
	}
	return nil
}

func (s *search) shellCommand(dirs, args []string, input string) {
	for i, arg := range args {
		short := strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--")
		switch {
		case short && strings.Contains(arg, "n"):
			return // it only checks the syntax
		case short && strings.Contains(arg, "c") && i+1 < len(args):
			s.shell(dirs, args[i+1])
			return
		case s.add(dirs, arg, true):
			return
		}
	}
	s.add(dirs, input, true)
}

// interpreter takes the first file among the arguments: those after it are its data.
func (s *search) interpreter(dirs []string, name string, args []string, input string) {
	switch {
	case name == "node" && slices.Contains(args, "--test"), name == "deno" && slices.Contains(args, "test"):
		s.command(dirs, append([]string{"jest"}, args...), input)
		return
	case name == "awk" && !slices.Contains(args, "-f"):
		return
	}
	for i, arg := range args {
		if name == "python" && arg == "-m" {
			s.pythonModule(dirs, args[i+1:])
			return
		}
		// With these, the code is in the command itself, or is only checked.
		if slices.Contains([]string{"-c", "-e", "-ne", "-pe", "--eval", "--check", "check", "lint", "fmt"}, arg) || name == "php" && arg == "-l" {
			return
		}
		if s.add(dirs, arg, false) {
			return
		}
	}
	s.add(dirs, input, false)
}

// pythonModule is given what follows "python -m".
func (s *search) pythonModule(dirs, args []string) {
	if len(args) == 0 {
		return
	}
	modules := args[:1]
	if args[0] == "unittest" {
		modules = args[1:]
	}
	for _, module := range modules {
		path := strings.ReplaceAll(module, ".", "/")
		s.add(dirs, path+".py", false)
		s.add(dirs, path+"/__main__.py", false)
	}
	s.command(dirs, args, "")
}

func (s *search) makefile(dirs, args []string) {
	names := []string{"GNUmakefile", "makefile", "Makefile"}
	for i := 1; i < len(args); i++ {
		switch args[i-1] {
		case "-C":
			dirs = withFolder(dirs, args[i])
		case "-f":
			names = []string{args[i]}
		}
	}
	for _, name := range names {
		s.add(dirs, name, false)
	}
}
