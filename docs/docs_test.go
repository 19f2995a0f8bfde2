// Package docs_test holds the manual to the product.
package docs_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	_ "github.com/agentfsm/agentfsm/guards/when"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/transitions"
)

func pages() []string {
	paths, _ := filepath.Glob("*.md")
	return append(paths, "../README.md")
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// blocks writes each of a page's code blocks in a language to a file.
func blocks(t *testing.T, page, language string) (paths []string) {
	for _, m := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(read(t, page), -1) {
		path := filepath.Join(t.TempDir(), "main."+language)
		if err := os.WriteFile(path, []byte(m[1]), 0o600); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	return paths
}

func TestConfigsLoad(t *testing.T) {
	for i, path := range append(blocks(t, "config.md", "yaml"), slices.Concat(blocks(t, "tools.md", "yaml"), blocks(t, "workflows.md", "yaml"))...) {
		var c config.Config
		if warnings, err := c.Load(path); err != nil || len(warnings) > 0 {
			t.Errorf("block %d: %q, %v", i, warnings, err)
		}
		c, _ = c.Resolved()
		if got, want := settings.JSON(c, true), settings.JSON(config.Defaults(), true); i == 0 && string(got) != string(want) {
			t.Errorf("the defaults are\n%s, not\n%s", want, got)
		}
	}
}

func TestTheTableIsTheTable(t *testing.T) {
	for _, row := range transitions.Table() {
		from := strings.ReplaceAll(strings.Trim(fmt.Sprint(row.From), "[]"), " ", ", ")
		line := strings.ReplaceAll(fmt.Sprintf("| `%s` | %s | %s | %s | %s |", row.Edge, from, row.To, row.When, row.Hook), "  ", " ")
		if !strings.Contains(read(t, "machine.md"), line) {
			t.Errorf("machine.md lacks %s", line)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages() {
		for _, m := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(read(t, page), -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if heading := `(?im)^#+ \W?` + strings.ReplaceAll(m[2], "-", `\W+`) + `\W?$`; m[2] != "" && !regexp.MustCompile(heading).MatchString(read(t, target)) {
				t.Errorf("%s: %s has no heading %s", page, target, m[2])
			}
		}
	}
}

func TestTheSystemdUnitIsAccepted(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("systemd-analyze is not on PATH")
	}
	unit := filepath.Join(t.TempDir(), "agentfsm.service")
	if err := os.Rename(blocks(t, "operating.md", "ini")[0], unit); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("systemd-analyze", "verify", unit).CombinedOutput(); err != nil || strings.Contains(string(out), "agentfsm.service") {
		t.Errorf("%s%v", out, err)
	}
}
