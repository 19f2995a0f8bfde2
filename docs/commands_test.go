//go:build unix

package docs_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A command is one line of a page's sh block, or a "$ " line of a console block. Its
// comment can say that it "needs" something, "exits with N" or "serves until Ctrl-C".
// A block whose first line is "# needs ..." needs that for every command.
type command struct {
	line string
	// output is what a console block shows under it, where "..." stands for any text.
	output string
	marked bool
}

var (
	shellBlock = regexp.MustCompile("(?s)```(sh|console)\n(.*?)```")
	needs      = regexp.MustCompile(`#.*\bneeds\b`)
	goTest     = regexp.MustCompile(`^(cd \S+ && )?(\w+=\S+ +)*go test `)
	exitsWith  = regexp.MustCompile(`#.*\bexits with (\d+)`)
)

func commands(page string) (all []command) {
	for _, block := range shellBlock.FindAllStringSubmatch(page, -1) {
		allMarked := strings.HasPrefix(block[2], "# needs ")
		for line := range strings.Lines(strings.ReplaceAll(block[2], "\\\n", "")) {
			typed, prompted := strings.CutPrefix(strings.TrimSpace(line), "$ ")
			switch {
			case block[1] == "console" && !prompted:
				all[len(all)-1].output += line
			case typed != "" && !strings.HasPrefix(typed, "#"):
				all = append(all, command{line: typed, marked: allMarked || needs.MatchString(typed)})
			}
		}
	}
	return all
}

// A reader follows one page from top to bottom, in a clone and a home of their own.
type reader struct {
	*testing.T
	root, bin, home, dir string
	// program is the page's last Go program, once it is built.
	program string
}

// built are the pages' ways to get the programs that the test builds once for all.
var built = []string{
	"go build -o bin/ ./cmd/agentfsm ./examples/wrap/...",
	"go build -o bin/ ./cmd/agentfsm",
	`export PATH="$PWD/bin:$PATH"`,
}

func TestPagesCanBeFollowed(t *testing.T) {
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	bin := t.TempDir()
	goBuild(t, bin, "../cmd/agentfsm", "../examples/wrap/...")
	for _, page := range pages() {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			r := reader{T: t, root: root, bin: bin, home: t.TempDir(), dir: filepath.Join(t.TempDir(), "clone")}
			for _, folder := range []string{"examples", "fixtures"} {
				if err := os.CopyFS(filepath.Join(r.dir, folder), os.DirFS(filepath.Join(root, folder))); err != nil {
					t.Fatal(err)
				}
			}
			for _, path := range blocks(t, page, "go") {
				r.runProgram(path)
			}
			for _, c := range commands(read(t, page)) {
				r.follow(c)
			}
		})
	}
}

func goBuild(t *testing.T, target string, packages ...string) {
	t.Helper()
	args := slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-s", "-o", target}, packages)
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		t.Fatalf("%s%v", out, err)
	}
}

// runProgram holds a program to the comment that gives its output.
func (r *reader) runProgram(path string) {
	source := read(r.T, path)
	if strings.HasPrefix(source, "// This needs ") {
		return
	}
	_, want, found := strings.Cut(source, "// Output:")
	if !found {
		r.Fatalf("this program neither gives its output nor says what it needs:\n%s", source)
	}
	r.program = strings.TrimSuffix(path, ".go")
	goBuild(r.T, r.program, path)
	run := exec.Command(r.program)
	run.Dir = r.TempDir()
	want = strings.TrimSpace(strings.ReplaceAll(strings.TrimSuffix(want, "}\n"), "\t// ", ""))
	if got, err := run.CombinedOutput(); err != nil || strings.TrimSpace(string(got)) != want {
		r.Errorf("a program printed %s, %v; want %s", got, err, want)
	}
}

func (r *reader) follow(c command) {
	switch {
	case slices.Contains(built, c.line):
	case goTest.MatchString(c.line):
		// These are the project's own tests and benchmarks, which this one cannot run in its time.
	case c.marked:
		r.checkFlags(c.line)
	case strings.HasSuffix(c.line, "&"):
		r.Errorf("%s: a command in the background is not tested, so say what it needs", c.line)
	case strings.Contains(c.line, "serves until Ctrl-C"):
		r.serve(c.line)
	case c.line == "clone=$PWD":
		// Each command's shell is given the variable, and the real clone as its value.
	case strings.HasPrefix(c.line, "mkdir "):
		r.dir = strings.TrimSpace(r.run(command{line: c.line + " && pwd"}))
	case c.line == "go run .":
		r.run(command{line: strconv.Quote(r.program), output: c.output})
	default:
		r.run(c)
	}
}

// shell gives a command no key and no setting of whoever runs the test.
func (r *reader) shell(line string) *exec.Cmd {
	cmd := exec.CommandContext(r.Context(), "sh", "-c", line)
	cmd.Dir = r.dir
	cmd.Env = []string{"PATH=" + r.bin + ":" + os.Getenv("PATH"), "HOME=" + r.home, "clone=" + r.root, "GOTOOLCHAIN=local", "GOPROXY=off"}
	cmd.Env = append(cmd.Env, "GO_TELEMETRY_CHILD=2") // or go leaves a process behind, which writes to the home
	return cmd
}

func (r *reader) run(c command) string {
	cmd := r.shell(c.line)
	out, err := cmd.CombinedOutput()
	wantCode := "0"
	if m := exitsWith.FindStringSubmatch(c.line); m != nil {
		wantCode = m[1]
	}
	shown := regexp.QuoteMeta(c.output)
	shown = strings.NewReplacer("\n"+`\.\.\.`+"\n", `\n(?s:.*)`, `\.\.\.`, ".*").Replace("\n" + shown)
	matches := c.output == "" || regexp.MustCompile("^"+shown+"$").MatchString("\n"+string(out))
	if !matches || strconv.Itoa(cmd.ProcessState.ExitCode()) != wantCode {
		r.Errorf("%s\ngave %v and:\n%s\nwant exit code %s and:\n%s", c.line, err, out, wantCode, c.output)
	}
	return string(out)
}

func (r *reader) serve(line string) {
	cmd := r.shell("exec " + line)
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		r.Fatal(err)
	}
	if first, _ := bufio.NewReader(stdout).ReadString('\n'); !strings.Contains(first, "http://127.0.0.1:") {
		r.Errorf("%s printed %q, and no URL", line, first)
	}
	_ = cmd.Process.Kill() // it fails only if the command has ended
	_, _ = io.Copy(io.Discard, stdout)
	_ = cmd.Wait()
}

var (
	subcommand = regexp.MustCompile(`\bagentfsm ((?:hook )?[a-z]+)(.*?)(?: -- |#|$)`)
	longFlag   = regexp.MustCompile(` --[a-z-]+`)
)

// checkFlags looks up the flags of a command that cannot be run here in its help.
func (r *reader) checkFlags(line string) {
	m := subcommand.FindStringSubmatch(line)
	if m == nil {
		return
	}
	help := r.run(command{line: fmt.Sprintf("agentfsm %s --help", m[1])})
	for _, flag := range longFlag.FindAllString(m[2], -1) {
		if !strings.Contains(help, flag+" ") {
			r.Errorf("%s: the command has no flag%s", line, flag)
		}
	}
}
