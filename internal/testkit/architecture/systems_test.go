package architecture

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// listed is a package as go list describes it.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string // the standard library's vendored packages
}

type importer func(path string) (*types.Package, error)

func (f importer) Import(path string) (*types.Package, error) { return f(path) }

// To compile for another system takes a minute, most of it for other people's
// functions. This checks only ours, in a few seconds.
func TestTheCodeTypeChecksOnOtherSystems(t *testing.T) {
	for _, system := range []string{"darwin", "windows"} {
		cmd := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap", "./...")
		cmd.Dir, cmd.Stderr = "../../..", os.Stderr
		cmd.Env = append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0")
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		fset := token.NewFileSet()
		checked := map[string]*types.Package{}
		// Each package is listed after those that it imports.
		for packages := json.NewDecoder(bytes.NewReader(out)); packages.More(); {
			var pkg listed
			if err := packages.Decode(&pkg); err != nil {
				t.Fatal(err)
			}
			if checked[pkg.ImportPath], err = pkg.check(fset, checked); err != nil {
				t.Fatalf("on %s: %v", system, err)
			}
		}
	}
}

func (p listed) check(fset *token.FileSet, checked map[string]*types.Package) (*types.Package, error) {
	if p.ImportPath == "unsafe" {
		return types.Unsafe, nil
	}
	_, _ = os.ReadDir(p.Dir) // This makes go test notice a new file, and not use its cache.
	var files []*ast.File
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(fset, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	config := types.Config{
		IgnoreFuncBodies: !strings.HasPrefix(p.ImportPath, module),
		Importer: importer(func(path string) (*types.Package, error) {
			if vendored, ok := p.ImportMap[path]; ok {
				path = vendored
			}
			return checked[path], nil
		}),
	}
	return config.Check(p.ImportPath, fset, files, nil)
}
