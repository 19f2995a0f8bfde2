package trial_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// task is an entry of tasks.yaml, which explains the fields.
type task struct {
	Name, Prompt string
	Files, Want  map[string]string
	Aside, Loose bool
}

// checkCommand keeps a check's text outside the working folder, where it would
// give the answer away.
const checkCommand = "sh ../check.sh"

func loadTasks(t *testing.T) (tasks []task) {
	t.Helper()
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the tasks' checks need sh")
	}
	data, err := os.ReadFile(filepath.Join(fixtures, "tasks.yaml"))
	if err == nil {
		err = yaml.Unmarshal(data, &tasks)
	}
	if err != nil || len(tasks) == 0 {
		t.Fatalf("tasks.yaml gave %d tasks: %v", len(tasks), err)
	}
	return tasks
}

// checkStart defines a shell function that only compares text, and so runs
// nothing that the model wrote. It names the wrong file and never its content.
const checkStart = `holds() {
	test -f "$1" || { echo "$1 is missing"; exit 1; }
	tr -d ' \t\r\n' < "$1" | grep -qiF $3 -e "$2" || { echo "$1 does not have the right content"; exit 1; }
}
`

func (k task) checkScript() string {
	end := map[string]string{}
	maps.Copy(end, k.Files)
	maps.Copy(end, k.Want)
	script := checkStart
	for _, name := range slices.Sorted(maps.Keys(end)) {
		whole := "-x"
		if _, wanted := k.Want[name]; wanted && k.Loose {
			whole = ""
		}
		script += fmt.Sprintf("holds '%s' '%s' %s\n", name, strings.Join(strings.Fields(end[name]), ""), whole)
	}
	return script
}

// setUp returns a new working folder for the task.
func (k task) setUp(t *testing.T) string {
	t.Helper()
	parent := t.TempDir()
	dir := filepath.Join(parent, "work")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	write(t, parent, map[string]string{"check.sh": k.checkScript()})
	write(t, dir, k.Files)
	return dir
}

// strays lists the files in dir that the task neither gave nor asked for.
func (k task) strays(t *testing.T, dir string) (names []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && k.Files[name] == "" && k.Want[name] == "" {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func passes(t *testing.T, dir string) bool {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", checkCommand)
	cmd.Dir = dir
	return cmd.Run() == nil
}

func TestChecksTellSolvedFromUnsolved(t *testing.T) {
	for _, k := range loadTasks(t) {
		dir := k.setUp(t)
		if passes(t, dir) {
			t.Errorf("%s: the check passes before any work", k.Name)
		}
		write(t, dir, k.Want)
		if !passes(t, dir) {
			t.Errorf("%s: the check fails on the solution", k.Name)
		}
		write(t, dir, map[string]string{"extra/file.txt": "x"})
		if got := k.strays(t, dir); !slices.Equal(got, []string{"extra/file.txt"}) {
			t.Errorf("%s: the stray files are %q", k.Name, got)
		}
	}
}
