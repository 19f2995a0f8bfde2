package hook_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tailscale/hujson"

	"github.com/agentfsm/agentfsm/internal/command/hook"
)

func installation(client string, flags ...string) hook.Installation {
	c, _ := hook.FindClient(client)
	return hook.Installation{Client: c, Program: "/opt/my tools/agentfsm", Flags: flags}
}

type installed struct {
	Hooks map[string][]struct {
		Hooks []struct {
			Command string
			Timeout int
		}
	}
}

func parseInstalled(t *testing.T, content string) (s installed) {
	t.Helper()
	data, err := hujson.Standardize([]byte(strings.TrimPrefix(content, "\ufeff")))
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, content)
	}
	return s
}

const othersSettings = `{
    "zeta": 12345678901234567890.0,
    "hooks": {
        "BeforeTool": [
            {"matcher": "x", "hooks": [{"type": "command", "command": "other hook gemini-cli <a> && b"}]},
            {"hooks": [{"type": "command", "command": "echo agentfsm hook gemini-cli"}]}
        ],
        "Notification": []
    },
    "alpha": "\u00e9é"
}
`

func TestInstallAndUninstallKeepAllElse(t *testing.T) {
	for name, before := range map[string]string{
		"other hooks":  othersSettings,
		"from Windows": "\ufeff" + strings.ReplaceAll(othersSettings, "\n", "\r\n"),
		"empty":        "{}\n",
		"one line":     `{"a":1}`,
		"tabs":         "{\n\t\"a\": 1\n}",
		"comments":     "// mine\n{\n  /* first */ \"a\": 1 // last\n}\n",
		"only comment": "{\n  // nothing yet\n}\n",
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "settings.json")
			writeFile(t, path, before)
			for i, in := range []hook.Installation{installation(gemini, "--watch"), installation(gemini), installation(gemini)} {
				changed, err := in.Install(path)
				if err != nil || changed != (i < 2) {
					t.Fatalf("install %d: %t, %v", i, changed, err)
				}
			}
			after := readFile(t, path)
			want(t, "events", strings.Count(after, `"'/opt/my tools/agentfsm' hook gemini-cli"`), 5)
			want(t, "the earlier flags stay", strings.Contains(after, "--watch"), false)
			want(t, "a stop's milliseconds", parseInstalled(t, after).Hooks["AfterAgent"][0].Hooks[0].Timeout, 660_000)
			want(t, "line endings are mixed", strings.Contains(before, "\r") && strings.Count(after, "\r\n") != strings.Count(after, "\n"), false)

			moved := installation(gemini)
			moved.Program = "/usr/bin/agentfsm"
			for i := range 2 {
				changed, err := moved.Uninstall(path)
				if err != nil || changed != (i == 0) {
					t.Fatalf("uninstall %d: %t, %v", i, changed, err)
				}
			}
			want(t, "the file", readFile(t, path), before)
		})
	}
}

func TestAnOddNameOfTheProgramIsInstalledOnceOrRefused(t *testing.T) {
	in := installation(gemini)
	in.Program = "/opt/it's"
	data, _ := in.JSON()
	want(t, "events", strings.Count(string(data), "hook gemini-cli"), 5)
	in.Program = "/opt/\xff/agentfsm"
	_, err := in.JSON()
	want(t, "it is refused", err != nil, true)
}

func TestUninstallKeepsWhatWasAddedBesideOurs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hooks.json")
	const ours = `{"command": "agentfsm hook codex --watch"}`
	writeFile(t, path, `{"hooks": {"Stop": [{"hooks": [`+ours+`, {"command": "a"} , `+ours+`]}], "Old": [{"hooks": [`+ours+`]}]}, "b": 1}`)
	if _, err := installation(codex).Uninstall(path); err != nil {
		t.Fatal(err)
	}
	want(t, "the file", readFile(t, path), `{"hooks": {"Stop": [{"hooks": [ {"command": "a"} ]}]}, "b": 1}`)
}

func TestSettingsThatCannotBeParsedAreLeftAlone(t *testing.T) {
	for content, cause := range map[string]string{
		"{\n\"a\": ":                      "line 2",
		"{\"a\": [\n1,]}":                 "line 2: a comma",
		"// no\n{}":                       "a comment",
		"[]":                              "not a JSON object",
		`{"hooks": []}`:                   `"hooks" is not an object`,
		`{"hooks": {"Stop": {"a": "b"}}}`: `"hooks.Stop" is not a list`,
		"\xff\xfe{\x00}\x00":              "UTF-16",
	} {
		path := filepath.Join(t.TempDir(), "settings.json")
		writeFile(t, path, content)
		_, err := installation(claude).Install(path)
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), path) {
			t.Errorf("%q: got %v, want %q", content, err, cause)
		}
		want(t, "the file", readFile(t, path), content)
	}
}

func TestInstallKeepsLinksAndModes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it has neither")
	}
	dir := t.TempDir()
	target, link := filepath.Join(dir, "dotfiles", "claude.json"), filepath.Join(dir, "settings.json")
	if err := os.Symlink("dotfiles/claude.json", link); err != nil {
		t.Fatal(err)
	}
	if changed, err := installation(claude).Uninstall(link); changed || err != nil {
		t.Fatalf("with no file: %t, %v", changed, err)
	}
	if _, err := installation(claude).Install(link); err != nil {
		t.Fatal(err)
	}
	_ = os.Chmod(target, 0o664)
	if _, err := installation(claude, "--watch").Install(link); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Lstat(target)
	want(t, "the mode", info.Mode(), 0o664)
	to, _ := os.Readlink(link)
	want(t, "the link", to, "dotfiles/claude.json")
	printed, _ := installation(claude, "--watch").JSON()
	want(t, "the file", readFile(t, target), string(printed))
	entries, _ := os.ReadDir(filepath.Dir(target))
	want(t, "files", len(entries), 1)
}

func TestFlagsReachTheHookAsTheyWereGiven(t *testing.T) {
	const check = "test \"$(cat 'a b')\" = `x` \\\n&& é ’$y; *"
	in := installation(claude, "--check", check, "--set", "a.b=c,@d", "--check", `"$x" y`)
	in.Program = "printf"
	data, _ := in.JSON()
	command := parseInstalled(t, string(data)).Hooks["Stop"][0].Hooks[0].Command
	for _, shell := range []string{"sh", "pwsh"} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil || runtime.GOOS == "windows" {
				t.Skip("it needs this shell, and printf")
			}
			cmd := exec.Command(shell, "-c", strings.Replace(command, "hook claude-code", "'<%s>'", 1))
			cmd.Env = append(os.Environ(), "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off")
			out, err := cmd.CombinedOutput()
			want(t, "the error", err, nil)
			want(t, "the arguments", strings.TrimSpace(string(out)), "<--check="+check+`><--set><a.b=c,@d><--check><"$x" y>`)
		})
	}
}

func FuzzInstall(f *testing.F) {
	f.Add(othersSettings)
	f.Add("{/* a */ \"hooks\": {\"AfterTool\": [ // b\n{\"hooks\": [{\"command\": \"agentfsm hook gemini-cli\"}]} // c\n]}}")
	f.Fuzz(func(t *testing.T, before string) {
		path := filepath.Join(t.TempDir(), "settings.json")
		writeFile(t, path, before)
		in := installation(gemini)
		if _, err := in.Install(path); err != nil {
			want(t, "the refused file", readFile(t, path), before)
			return
		}
		for i, edit := range []func(string) (bool, error){in.Install, in.Uninstall, in.Uninstall} {
			if changed, err := edit(path); err != nil || changed != (i == 1) {
				t.Fatalf("edit %d: %t, %v, with\n%s", i, changed, err, readFile(t, path))
			}
		}
	})
}
