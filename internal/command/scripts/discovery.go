package scripts

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const javaScriptTests = "{*.test,*.spec,test/*,__tests__/*}.{js,cjs,mjs,jsx,ts,tsx}"

// testRunners execute every file that they are given. If they are given none, they look
// for those whose paths end like this.
var testRunners = map[string]string{
	"pytest": "{test_*,*_test,conftest}.py", "unittest": "test*.py",
	"jest": javaScriptTests, "vitest": javaScriptTests, "mocha": javaScriptTests,
	"rspec": "*_spec.rb", "bats": "*.bats", "prove": "*.t", "phpunit": "*Test.php",
	"go test": "*_test.go", "cargo test": "tests/*.rs",
	"npm test": javaScriptTests, "pnpm test": javaScriptTests, "yarn test": javaScriptTests,
}

// testsOf returns the glob of a runner whose name has two words, or "".
func testsOf(words []string) string {
	if len(words) < 2 {
		return ""
	}
	return testRunners[programName(words[0])+" "+words[1]]
}

// dependencies are the folders of other people's code, in which no runner looks.
var dependencies = strings.Fields("node_modules vendor site-packages target")

// tests takes in the files that a runner is given, and the tests in the folders that it is
// given, or else in those where it runs.
func (s *search) tests(dirs, args []string, glob string) {
	var folders []string
	named := false
	for _, arg := range args {
		name, _, _ := strings.Cut(strings.TrimSuffix(arg, "/..."), "::")
		if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			continue // Go is also given the code that is under test.
		}
		named = s.add(dirs, name, false) || named
		folders = append(folders, foldersNamed(dirs, name)...)
	}
	if folders == nil && !named {
		folders = dirs
	}
	for _, folder := range folders {
		// The final separator lets the folder be a link. What cannot be read cannot be run.
		top := folder + string(filepath.Separator)
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
			if path != top && entry.IsDir() && (entry.Name()[0] == '.' || slices.Contains(dependencies, entry.Name())) {
				return fs.SkipDir
			}
			if doublestar.MatchUnvalidated("**/"+glob, filepath.ToSlash(strings.TrimPrefix(path, dirs[0]))) {
				s.add(dirs, path, false)
			}
			return nil
		})
	}
}
