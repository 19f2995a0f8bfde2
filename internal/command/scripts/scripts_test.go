package scripts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExecuted(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"t.sh": "", "my test.sh": "", "t.py": "", "u.py": "", "t.js": "", "data.txt": "", "Makefile": "", "sub/deep.sh": "", "sub/lib.sh": "",
		"ci":         "#!/usr/bin/env bash\nsh sub/all.sh && ./ci",
		"sub/all.sh": `. "$(dirname "$0")/lib.sh"; grep x data.txt`,
	} {
		path := filepath.Join(dir, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for command, want := range map[string]string{
		"./t.sh data.txt":                          "t.sh",
		"bash -euo pipefail t.sh data.txt":         "t.sh",
		`sh "my test.sh"`:                          "my test.sh",
		"sh < t.sh":                                "t.sh",
		"$PWD/t.sh":                                "t.sh",
		"A=1 env B=2 timeout -s KILL 5 ./t.sh":     "t.sh",
		"true && (cd sub; ./deep.sh) | tee out":    "sub/deep.sh",
		`bash -c 'python3.12 -W error t.py u.py'`:  "t.py",
		`test "$(node t.js < data.txt)" = 1`:       "t.js",
		"diff <(sh t.sh) data.txt":                 "t.sh",
		"uv run python -m pytest -q t.py::a u.py":  "t.py,u.py",
		"pytest *.py":                              "t.py,u.py",
		"python -m t":                              "t.py",
		"python -u t.py -m fast":                   "t.py",
		"make test":                                "Makefile",
		"./ci":                                     "ci,sub/all.sh,sub/lib.sh",
		"./t.sh ) (":                               "t.sh",
		"grep -q x t.sh; cat t.py; diff u.py t.js": "",
		"timeout 5 grep x ./t.sh":                  "",
		"sh -n t.sh; node --check t.js":            "",
		"python -m py_compile t.py":                "",
		"python -c 'print(1)' t.py":                "",
		"./absent.sh; sh absent.sh; go test ./...": "",
	} {
		got := filepath.ToSlash(strings.ReplaceAll(strings.Join(Executed(dir, command), ","), dir+string(filepath.Separator), ""))
		if got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}
