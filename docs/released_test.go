//go:build unix

package docs_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfsm/agentfsm/internal/testkit/shareddata"
)

// Each of these programs was written from the manual of a release.
func TestProgramsOfEarlierReleasesStillWork(t *testing.T) {
	sources, _ := filepath.Glob(filepath.Join(shareddata.Path(t, "released"), "*.go.txt"))
	if len(sources) == 0 {
		t.Fatal("there is no program")
	}
	for _, source := range sources {
		program := filepath.Join(t.TempDir(), "main")
		if err := os.WriteFile(program+".go", []byte(read(t, source)), 0o600); err != nil {
			t.Fatal(err)
		}
		goBuild(t, program, program+".go")
		got, err := exec.Command(program).CombinedOutput()
		if diff := cmp.Diff(read(t, strings.TrimSuffix(source, ".go.txt")+".txt"), string(got)); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", filepath.Base(source), err, diff)
		}
	}
}
