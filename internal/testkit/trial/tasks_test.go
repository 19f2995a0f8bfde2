package trial_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"
)

type task struct {
	Name, Prompt, Check string
	Files, Solved       map[string]string
}

// checkCommand keeps a check's text outside the working folder: a nudge quotes the
// command, and the text would give the answer away.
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

// setUp returns a new working folder for the task.
func (k task) setUp(t *testing.T) string {
	t.Helper()
	parent := t.TempDir()
	dir := filepath.Join(parent, "work")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	write(t, parent, map[string]string{"check.sh": k.Check + "\n"})
	write(t, dir, k.Files)
	return dir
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
		if write(t, dir, k.Solved); !passes(t, dir) {
			t.Errorf("%s: the check fails on the solution", k.Name)
		}
	}
}
