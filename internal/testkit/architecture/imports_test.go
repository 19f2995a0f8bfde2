package architecture

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/agentfsm/agentfsm/"

func list(t *testing.T, args ...string) []string {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Stderr = "../../..", os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(string(out), module, "")), "\n")
}

// layers lists packages from left to right. A name also stands for the packages
// beneath it that are not listed, and what is not listed at all is rightmost.
var layers = [][]string{
	{"internal/base"},
	{"internal/wire/part"},
	{"llm", "states"},
	{"transitions", "internal/wire"},
	{"internal/provider"},
	{"tools", "internal/core", "llm/openai"},
	{"guards", "llm/anthropic", "llm/gemini", "llm/ollama"},
	{"internal/driver/perform"},
	{"fsm"},
	{"internal/driver/journalfile", "internal/driver/notify", "internal/driver/finding"},
	{"internal/driver/runs", "internal/driver/search"},
	{"fsm/journal", "fsm/guardtest", "fsm/explore", "llm/llmtest", "transitions/diagram", "observe", "internal/transcript"},
	{"follow"},
	{"replay", "proxy"},
	{"internal/command"},
}

// layerOf also returns the name under which the package is listed.
func layerOf(pkg string) (int, string) {
	for name := pkg; name != "."; name = filepath.ToSlash(filepath.Dir(name)) {
		if i := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) }); i >= 0 {
			return i, name
		}
	}
	return len(layers), ""
}

func TestPackagesImportLeftwards(t *testing.T) {
	lines := list(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	ours := map[string]bool{}
	for _, line := range lines {
		ours[strings.Fields(line)[0]] = true
	}
	for _, line := range lines {
		fields := strings.Fields(line)
		own, family := layerOf(fields[0])
		for _, imported := range fields[1:] {
			layer, name := layerOf(imported)
			if ours[imported] && layer >= own && name != family {
				t.Errorf("%s imports %s", fields[0], imported)
			}
		}
	}
}

func TestEmbeddingLinksLittle(t *testing.T) {
	for _, dep := range list(t, "-deps", "./fsm", "./fsm/journal", "./observe/slogs", "./tools", "./llm/openai", "./llm/llmtest") {
		for _, heavy := range []string{"modelcontextprotocol", "opentelemetry", "spf13", "zerolog", "klauspost", "cel.dev", "pgx", "prometheus"} {
			if strings.Contains(dep, heavy) {
				t.Errorf("embedding links %s", dep)
			}
		}
	}
	for _, dep := range list(t, "-deps", "./observe/traces", "./observe/metrics") {
		if strings.Contains(dep, "otel/sdk") {
			t.Errorf("traces links %s", dep)
		}
	}
	mod, err := os.ReadFile("../../../go.mod")
	for _, word := range []string{"temporal", "grpc", "replace"} {
		if err != nil || strings.Contains(string(mod), word) {
			t.Errorf("go.mod has %s (%v)", word, err)
		}
	}
}

func TestTheCoreIsPure(t *testing.T) {
	impure := strings.Fields("os net io/fs io/ioutil syscall log math/rand crypto/rand runtime bufio path/filepath " + module + "internal/base/runid " + module + "internal/driver/perform " + module + "internal/base/environ")
	clocks := strings.Fields("Now Since Until Sleep After AfterFunc Tick NewTimer NewTicker Local")
	for _, dir := range strings.Fields("states transitions guards fsm llm internal/core/moment internal/core/builtin internal/base/digest internal/base/schema internal/base/settings internal/base/jsonscan") {
		paths, _ := filepath.Glob(filepath.Join("../../..", dir, "*.go"))
		if len(paths) == 0 {
			t.Errorf("%s has no files", dir)
		}
		for _, path := range paths {
			name := strings.TrimSuffix(filepath.Base(path), ".go")
			if strings.HasSuffix(name, "_test") || dir == "fsm" && !strings.HasPrefix(name, "pure_") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				switch n := node.(type) {
				case *ast.ImportSpec:
					imported, _ := strconv.Unquote(n.Path.Value)
					if slices.ContainsFunc(impure, func(p string) bool { return strings.HasPrefix(imported+"/", p+"/") }) {
						t.Errorf("%s imports %s", path, imported)
					}
				case *ast.GoStmt, *ast.SelectStmt:
					t.Errorf("%s has a go or select statement", path)
				case *ast.SelectorExpr:
					if pkg, ok := n.X.(*ast.Ident); ok && pkg.Name == "time" && slices.Contains(clocks, n.Sel.Name) {
						t.Errorf("%s uses time.%s", path, n.Sel.Name)
					}
				}
			}
		}
	}
}
